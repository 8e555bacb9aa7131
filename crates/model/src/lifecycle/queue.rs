//! A thread's messages, and what the thread does next.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Phase;
use crate::MessageId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue(VecDeque<MessageId>);

/// What happens to a message. Each is written in the same batch as its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Post {
    Sent,
    /// Its turn began.
    Taken,
    /// Its provider never started, and the turn is forgotten.
    Returned,
    Cancelled,
}

/// Everything besides its queue that decides what a thread does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// The phase of its running or held turn.
    pub blocker: Option<Phase>,
    pub wants_repair: bool,
    /// A provider is starting, or a check has the view.
    pub is_occupied: bool,
    pub is_torn: bool,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Run(MessageId),
    Repair,
    Wait(ThreadState),
}

impl Queue {
    /// Returns whether that can happen to the message now.
    pub fn on(&mut self, post: Post, id: MessageId) -> bool {
        match (post, self.0.iter().position(|waiting| *waiting == id)) {
            (Post::Sent, None) => self.0.push_back(id),
            (Post::Returned, None) => self.0.push_front(id),
            (Post::Taken, Some(at @ 0)) | (Post::Cancelled, Some(at)) => _ = self.0.remove(at),
            _ => return false,
        }
        true
    }

    pub fn waiting(&self) -> &VecDeque<MessageId> {
        &self.0
    }

    pub fn next(&self, standing: Standing) -> Next {
        let work = match standing.blocker {
            _ if standing.is_occupied => return Next::Wait(ThreadState::Running),
            Some(Phase::Held) if standing.wants_repair => Some(Next::Repair),
            Some(Phase::Held) => return Next::Wait(ThreadState::Held),
            Some(_) => return Next::Wait(ThreadState::Running),
            None => self.0.front().copied().map(Next::Run),
        };
        Next::Wait(match work {
            _ if standing.needs_choice => ThreadState::NeedsChoice,
            None => ThreadState::Idle,
            Some(_) if standing.is_torn => ThreadState::NeedsRecovery,
            Some(_) if standing.is_stalled => ThreadState::Stalled,
            Some(_) if !standing.has_sender => ThreadState::NeedsSender,
            Some(work) => return work,
        })
    }
}
