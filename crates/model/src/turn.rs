//! Turns and snapshots as the journal keeps them.

use serde::{Deserialize, Serialize};

use crate::lifecycle::Phase;
use crate::{Bytes, OpId, Reason, RelPath, SnapshotId, ThreadName, Time, TreeId, TurnId};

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
}

/// The coarse state that outside programs see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
}

/// One line of a turn's summary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: RelPath,
    pub kind: ChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<RelPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
}

/// What a turn did in one repository. None of it is published.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitWork {
    pub repository: RelPath,
    pub refs: Vec<RefChange>,
    /// Hash and subject of each new commit, newest first.
    pub commits: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
}
