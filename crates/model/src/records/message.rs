//! What a person asked a thread's provider to do, and what it printed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::is_default;
use crate::lifecycle::phase::PublishMode;
use crate::records::policy::PolicyRequest;
use crate::values::bytes::Bytes;
use crate::values::ids::{MessageId, ThreadName, TreeId, TurnId};
use crate::values::time::Time;

/// A message to a thread's provider. The sender's environment is not part of it, and is never written to the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub thread: ThreadName,
    pub text: String,
    pub provider: String,
    pub policy: PublishMode,
    /// The turn that owns the turn which this message starts.
    pub parent: Option<TurnId>,
    pub delivery: Option<String>,
    pub sent: Time,
    pub turn: Option<TurnId>,
    pub cancelled: bool,
    /// Which policy the message's turn gets when it begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy_request: PolicyRequest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Option<Attempt>,
    /// The manifest that the message's turn starts from, if that is not the project as it is then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<TreeId>,
    /// The command that is run in place of a provider. Empty for a prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: Vec<String>,
}

/// One of several tries at one task, each of which is a message in a thread of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// The message of the first try. Those of the others follow it without a gap.
    pub first: MessageId,
    /// Which try this is, from 1.
    pub number: u32,
    pub count: u32,
}

impl Attempt {
    /// The messages of all the tries, in order.
    pub fn messages(self) -> impl Iterator<Item = MessageId> {
        (0..u64::from(self.count)).map(move |offset| MessageId(self.first.0 + offset))
    }
}

/// The end of what a turn's provider printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// How many bytes the provider printed before `bytes`.
    pub start: u64,
    pub bytes: Bytes,
}
