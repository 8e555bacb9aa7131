//! The process of one session: it begins the session's thread, and runs its agent in the sandbox.

mod chat;
mod commands;
mod conversation;
mod threads;

use std::io::stdin;
use std::path::Path;
use std::sync::{OnceLock, mpsc};

use neuron_model::api::{Abandon, ApiError, ErrorCode, OpenSession, WorkspaceDoc};
use neuron_sandbox::Signals;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::chat::Chat;
use self::conversation::{Conversation, Event};
use super::wire::{self, Message};
use crate::args::{Acp, Start};
use crate::client::Client;
use crate::context::Context;
use crate::supervise::{
    Checker, EmptyRun, Sandbox, Supervisor, TurnLength, begin_request, hold_signals, run_connected,
};
use crate::{Answer, render};

/// The message of the turn that an agent writes before its first prompt, if it does.
const BEFORE_ANY_PROMPT: &str = "the agent's start";

/// What the router tells a session's process first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    /// The parameters of the editor's `initialize`, and of its `authenticate` if it has made one.
    pub initialize: Value,
    pub authenticate: Option<Value>,
    /// The editor's request that opens the session.
    pub id: Value,
    pub method: String,
    pub params: Value,
}

impl Opening {
    pub fn into_message(self) -> Message {
        Message::notification("opening", json!(self))
    }

    fn from_message(message: Option<Message>) -> Answer<Self> {
        let opening = match message {
            Some(Message::Notification { params, .. }) => serde_json::from_value(params).ok(),
            _ => None,
        };
        opening.ok_or_else(|| ApiError::new(ErrorCode::Usage, "this is only for `neuron-store acp` to start"))
    }
}

/// An error of ours, as the editor gets it.
fn to_editor(error: ApiError) -> Value {
    wire::error(wire::FAILED, render::plain(&render::with_hint(error)).trim_end())
}

pub fn run(context: &Context, acp: Acp) -> Answer<()> {
    let signals = hold_signals()?;
    let mut from_editor = wire::lines(stdin()).flatten();
    let opening = Opening::from_message(from_editor.next())?;
    let (events, incoming) = mpsc::sync_channel(wire::BACKLOG);
    wire::forward(from_editor.map(Event::FromEditor).chain([Event::EditorLeft]), &events);
    if let Err(error) = begin_and_serve(context, acp, &opening, &signals, (events, incoming)) {
        // The router drops this response if the request has had one.
        Message::Response { id: opening.id, outcome: Err(to_editor(error.clone())) }.print();
        return Err(error);
    }
    Ok(())
}

type Events = (mpsc::SyncSender<Event>, mpsc::Receiver<Event>);

fn begin_and_serve(outer: &Context, acp: Acp, opening: &Opening, signals: &Signals, events: Events) -> Answer<()> {
    let directory = opening.params["cwd"].as_str().map(Path::new).filter(|directory| directory.is_absolute());
    let directory = directory.ok_or_else(|| ApiError::new(ErrorCode::Usage, "a session's `cwd` must be absolute"))?;
    let mut context = Context::new(Some(directory), outer.named_thread.clone(), outer.out)?;
    let (mut client, Acp { policy, approval, confinement, command }) = (context.client()?, acp);
    let start = Start { message: Some(BEFORE_ANY_PROMPT.into()), policy, ..Start::default() };
    let mut begin = begin_request(&context, start, &confinement)?;
    let earlier = opening.params["sessionId"].as_str().filter(|_| opening.method != super::protocol::NEW_SESSION);
    let workspace = threads::begin(&context, &mut client, &mut begin, confinement.agent.as_deref(), earlier)?;
    context.named_thread = Some(workspace.turn.thread.clone());

    let place = context.place();
    let checker = Checker { context: &context, place: &place, confinement: &confinement, signals };
    let open = OpenSession { turn: workspace.turn.id, begin: begin.into(), policy: approval.policy() };
    serve(checker, &mut client, (&workspace, open), &command, opening, events).inspect_err(|_| {
        let _ = client.call(Abandon { place: place.clone(), turn: workspace.turn.id });
    })
}

fn serve(
    checker: Checker<'_>,
    client: &mut Client,
    (workspace, open): (&WorkspaceDoc, OpenSession),
    command: &[std::ffi::OsString],
    opening: &Opening,
    events: Events,
) -> Answer<()> {
    let Checker { context, confinement, signals, .. } = checker;
    let sandbox = Sandbox::new(context, workspace, confinement, command)?;
    sandbox.stop_clock();
    let supervisor = Supervisor::new(client, checker, &workspace.turn, &sandbox, TurnLength::OnePrompt, None)?;
    supervisor.call(open)?;
    let chat = Chat { context, project: workspace.project.as_path(), session: OnceLock::new() };
    let (ending, ()) = run_connected(&supervisor, command, signals, |endpoint, agent| {
        Conversation::new(&supervisor, endpoint, &chat, opening, agent, events.0).hold(events.1);
    })?;
    // What the agent has written since its last answer was not asked for, and is applied only if it ended in order.
    for turn in supervisor.close(ending.status == 0 && !ending.cut_off, ending.status, EmptyRun::LeavesNoTurn)? {
        chat.show_turn(&turn);
    }
    Ok(())
}
