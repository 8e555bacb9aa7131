//! Gives each session a thread of its own, and finds that thread again when the session is loaded.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use neuron_model::api::{Begin, ErrorCode, ListNotes, ListThreads, Private, PutNote, WorkspaceDoc};
use neuron_model::{ThreadName, TurnState};

use crate::Answer;
use crate::client::Client;
use crate::context::Context;
use crate::supervise::{Supervisor, begin_in_free_thread, numbered_threads};

/// An editor that restarts may load a session while that session's last process is still ending.
const TIME_TO_END: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

fn note_key(session: &str) -> String {
    format!("acp-session:{session}")
}

pub fn remember(supervisor: &Supervisor<'_>, session: &str) -> Answer<()> {
    let text = Some(Private(supervisor.thread.to_string()));
    supervisor.call(PutNote { place: supervisor.place.clone(), key: note_key(session), text })
}

/// Begins the session's first turn, in the thread of the `earlier` session or else in a new one. `begin` becomes the request
/// that did so.
pub fn begin(
    context: &Context,
    client: &mut Client,
    begin: &mut Begin,
    agent: Option<&str>,
    earlier: Option<&str>,
) -> Answer<WorkspaceDoc> {
    let note = match earlier {
        Some(session) => client.call(ListNotes { place: context.place() })?.remove(&note_key(session)),
        None => None,
    };
    if let Some(name) = note.and_then(|Private(name)| name.parse::<ThreadName>().ok()) {
        begin.thread = name;
        return begin_again(client, begin);
    }
    let threads = client.call(ListThreads { place: context.place() })?.threads;
    let used: HashSet<_> = threads.into_iter().filter(|thread| thread.turn.is_some()).map(|it| it.name).collect();
    let first = context.named_thread.as_ref().map_or(agent.unwrap_or("chat"), ThreadName::as_str);
    begin_in_free_thread(client, begin, numbered_threads(first).filter(|name| !used.contains(name)))
}

/// Begins a turn in the thread that the session had before, on top of its held turn if it has one.
fn begin_again(client: &mut Client, begin: &mut Begin) -> Answer<WorkspaceDoc> {
    let start = Instant::now();
    loop {
        let threads = client.call(ListThreads { place: begin.place.clone() })?.threads;
        let newest = threads.into_iter().find(|thread| thread.name == begin.thread).and_then(|thread| thread.turn);
        begin.on = newest.filter(|turn| turn.state == TurnState::Held).map(|turn| turn.id);
        match client.call(begin.clone()) {
            Err(error) if error.code == ErrorCode::ThreadBusy && start.elapsed() < TIME_TO_END => sleep(POLL_INTERVAL),
            outcome => return outcome,
        }
    }
}
