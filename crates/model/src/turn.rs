//! Turns and snapshots as the journal keeps them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lifecycle::{Phase, Policy, Stage, WaitState};
use crate::{
    BranchId, Bytes, MessageId, OpId, Proposal, Reason, RelPath, SnapshotId, ThreadName, Time, TreeId, TurnId, Warning,
};

/// One stretch of work in a view, from a base manifest to a result manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub thread: ThreadName,
    pub phase: Phase,
    pub message: String,
    pub started: Time,
    pub exit_code: Option<i32>,
    pub base: TreeId,
    /// Equal to `base` until the turn is captured.
    pub result: TreeId,
    pub changes: Vec<Change>,
    pub reasons: Vec<Reason>,
    /// The topmost ignored paths that the turn wrote.
    pub scratch: Vec<RelPath>,
    /// Where each repository's HEAD was when the turn began.
    pub heads: Vec<Head>,
    pub git: Vec<KeptRepository>,
    /// The operation that published the turn.
    pub operation: Option<OpId>,
    /// The latest operation that put in or took out this turn and nothing else.
    pub last_move: Option<OpId>,
    /// Kept for good.
    pub pinned: bool,
    /// Its content is no longer kept; the rest of the record is.
    pub expired: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Proposal,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attendance: WaitState,
    /// What was asked for when it ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Policy,
    /// The turn that continues it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub successor: Option<TurnId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Where a turn comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub branch: BranchId,
    /// The message that it answers.
    pub message: Option<MessageId>,
    /// The turn that owns it.
    pub parent: Option<TurnId>,
    pub continues: Option<TurnId>,
    pub is_repair: bool,
    /// If it is cut off, the turn that it continues waits again instead of being superseded.
    pub yields: bool,
    /// What its view showed at first, if not its base.
    pub start: Option<TreeId>,
    #[serde(skip_serializing_if = "is_default")]
    pub conversation: Option<Conversation>,
    /// Until it is captured: where its agent's own sandbox may leave mount points behind.
    #[serde(skip_serializing_if = "is_default")]
    pub placeholders: Vec<RelPath>,
}

/// A turn's place in the conversation that its agent keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub agent: String,
    /// The agent's own name for it, once that is known.
    pub id: Option<String>,
    /// The thread's recent turns whose changes were not in the files when this one began.
    pub absent: Vec<TurnId>,
    /// The start of the agent's last words.
    pub answer: String,
}

impl Turn {
    /// The manifest that the turn stands for now: as it landed, or its latest revision.
    pub fn content(&self) -> TreeId {
        let Proposal { landed, revisions, .. } = &self.proposal;
        landed.or(revisions.last().map(|revision| revision.manifest)).unwrap_or(self.result)
    }

    pub fn stage(&self) -> Stage {
        match self.phase {
            Phase::Running if self.origin.is_repair => Stage::Repairing,
            Phase::Running => Stage::Running,
            Phase::Capturing { .. } => Stage::Capturing,
            Phase::Merging { .. } => Stage::Merging,
            Phase::Applying { .. } => Stage::Applying,
            Phase::Held => self.attendance.stage(),
            Phase::Continued { .. } => Stage::Continued,
            Phase::Draft => Stage::Draft,
            Phase::Partial => Stage::Partial,
            Phase::Applied => Stage::Applied,
            Phase::Reverted => Stage::Reverted,
            Phase::NoChange => Stage::NoChange,
            Phase::Rejected => Stage::Rejected,
            Phase::Superseded => Stage::Superseded,
        }
    }
}

/// The coarse state that outside programs see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    Running,
    Applied,
    NoChange,
    Held,
    Draft,
    Rejected,
    Reverted,
    Partial,
    Superseded,
}

/// One line of a turn's summary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub path: RelPath,
    pub kind: ChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<RelPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Create,
    Modify,
    Delete,
    Rename,
}

/// A git repository's HEAD.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The repository's working directory.
    pub repository: RelPath,
    /// `None` when detached.
    pub branch: Option<Bytes>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The refs and the rest of the frozen metadata, if the turn had them to itself.
    pub metadata: Option<TreeId>,
    /// Why HEAD could not be read. `branch` and `commit` then mean nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A repository's metadata as a turn left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptRepository {
    /// Its refs, and the objects that the turn wrote.
    pub metadata: TreeId,
    /// The person's object directory, which holds the rest.
    pub objects: Option<Bytes>,
    /// The commits that refs named before the turn.
    pub known: Vec<String>,
    pub work: GitWork,
    /// Set if git failed to list the turn's commits, to where the repository was when the turn began. `known` and
    /// `work` are then empty, and are worked out when the commits are exported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undescribed_since: Option<Head>,
}

/// What a turn did in one repository. None of it is published.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GitWork {
    pub repository: RelPath,
    pub refs: Vec<RefChange>,
    /// Hash and subject of each new commit, newest first.
    pub commits: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: String,
}

/// The project's saved files at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub manifest: TreeId,
    pub files: u64,
    pub bytes: u64,
    pub message: String,
    pub taken: Time,
    /// Kept for good.
    pub pinned: bool,
    /// Its content is no longer kept; the rest of the record is.
    pub expired: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl Snapshot {
    /// A snapshot of `manifest` that is taken now. `files` and `bytes` are its totals.
    pub fn new(id: SnapshotId, manifest: TreeId, files: u64, bytes: u64, message: String) -> Self {
        let taken = std::time::SystemTime::now().into();
        Self { id, manifest, files, bytes, message, taken, pinned: false, expired: false, warnings: Vec::new() }
    }
}
