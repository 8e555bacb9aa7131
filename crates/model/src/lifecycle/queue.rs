//! A thread's messages, and what the thread does next.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lifecycle::phase::Phase;
use crate::values::ids::MessageId;

/// The messages that wait for their turns, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue(VecDeque<MessageId>);

/// What happens to a message. Each is written in the same batch as its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueEvent {
    Sent,
    /// The message's turn began.
    Taken,
    /// The message's provider never started, and its turn is forgotten.
    Returned,
    Cancelled,
}

/// Everything besides the queue that decides what a thread does next.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadConditions {
    /// The phase of the thread's running or held turn.
    pub blocker: Option<Phase>,
    pub wants_repair: bool,
    /// A provider is starting, or a check has the view.
    pub is_occupied: bool,
    /// An interrupted operation has to be settled first.
    pub is_torn: bool,
    /// The files do not match the thread's branch, and the person has to keep or restore them.
    pub needs_choice: bool,
    /// The last provider could not be started.
    pub is_stalled: bool,
    /// Whether the daemon has an environment to run a provider in. A restart loses it.
    pub has_sender: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadState {
    Idle,
    Running,
    Held,
    NeedsRecovery,
    NeedsChoice,
    Stalled,
    NeedsSender,
    /// As many providers are running as the settings allow.
    Queued,
}

/// What a thread does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Run(MessageId),
    Repair,
    Wait(ThreadState),
}

impl Queue {
    /// Applies `event` to the message `id`. Returns false, and changes nothing, if that cannot happen now.
    pub fn on(&mut self, event: QueueEvent, id: MessageId) -> bool {
        match (event, self.0.iter().position(|waiting| *waiting == id)) {
            (QueueEvent::Sent, None) => self.0.push_back(id),
            (QueueEvent::Returned, None) => self.0.push_front(id),
            (QueueEvent::Taken, Some(at @ 0)) | (QueueEvent::Cancelled, Some(at)) => {
                self.0.remove(at);
            }
            _ => return false,
        }
        true
    }

    pub fn waiting(&self) -> &VecDeque<MessageId> {
        &self.0
    }

    pub fn next(&self, conditions: ThreadConditions) -> Next {
        let work = match conditions.blocker {
            _ if conditions.is_occupied => return Next::Wait(ThreadState::Running),
            Some(Phase::Held) if conditions.wants_repair => Some(Next::Repair),
            Some(Phase::Held) => return Next::Wait(ThreadState::Held),
            Some(_) => return Next::Wait(ThreadState::Running),
            None => self.0.front().copied().map(Next::Run),
        };
        Next::Wait(match work {
            _ if conditions.needs_choice => ThreadState::NeedsChoice,
            None => ThreadState::Idle,
            Some(_) if conditions.is_torn => ThreadState::NeedsRecovery,
            Some(_) if conditions.is_stalled => ThreadState::Stalled,
            Some(_) if !conditions.has_sender => ThreadState::NeedsSender,
            Some(work) => return work,
        })
    }
}
