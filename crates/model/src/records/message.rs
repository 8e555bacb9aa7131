//! What a person asked a thread's provider to do, and what it printed.

use serde::{Deserialize, Serialize};

use crate::lifecycle::phase::Policy;
use crate::values::bytes::Bytes;
use crate::values::ids::{MessageId, ThreadName, TurnId};
use crate::values::time::Time;

/// A message to a thread's provider. The sender's environment is not part of it, and is never written to the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub thread: ThreadName,
    pub text: String,
    pub provider: String,
    pub policy: Policy,
    /// The turn that owns the turn which this message starts.
    pub parent: Option<TurnId>,
    pub delivery: Option<String>,
    pub sent: Time,
    pub turn: Option<TurnId>,
    pub cancelled: bool,
}

/// The end of what a turn's provider printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// How many bytes the provider printed before `bytes`.
    pub start: u64,
    pub bytes: Bytes,
}
