//! Serves a run's endpoint, and the requests that only look.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use neuron_model::TurnId;
use neuron_model::api::{ApiError, Diff, Document, ErrorCode, Log, Peek, ReadEditor, RecordCheck, Show};
use neuron_sandbox::Endpoint;
use serde_json::{Value, json};

use super::attendant::frozen;
use super::{Attendant, Checked, Request};
use crate::Answer;

/// More callers than this wait their turn.
const AT_ONCE: usize = 16;
const LONGEST_REQUEST: u64 = 1 << 20;
/// For a caller that sends or reads nothing.
const PATIENCE: Duration = Duration::from_secs(10);
const RECENT_TURNS: usize = 30;
const LISTED_CHANGES: usize = 200;

/// Keeps one end of what is written to it.
struct Excerpt {
    bytes: VecDeque<u8>,
    keeps_end: bool,
    is_cut: bool,
}

impl Excerpt {
    const ROOM: usize = 32 << 10;

    fn new(keeps_end: bool) -> Self {
        Self { bytes: VecDeque::new(), keeps_end, is_cut: false }
    }

    fn into_text(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        match (self.is_cut, self.keeps_end) {
            (false, _) => text.into(),
            (true, false) => format!("{text}\n[cut short]"),
            (true, true) => format!("[the start is cut off]\n{text}"),
        }
    }
}

impl Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(Self::ROOM);
        if self.keeps_end {
            drop(self.bytes.drain(..excess))
        } else {
            self.bytes.truncate(Self::ROOM)
        }
        self.is_cut |= excess > 0;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn usage(why: impl ToString) -> ApiError {
    ApiError::new(ErrorCode::Usage, why.to_string())
}

fn read_request(caller: &UnixStream) -> Answer<Request> {
    let mut line = Vec::new();
    caller.set_read_timeout(Some(PATIENCE)).and(caller.set_write_timeout(Some(PATIENCE))).map_err(usage)?;
    BufReader::new(caller.take(LONGEST_REQUEST)).read_until(b'\n', &mut line).map_err(usage)?;
    serde_json::from_slice(&line).map_err(|error| usage(format!("that is no request, or is over 1 MiB: {error}")))
}

impl Attendant<'_> {
    /// Returns once the command has ended.
    pub fn attend(&self, endpoint: &Endpoint) {
        std::thread::scope(|scope| {
            let mut serving = VecDeque::new();
            while let Some(caller) = endpoint.accept() {
                serving.retain(|thread: &std::thread::ScopedJoinHandle<'_, ()>| !thread.is_finished());
                if serving.len() == AT_ONCE {
                    serving.pop_back().map(|newest| newest.join());
                }
                let serve = move || {
                    let reply = read_request(&caller).and_then(|request| self.serve(endpoint, request, &caller));
                    let _ = (&caller).write_all(format!("{}\n", json!(reply)).as_bytes());
                };
                serving.extend(std::thread::Builder::new().spawn_scoped(scope, serve));
            }
        });
    }

    fn serve(&self, endpoint: &Endpoint, request: Request, caller: &UnixStream) -> Answer<Value> {
        let place = self.place.clone();
        Ok(match request {
            Request::Start { prompt, conversation, exchange } => {
                json!(self.start(endpoint, prompt, conversation, exchange)?)
            }
            Request::Stop { answer, subagents } => json!(self.stop(endpoint, answer, subagents)?),
            Request::Checkpoint { message } => json!(self.checkpoint(endpoint, message)?),
            Request::Changes => {
                let mut state = self.state.lock();
                let (turn, _frozen) = (state.running()?, frozen(endpoint)?);
                let peek = state.client.call(Peek { place, turn })?;
                let listed = &peek.changes[..peek.changes.len().min(LISTED_CHANGES)];
                json!({ "turn": turn, "count": peek.changes.len(), "changes": listed, "patch": peek.patch })
            }
            Request::Turns => {
                let log = Log { place, thread: Some(self.thread.clone()), limit: Some(RECENT_TURNS), path: None };
                let turns = self.state.lock().client.call(log)?.turns;
                let turns = turns.iter().map(|turn| {
                    let (prompt, count) = (&turn.message[..turn.message.floor_char_boundary(1000)], turn.changes.len());
                    json!({
                        "id": turn.id, "state": turn.state, "prompt": prompt, "tested": turn.tested, "count": count,
                        "changes": turn.changes[..count.min(20)], "reasons": turn.reasons[..turn.reasons.len().min(20)],
                    })
                });
                json!({ "thread": self.thread, "turns": turns.collect::<Vec<_>>() })
            }
            Request::Diff { turn } => json!({ "patch": self.diff(turn)? }),
            Request::Check { command } => json!(self.check(endpoint, command, caller)?),
            Request::Editor => json!(self.state.lock().client.call(ReadEditor { place })?),
        })
    }

    fn diff(&self, id: TurnId) -> Answer<String> {
        let (client, mut patch) = (&mut self.state.lock().client, Excerpt::new(false));
        match client.call(Show { place: self.place.clone(), id: id.to_string() }) {
            Ok(Document::Turn(turn)) if turn.thread == self.thread => {}
            _ => return Err(ApiError::new(ErrorCode::NotFound, format!("thread {} has no turn {id}", self.thread))),
        }
        client.stream(Diff { place: self.place.clone(), from: id.to_string(), to: None }, &mut patch)?;
        Ok(patch.into_text())
    }

    fn check(&self, endpoint: &Endpoint, command: Vec<String>, caller: &UnixStream) -> Answer<Checked> {
        if command.is_empty() {
            return Err(usage("a command needs at least a program"));
        }
        let (place, mut output, mut state) = (self.place.clone(), Excerpt::new(true), self.state.lock());
        let turn = state.running()?;
        let before =
            frozen(endpoint).and_then(|_frozen| state.client.call(Peek { place: place.clone(), turn }))?.glimpse;
        drop(state);
        let exit_code = endpoint.execute(&command, &mut output, caller).map_err(usage)?;
        let (mut state, _frozen) = (self.state.lock(), frozen(endpoint)?);
        let checked = state.client.call(RecordCheck { place, turn, before, command, exit_code: exit_code.into() })?;
        let changed_files = checked.checks.last().is_some_and(|run| run.changed_inputs);
        Ok(Checked { exit_code, changed_files, output: output.into_text() })
    }
}
