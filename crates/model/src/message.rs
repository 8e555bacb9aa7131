//! What a person asked a thread's provider to do, and what it printed.

use serde::{Deserialize, Serialize};

use crate::lifecycle::Policy;
use crate::{Bytes, MessageId, ThreadName, Time, TurnId};

/// Its sender's environment is not part of it: that is never written down.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub thread: ThreadName,
    pub text: String,
    pub provider: String,
    pub policy: Policy,
    /// The owner of the turn that it starts.
    pub parent: Option<TurnId>,
    pub delivery: Option<String>,
    pub sent: Time,
    pub turn: Option<TurnId>,
    pub cancelled: bool,
}

/// The end of what a turn's provider printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// How many bytes came before these.
    pub start: u64,
    pub bytes: Bytes,
}
