//! One run of a provider.

use std::path::PathBuf;
use std::sync::Arc;

use neuron_journal::{Durability, Journal};
use neuron_model::api::{OutputDoc, Sender};
use neuron_model::{MessageId, ProjectId, ThreadName, TurnId};
use neuron_store_db::Store;
use parking_lot::Mutex;

use super::limits::{SEARCHED_BYTES, limit_named_in};
use super::output::OutputTail;
use crate::base::notifier::Notifier;

/// What a provider is run for.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Answer(MessageId),
    Repair(TurnId),
    /// The policy's check of a held turn.
    Check(TurnId),
}

pub enum ProviderCommand {
    /// The name of an agent's profile, which has the command.
    Agent(String),
    /// A provider from the settings, with the paths that it may write outside the project.
    Configured { command: Vec<String>, allow: Vec<PathBuf> },
}

/// What a host needs to start a provider.
pub struct Launch {
    /// The provider's client gives this when it begins its turn, and is then told its prompt.
    pub ticket: String,
    pub project: PathBuf,
    pub thread: ThreadName,
    pub command: ProviderCommand,
    /// The environment to run the provider in.
    pub sender: Arc<Sender>,
    /// The directory in the project to run the provider in.
    pub cwd: PathBuf,
    /// If set, the client begins no turn, and runs the check that this turn waits for.
    pub check: Option<TurnId>,
}

/// How a provider is told to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Termination {
    /// The provider may clean up first.
    Graceful,
    Forced,
}

/// The engine's side of a running provider. The host reports its output here, and hears here that it is to stop.
pub struct Job {
    pub(crate) ticket: String,
    pub(crate) task: Task,
    store: Arc<Store>,
    project: ProjectId,
    notifier: Arc<Notifier>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    turn: Option<TurnId>,
    is_cancelled: bool,
    output: OutputTail,
    terminate: Option<Box<dyn Fn(Termination) + Send>>,
}

impl Job {
    pub(crate) fn new(
        ticket: String,
        task: Task,
        store: Arc<Store>,
        project: ProjectId,
        notifier: Arc<Notifier>,
    ) -> Self {
        Self { ticket, task, store, project, notifier, state: Mutex::default() }
    }

    /// Has `terminate` called whenever the job is cancelled from now on. It must not wait, nor call the job.
    pub fn on_cancel(&self, terminate: impl Fn(Termination) + Send + 'static) {
        self.state.lock().terminate = Some(Box::new(terminate));
    }

    /// Adds to the provider's output, which clients can follow.
    pub fn push_output(&self, bytes: &[u8]) {
        self.state.lock().output.push(bytes);
        self.notifier.notify();
    }

    /// Records the output so far with the job's turn. A failure is only logged, since it is no reason to stop.
    pub fn save_output(&self) {
        let state = self.state.lock();
        let Some((turn, output)) = state.turn.zip(state.output.to_record()) else { return };
        drop(state);
        let journal = Journal::new(&self.store, self.project);
        if let Err(fault) = journal.put(Durability::Lazy, |edit| edit.put_output(turn, &output)) {
            tracing::warn!("cannot keep the output of {turn}: {fault}");
        }
    }

    pub(crate) fn read_output(&self, turn: TurnId, from: u64) -> OutputDoc {
        OutputDoc { done: false, ..self.state.lock().output.read(turn, from) }
    }

    /// The phrase at the end of the output that tells of a limit on the provider, if there is one.
    pub(crate) fn limit_met(&self) -> Option<&'static str> {
        let output = self.state.lock().output.to_record()?.bytes;
        limit_named_in(&output[output.len().saturating_sub(SEARCHED_BYTES)..])
    }

    /// The turn that the provider has begun.
    pub(crate) fn turn(&self) -> Option<TurnId> {
        self.state.lock().turn
    }

    pub(crate) fn set_turn(&self, turn: Option<TurnId>) {
        self.state.lock().turn = turn;
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.state.lock().is_cancelled
    }

    pub(crate) fn cancel(&self, how: Termination) {
        let mut state = self.state.lock();
        state.is_cancelled = true;
        if let Some(terminate) = &state.terminate {
            terminate(how);
        }
    }
}
