//! The documents about threads, their messages and branches, and the ways out of a held turn.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, TurnDoc};
use crate::lifecycle::{Stage, ThreadState};
use crate::{
    BranchId, Bytes, Message, MessageId, OpId, OperationState, RelPath, Revision, RevisionCause, TestRun, ThreadName,
    TreeId, TurnId, TurnState,
};

/// What a provider is run with. The daemon keeps it in memory only.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sender {
    pub environment: BTreeMap<String, Bytes>,
    /// Null stands for 022.
    pub umask: Option<u32>,
}

impl fmt::Debug for Sender {
    /// An environment holds secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageState {
    Queued,
    Started,
    Cancelled,
}

impl Message {
    pub fn state(&self) -> MessageState {
        match self.turn {
            _ if self.cancelled => MessageState::Cancelled,
            Some(_) => MessageState::Started,
            None => MessageState::Queued,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessageDoc {
    pub id: MessageId,
    pub thread: ThreadName,
    pub state: MessageState,
    pub text: String,
    pub provider: String,
    pub delivery: Option<String>,
    pub sent: String,
    pub turn: Option<TurnId>,
    /// Its delivery id had been used, and nothing was added.
    pub replayed: bool,
}

impl From<Message> for MessageDoc {
    fn from(message: Message) -> Self {
        let (state, Message { id, thread, text, provider, delivery, sent, turn, .. }) = (message.state(), message);
        Self { id, thread, state, text, provider, delivery, sent: sent.to_text(), turn, replayed: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadDoc {
    pub name: ThreadName,
    pub state: ThreadState,
    pub provider: Option<String>,
    pub branch: BranchId,
    /// Its running or held turn, else its newest.
    pub turn: Option<TurnDoc>,
    pub queued: Vec<MessageDoc>,
    /// Why it is stalled.
    pub failure: Option<ApiError>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadsDoc {
    pub threads: Vec<ThreadDoc>,
}

/// A stretch of what a provider printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OutputDoc {
    /// Null while the message is queued.
    pub turn: Option<TurnId>,
    /// The offset of `output`. If it is past the one asked for, what lay between is no longer kept.
    pub start: u64,
    pub output: Bytes,
    /// The offset to ask for next.
    pub next: u64,
    /// No more will come.
    pub done: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevisionDoc {
    /// Its name, such as `t1.r2`.
    pub rev: String,
    pub cause: RevisionCause,
    pub paths: Vec<RelPath>,
    pub manifest: TreeId,
    pub made: String,
}

impl RevisionDoc {
    pub fn new(turn: TurnId, number: usize, Revision { cause, paths, manifest, made }: Revision) -> Self {
        Self { rev: format!("{turn}.r{number}"), cause, paths, manifest, made: made.to_text() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestRunDoc {
    pub command: Vec<String>,
    pub manifest: TreeId,
    pub exit_code: i32,
    pub changed_inputs: bool,
    /// Whether the turn still stands for that manifest.
    pub current: bool,
    pub ended: String,
}

impl TestRunDoc {
    pub fn new(TestRun { command, manifest, exit_code, changed_inputs, ended }: TestRun, content: TreeId) -> Self {
        Self { command, manifest, exit_code, changed_inputs, current: manifest == content, ended: ended.to_text() }
    }
}

/// What a client showed of a message or a turn when the person asked to cancel it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CancelCondition {
    /// It is a message whose turn has not begun.
    Queued,
    /// It is a turn that is itself still running.
    Running,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// The person's side of the conflicting hunks, or their whole file if it cannot be merged.
    Mine,
    /// The turn's side of the conflicting hunks, or its whole file if it cannot be merged.
    Theirs,
    Content(Bytes),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RewindMode {
    /// Takes the turns back, and goes on in a new branch without them.
    #[default]
    Both,
    Code,
    Conversation,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchDoc {
    pub id: BranchId,
    pub parent: Option<BranchId>,
    pub active: bool,
    pub archived: bool,
    /// Oldest first, with those that it shares with its parent.
    pub turns: Vec<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchesDoc {
    pub thread: ThreadName,
    pub branches: Vec<BranchDoc>,
    /// The files do not match the active branch, so no turn starts until they are kept or restored.
    pub needs_choice: bool,
    /// The turns that are in the files and should not be.
    pub surplus: Vec<TurnId>,
    /// The other way round.
    pub missing: Vec<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum BranchAction {
    /// Goes on in a new branch after the turn, by default the newest. The files stay as they are.
    Fork {
        turn: Option<TurnId>,
    },
    /// The files stay as they are.
    Switch {
        branch: BranchId,
    },
    Archive {
        branch: BranchId,
    },
    /// Takes the files as they are for those of the active branch.
    Keep {},
}

/// Something changed. The record itself tells the rest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventDoc {
    /// Counts up per project, without gaps.
    pub seq: u64,
    pub thread: ThreadName,
    #[serde(flatten)]
    pub change: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    Turn {
        id: String,
        state: TurnState,
        phase: Stage,
    },
    /// Its command never started.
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
    /// Its branch changed, or it stalled.
    Thread {},
}

impl Happening {
    pub fn operation(id: OpId, state: OperationState) -> Self {
        Self::Operation { id: id.to_string(), state }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SubscriptionDoc {
    /// Events follow from after this one.
    pub after: u64,
    /// Those asked for are not all kept. Read `status` and `threads.list` afresh.
    pub missed: bool,
}
