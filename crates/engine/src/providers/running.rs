//! One project's running providers, and the environments in which later ones are to run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use neuron_model::api::{ApiError, Place, Sender};
use neuron_model::{MessageId, ThreadName, TurnId};
use parking_lot::Mutex;

use super::job::{Job, Task};
use crate::base::Answer;
use crate::base::errors::usage;

/// Whoever asked for a provider's work, and the directory that they were in.
#[derive(Clone)]
pub struct Caller {
    pub sender: Arc<Sender>,
    pub cwd: PathBuf,
}

impl Caller {
    pub fn new(sender: Sender, place: &Place) -> Answer<Self> {
        for (name, value) in &sender.environment {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains(&0) {
                return Err(usage(format!("{name:?} cannot be a variable of an environment")));
            }
        }
        Ok(Self { sender: Arc::new(sender), cwd: place.cwd.as_path().to_owned() })
    }
}

#[derive(Default)]
pub struct Providers(Mutex<State>);

#[derive(Default)]
struct State {
    jobs: HashMap<ThreadName, Arc<Job>>,
    /// Who sent each message.
    senders: HashMap<MessageId, Caller>,
    /// Who last asked for work in each thread. That caller serves for work that has no sender of its own.
    latest_callers: HashMap<ThreadName, Caller>,
    /// Why a thread's provider could not be started.
    stalled: HashMap<ThreadName, ApiError>,
    /// Whether a message is queued whose environment would be lost with this process.
    has_queued_message: bool,
}

impl Providers {
    /// Notes who sent a message that has been queued, and lets its thread go on.
    pub fn message_sent(&self, message: MessageId, thread: &ThreadName, caller: Caller) {
        let mut state = self.0.lock();
        state.senders.entry(message).or_insert_with(|| caller.clone());
        state.has_queued_message = true;
        drop(state);
        self.resume(thread, caller);
    }

    /// Lets a thread go on, in the environment of `caller` where it has no other.
    pub fn resume(&self, thread: &ThreadName, caller: Caller) {
        let mut state = self.0.lock();
        state.stalled.remove(thread);
        state.latest_callers.insert(thread.clone(), caller);
    }

    /// From now on, work for `message` runs in the environment of its thread's latest caller.
    pub fn forget_sender(&self, message: MessageId) {
        self.0.lock().senders.remove(&message);
    }

    /// The caller in whose environment a thread's provider runs for `message`.
    pub fn caller_for(&self, thread: &ThreadName, message: Option<MessageId>) -> Option<Caller> {
        let state = self.0.lock();
        message.and_then(|id| state.senders.get(&id)).or(state.latest_callers.get(thread)).cloned()
    }

    /// Keeps the thread's task first in line, until somebody resumes the thread.
    pub fn stall(&self, thread: &ThreadName, task: Task, cause: ApiError) {
        self.0.lock().stalled.insert(thread.clone(), cause);
        // The sender's environment may be the cause.
        if let Task::Answer(message) = task {
            self.forget_sender(message);
        }
    }

    pub fn why_stalled(&self, thread: &ThreadName) -> Option<ApiError> {
        self.0.lock().stalled.get(thread).cloned()
    }

    /// Drops the environments that nothing can need any more. `queues` are the threads with messages waiting.
    pub fn keep_only(&self, messages: &HashSet<MessageId>, threads: &BTreeSet<&ThreadName>, queues: &[ThreadName]) {
        let mut state = self.0.lock();
        state.senders.retain(|id, _| messages.contains(id));
        state.latest_callers.retain(|name, _| threads.contains(name));
        state.stalled.retain(|name, _| threads.contains(name));
        state.has_queued_message = queues.iter().any(|name| state.latest_callers.contains_key(name));
    }

    pub fn job_started(&self, thread: &ThreadName, job: Arc<Job>) {
        self.0.lock().jobs.insert(thread.clone(), job);
    }

    pub fn job_ended(&self, thread: &ThreadName) {
        self.0.lock().jobs.remove(thread);
    }

    pub fn jobs(&self) -> Vec<Arc<Job>> {
        self.0.lock().jobs.values().cloned().collect()
    }

    pub fn job_in(&self, thread: &ThreadName) -> Option<Arc<Job>> {
        self.0.lock().jobs.get(thread).cloned()
    }

    pub fn job_of(&self, turn: TurnId) -> Option<Arc<Job>> {
        self.jobs().into_iter().find(|job| job.turn() == Some(turn))
    }

    pub fn job_with_ticket(&self, ticket: &str) -> Answer<Arc<Job>> {
        let job = self.jobs().into_iter().find(|job| job.ticket == ticket && !job.is_cancelled());
        job.ok_or_else(|| usage("that ticket is not one of a provider that is to run"))
    }

    /// Whether ending this process would cut off a provider, or lose a queued message's environment.
    pub fn is_in_use(&self) -> bool {
        let state = self.0.lock();
        state.has_queued_message || !state.jobs.is_empty()
    }
}
