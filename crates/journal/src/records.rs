//! The kinds of record that only the journal defines. Turns, operations, plans and snapshots are in the model.

use std::collections::BTreeSet;
use std::fmt::Display;

use neuron_model::lifecycle::Queue;
use neuron_model::{
    AgentWorktree, BlobId, BranchId, Bytes, MessageId, OpId, Operation, Plan, PlanId, RelPath, Snapshot, ThreadName,
    Turn, TurnId,
};
use neuron_store_db::{Record, Table};
use serde::{Deserialize, Serialize};

/// What waits for the person. It is kept apart so that finding it does not cost the length of the history.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agenda {
    /// The turns that are running or held. A store from before format 7 has its drafts here too.
    pub pending: Vec<TurnId>,
    /// Drafts block nothing and may pile up, so they are listed apart from the turns that every new turn has to read.
    pub drafts: Vec<TurnId>,
    /// The operations that were interrupted, and wait to be finished or rolled back.
    pub recovery: Vec<OpId>,
    /// The operations that rescued a save which the person has not dismissed.
    pub rescued: Vec<OpId>,
    /// The operations whose files are written, and whose actions on git repositories are still to be made.
    pub git_steps: Vec<OpId>,
    /// The threads that have messages waiting.
    pub queues: Vec<ThreadName>,
    /// The number of the latest event.
    pub events: u64,
    /// The first turn and the first operation that are in the index of paths. Those of earlier formats are not.
    pub indexed_from: Option<(TurnId, OpId)>,
}

impl Agenda {
    /// The turns that are running, held or drafts, oldest first.
    pub fn undecided_turns(&self) -> Vec<TurnId> {
        let mut turns = [&self.pending[..], &self.drafts].concat();
        turns.sort();
        turns
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// The number of entries in the thread's undo stack.
    pub depth: u64,
    /// The entries of the undo stack below this index can be undone, and the others redone.
    pub cursor: u64,
    /// Grows with every operation on the thread.
    pub version: u64,
    /// Scratch to drop whole before the next turn.
    pub unwanted: Vec<RelPath>,
    /// The rejected turns whose writes are to be taken out of the scratch before the next turn.
    pub rejected: Vec<TurnId>,
    /// Scratch that has been published since the last turn began, so that dropping it loses nothing.
    pub published: Vec<RelPath>,
    /// Scratch that has been dropped, and that no turn has warned of yet.
    pub dropped: Vec<RelPath>,
    /// As `dropped`, for the borrowed directories outside the project.
    pub dropped_outside: BTreeSet<Bytes>,
    pub worktrees: Vec<AgentWorktree>,
    /// The patterns of the project's paths that were hidden when the thread's workspace was last opened.
    pub hidden: Vec<String>,
    /// The thread's newest turn, unless that was forgotten or began before this field existed.
    pub latest: Option<TurnId>,
    /// The provider that the thread's newest message named.
    pub provider: Option<String>,
    pub queue: Queue,
    pub branch: BranchId,
    /// How many branches the thread has besides its first.
    pub forks: u64,
    /// The thread moved to a branch that the files did not match, and nobody has said which is to count.
    pub undecided: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Branch {
    /// The branch's parent, and the first turn that the two do not share.
    pub(crate) fork: Option<(BranchId, TurnId)>,
    /// The turns that were in the files when the thread left the branch, sorted.
    pub(crate) applied: Vec<TurnId>,
    /// The number of the latest event when the thread left the branch. If set, it takes the place of `applied`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) left_at: Option<u64>,
    pub archived: bool,
    /// Whether the content that only this branch needed has been erased. Only an archived branch is purged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub purged: bool,
}

/// Says that a turn went into the files or out of them. Its key is the number of the event that announced that.
#[derive(Serialize, Deserialize)]
pub(crate) struct TurnMoved {
    pub turn: TurnId,
    pub was_applied: bool,
}

/// The runs of expired turns, as the last collection left them: each one's first and last turn, in order.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ExpiredRuns(pub Vec<(TurnId, TurnId)>);

/// The message that a delivery id was first used for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Delivery(pub MessageId);

/// An entry of an undo stack: the operation that last moved it. Undo and redo both take that operation back.
#[derive(Serialize, Deserialize)]
pub(crate) struct UndoEntry(pub OpId);

/// What an idempotency key was first used for.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub plan: PlanId,
    pub operation: OpId,
}

/// The time between two turns of a session. It is recorded as a turn that is in no list.
#[derive(Serialize, Deserialize)]
pub struct Interlude {
    pub turn: Turn,
    /// The revision of the held turn that the interlude began on top of, or 0.
    pub revision: usize,
}

/// Which editor has the project. It is recorded because an editor's buffers outlast its connection and the daemon.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub owner: Option<String>,
    /// The directories in which editors keep unsaved text. The text outlasts the editor, so turns never see them again.
    pub private: BTreeSet<Bytes>,
}

/// The edits that an unfinished operation gave to an editor. They are kept apart from the operation, because a hash of
/// unsaved text is not for anybody else to see.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub editor: String,
    /// Each buffer's path, with the hashes of its text before and after the edit.
    pub buffers: Vec<(RelPath, [BlobId; 2])>,
}

/// A turn's resolutions of conflicts with unsaved text: each path, the hash of that text, and the resolved text. They
/// contain unsaved text, so they are kept apart from the turn, and only for as long as it waits.
#[derive(Default, Serialize, Deserialize)]
pub struct UnsavedResolutions(pub(crate) Vec<(RelPath, BlobId, Bytes)>);

macro_rules! records {
    ($($type:ty => $table:ident by $key:ty,)*) => {$(
        impl Record for $type {
            const TABLE: Table = Table::$table;
            type Key = $key;
        }
    )*};
}

records! {
    Agenda => Agendas by str,
    Thread => Threads by str,
    Branch => Branches by str,
    UndoEntry => Stacks by str,
    Claim => Keys by str,
    Delivery => Deliveries by str,
    Interlude => Interludes by str,
    Binding => Bindings by str,
    Handover => Handovers by OpId,
    TurnMoved => Moves by u64,
    ExpiredRuns => Expiries by str,
    UnsavedResolutions => Resolutions by TurnId,
}

/// The key of a record of which a project has only one.
pub(crate) const ONLY: &str = "";

/// The key of a thread's undo entry or branch with that number.
pub(crate) fn numbered_key(thread: &ThreadName, number: u64) -> String {
    format!("{}\0{number:016x}", thread.as_str())
}

/// A record that stays after its content has been collected.
pub trait Expirable: Record<Key: Display> {
    fn is_expired(&self) -> bool;
}

macro_rules! expirable {
    ($($type:ty),*) => {$(
        impl Expirable for $type {
            fn is_expired(&self) -> bool {
                self.expired
            }
        }
    )*};
}

expirable!(Turn, Operation, Snapshot, Plan);
