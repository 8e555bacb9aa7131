//! The events that a client can subscribe to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::threads::MessageState;
use crate::lifecycle::phase::{Stage, TurnState};
use crate::records::operation::OperationState;
use crate::values::ids::{OpId, ThreadName};

/// Says that a record has changed. The record itself has the details.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventDoc {
    /// The event's number. It counts up per project, without gaps.
    pub seq: u64,
    pub thread: ThreadName,
    #[serde(flatten)]
    pub change: EventKind,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schemars(rename = "Happening")]
pub enum EventKind {
    Turn {
        id: String,
        state: TurnState,
        phase: Stage,
    },
    /// The turn's command never started, so the turn was removed.
    TurnForgotten {
        id: String,
    },
    Operation {
        id: String,
        state: OperationState,
    },
    Message {
        id: String,
        state: MessageState,
    },
    /// The thread's branch changed, or the thread stalled.
    Thread {},
    /// A turn has begun or ceased to ask whether it may reach a host.
    Question {},
}

impl EventKind {
    pub fn operation(id: OpId, state: OperationState) -> Self {
        Self::Operation { id: id.to_string(), state }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SubscriptionDoc {
    /// The number of the event after which the subscription starts.
    pub after: u64,
    /// Whether some of the events that were asked for are no longer kept. If so, read `status` and `threads.list`
    /// afresh.
    pub missed: bool,
}
