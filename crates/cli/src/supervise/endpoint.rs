//! Serves a run's endpoint: the socket that hooks, `checkpoint` and the MCP server call from inside the sandbox.
//!
//! Requests that end or begin a turn go to the [`Supervisor`]. The MCP server's tools are answered here.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use neuron_model::TurnId;
use neuron_model::api::{ApiError, Diff, Document, ErrorCode, Log, Peek, PeekDoc, ReadEditor, RecordCheck, Show};
use neuron_sandbox::{Ending, Endpoint, Signals};
use serde_json::{Value, json};

use super::excerpt::{Excerpt, Keep};
use super::protocol::{CheckReply, Request};
use super::supervisor::{Supervisor, freeze};
use crate::Answer;

/// How many callers are served at once. Further callers wait.
const AT_ONCE: usize = 16;
const LONGEST_REQUEST: u64 = 1 << 20;
/// How long a caller may send or read nothing.
const TIMEOUT: Duration = Duration::from_secs(10);
const RECENT_TURNS: usize = 30;
const LISTED_CHANGES: usize = 200;

/// Runs `command` in the supervisor's sandbox, and serves its endpoint until the command has exited.
pub fn run_and_serve(supervisor: &Supervisor<'_>, command: &[OsString], signals: &Signals) -> Answer<Ending> {
    supervisor.sandbox.run(command, signals, Some(&|endpoint| serve_callers(supervisor, endpoint)))
}

/// Returns once the command has exited.
pub(super) fn serve_callers(supervisor: &Supervisor<'_>, endpoint: &Endpoint) {
    Server { supervisor, endpoint }.accept_callers();
}

struct Server<'a, 'run> {
    supervisor: &'a Supervisor<'run>,
    endpoint: &'a Endpoint,
}

fn usage(why: impl ToString) -> ApiError {
    ApiError::new(ErrorCode::Usage, why.to_string())
}

fn read_request(caller: &UnixStream) -> Answer<Request> {
    caller.set_read_timeout(Some(TIMEOUT)).map_err(usage)?;
    caller.set_write_timeout(Some(TIMEOUT)).map_err(usage)?;
    let mut line = Vec::new();
    BufReader::new(caller.take(LONGEST_REQUEST)).read_until(b'\n', &mut line).map_err(usage)?;
    serde_json::from_slice(&line).map_err(|error| usage(format!("that is no request, or is over 1 MiB: {error}")))
}

impl Server<'_, '_> {
    /// Serves each caller on a thread of its own. Returns once the command has exited.
    fn accept_callers(&self) {
        thread::scope(|scope| {
            let mut serving: Vec<ScopedJoinHandle<'_, ()>> = Vec::new();
            while let Some(caller) = self.endpoint.accept() {
                serving.retain(|thread| !thread.is_finished());
                if serving.len() == AT_ONCE
                    && let Some(newest) = serving.pop()
                {
                    let _ = newest.join();
                }
                let serve = move || {
                    let reply = read_request(&caller).and_then(|request| self.answer(request, &caller));
                    let _ = (&caller).write_all(format!("{}\n", json!(reply)).as_bytes());
                };
                // If no thread can be started, the caller's socket is closed without a reply.
                if let Ok(thread) = thread::Builder::new().spawn_scoped(scope, serve) {
                    serving.push(thread);
                }
            }
        });
    }

    fn answer(&self, request: Request, caller: &UnixStream) -> Answer<Value> {
        let Self { supervisor, endpoint } = self;
        Ok(match request {
            Request::Start { prompt, conversation, exchange } => {
                json!(supervisor.start_prompt(endpoint, prompt, conversation, exchange)?)
            }
            Request::Stop { answer, subagents } => json!(supervisor.end_answer(endpoint, answer, subagents)?),
            Request::Checkpoint { message } => json!(supervisor.checkpoint(endpoint, message)?),
            Request::Changes => {
                let (turn, PeekDoc { changes, patch, .. }) = self.peek()?;
                let listed = &changes[..changes.len().min(LISTED_CHANGES)];
                json!({ "turn": turn, "count": changes.len(), "changes": listed, "patch": patch })
            }
            Request::Turns => json!({ "thread": supervisor.thread, "turns": self.recent_turns()? }),
            Request::Diff { turn } => json!({ "patch": self.diff(turn)? }),
            Request::Check { command } => json!(self.check(command, caller)?),
            Request::Editor => json!(supervisor.call(ReadEditor { place: supervisor.place.clone() })?),
        })
    }

    /// The running turn, and what it has changed so far.
    fn peek(&self) -> Answer<(TurnId, PeekDoc)> {
        let mut state = self.supervisor.lock();
        let turn = state.running_turn()?;
        let _frozen = freeze(self.endpoint)?;
        Ok((turn, state.client.call(Peek { place: self.supervisor.place.clone(), turn })?))
    }

    fn recent_turns(&self) -> Answer<Vec<Value>> {
        let Supervisor { place, thread, .. } = self.supervisor;
        let log = Log { place: place.clone(), thread: Some(thread.clone()), limit: Some(RECENT_TURNS), path: None };
        let turns = self.supervisor.call(log)?.turns.into_iter().map(|turn| {
            let prompt = &turn.message[..turn.message.floor_char_boundary(1000)];
            let count = turn.changes.len();
            json!({
                "id": turn.id, "state": turn.state, "prompt": prompt, "tested": turn.tested, "count": count,
                "changes": turn.changes[..count.min(20)], "reasons": turn.reasons[..turn.reasons.len().min(20)],
            })
        });
        Ok(turns.collect())
    }

    /// The patch of one of this thread's turns. Other threads' turns are not shown to the agent.
    fn diff(&self, id: TurnId) -> Answer<String> {
        let Supervisor { place, thread, .. } = self.supervisor;
        let mut state = self.supervisor.lock();
        match state.client.call(Show { place: place.clone(), id: id.to_string() }) {
            Ok(Document::Turn(turn)) if turn.thread == *thread => {}
            _ => return Err(ApiError::new(ErrorCode::NotFound, format!("thread {thread} has no turn {id}"))),
        }
        let mut patch = Excerpt::new(Keep::Start);
        let hide = self.supervisor.sandbox.policy.hide.clone();
        state.client.stream(Diff { hide, ..Diff::of(place.clone(), id) }, &mut patch)?;
        Ok(patch.into_text())
    }

    /// Runs `command` in the sandbox. The daemon compares the turn's files before and after, to see whether it counts.
    fn check(&self, command: Vec<String>, caller: &UnixStream) -> Answer<CheckReply> {
        if command.is_empty() {
            return Err(usage("a command needs at least a program"));
        }
        let (turn, PeekDoc { glimpse: before, .. }) = self.peek()?;
        let mut output = Excerpt::new(Keep::End);
        let exit_code = self.endpoint.execute(&command, &mut output, caller).map_err(usage)?;

        let mut state = self.supervisor.lock();
        let _frozen = freeze(self.endpoint)?;
        let place = self.supervisor.place.clone();
        let checked = state.client.call(RecordCheck { place, turn, before, command, exit_code: exit_code.into() })?;
        let changed_files = checked.checks.last().is_some_and(|run| run.changed_inputs);
        Ok(CheckReply { exit_code, changed_files, output: output.into_text() })
    }
}
