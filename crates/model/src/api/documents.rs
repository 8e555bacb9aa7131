//! The JSON documents that commands print. Fields may be added; none may change its meaning.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, BufferOutcome, MessageDoc, RevisionDoc, TestRunDoc, ThreadDoc};
use crate::lifecycle::Stage;
use crate::{
    Action, ActionKind, BlobId, BranchId, Bytes, Change, GitWork, Leaf, Mark, MessageId, OpId, Operation,
    OperationState, PlanId, PlanState, Reason, RelPath, Snapshot, SnapshotId, ThreadName, TreeId, Turn, TurnId,
    TurnState, Verb, Warning,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnDoc {
    pub id: TurnId,
    pub thread: ThreadName,
    pub state: TurnState,
    pub message: String,
    pub started: String,
    pub exit_code: Option<i32>,
    pub restorable: bool,
    pub pinned: bool,
    pub changes: Vec<Change>,
    pub reasons: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    pub scratch: Vec<RelPath>,
    pub git: Vec<GitWork>,
    pub operation: Option<OpId>,
    #[serde(default)]
    pub phase: Stage,
    #[serde(default)]
    pub branch: BranchId,
    /// The message that it answers.
    pub answers: Option<MessageId>,
    pub parent: Option<TurnId>,
    pub continues: Option<TurnId>,
    pub continued_by: Option<TurnId>,
    /// How many repairs it and the turns that it continues have had.
    #[serde(default)]
    pub repairs: u32,
    /// From the second on.
    #[serde(default)]
    pub revisions: Vec<RevisionDoc>,
    /// Whether checks passed on exactly the content that the turn stands for now.
    #[serde(default)]
    pub tested: bool,
    #[serde(default)]
    pub checks: Vec<TestRunDoc>,
    /// The files that it went into as an editor's unsaved text, and not to the disk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<RelPath>,
    /// The conflicts in which `resolve` takes, or has taken, one side's whole file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub whole_files: Vec<crate::WholeFile>,
    /// The profile of the agent that it was a prompt to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The start of that agent's last words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    /// Saves that raced this turn's publication, as `(operation, path)`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rescued: Vec<(OpId, RelPath)>,
    /// Where an open workspace is mounted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Bytes>,
    /// Why capturing or publishing failed just now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<ApiError>,
}

impl From<Turn> for TurnDoc {
    fn from(turn: Turn) -> Self {
        let (content, conversation) = (turn.content(), turn.origin.conversation.as_ref());
        Self {
            agent: conversation.map(|conversation| conversation.agent.clone()),
            answer: conversation.map(|conversation| conversation.answer.clone()).unwrap_or_default(),
            phase: turn.stage(),
            branch: turn.origin.branch,
            answers: turn.origin.message,
            parent: turn.origin.parent,
            continues: turn.origin.continues,
            continued_by: turn.successor,
            repairs: turn.attendance.repairs(),
            tested: turn.proposal.is_tested(content) && turn.proposal.unsaved.is_empty(),
            unsaved: turn.proposal.unsaved,
            whole_files: turn.proposal.whole_files,
            revisions: turn
                .proposal
                .revisions
                .into_iter()
                .zip(2..)
                .map(|(revision, number)| RevisionDoc::new(turn.id, number, revision))
                .collect(),
            checks: turn.proposal.checks.into_iter().map(|run| TestRunDoc::new(run, content)).collect(),

            id: turn.id,
            thread: turn.thread,
            state: turn.phase.state(),
            message: turn.message,
            started: turn.started.to_text(),
            exit_code: turn.exit_code,
            restorable: !turn.expired,
            pinned: turn.pinned,
            changes: turn.changes,
            reasons: turn.reasons,
            warnings: turn.warnings,
            scratch: turn.scratch,
            git: turn.git.into_iter().filter(|kept| kept.undescribed_since.is_none()).map(|kept| kept.work).collect(),
            operation: turn.operation,
            rescued: Vec::new(),
            path: None,
            failure: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryType {
    File,
    Symlink,
    Directory,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EntryDoc {
    pub r#type: EntryType,
    pub mode: u32,
    pub hash: Option<BlobId>,
}

impl From<&Leaf> for EntryDoc {
    fn from(leaf: &Leaf) -> Self {
        let r#type = match leaf {
            Leaf::File { .. } => EntryType::File,
            Leaf::Symlink { .. } => EntryType::Symlink,
            Leaf::Dir { .. } => EntryType::Directory,
        };
        Self { r#type, mode: leaf.mode(), hash: leaf.hash() }
    }
}

/// Lines added and removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lines {
    pub added: u32,
    pub removed: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActionDoc {
    pub path: RelPath,
    pub kind: ActionKind,
    pub expected: Option<EntryDoc>,
    pub target: Option<EntryDoc>,
    /// Null for what is not text.
    pub lines: Option<Lines>,
}

impl ActionDoc {
    pub fn new(action: &Action, lines: Option<Lines>) -> Self {
        let (expected, target) = (action.expected.as_ref().map(Into::into), action.target.as_ref().map(Into::into));
        Self { path: action.path.clone(), kind: action.kind(), expected, target, lines }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanDoc {
    pub id: PlanId,
    pub verb: Verb,
    pub state: PlanState,
    pub thread: ThreadName,
    pub actions: Vec<ActionDoc>,
    pub reasons: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    pub skipped: Vec<RelPath>,
    pub turns: Vec<Mark>,
    pub operation: Option<OpId>,
    /// The branch that the thread is on afterwards, if another.
    pub branch: Option<BranchId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OperationDoc {
    pub id: OpId,
    pub plan: PlanId,
    pub verb: Verb,
    pub state: OperationState,
    pub thread: ThreadName,
    pub started: String,
    pub turns: Vec<Mark>,
    /// The branch that it moved the thread to.
    pub branch: Option<BranchId>,
    pub paths: Vec<RelPath>,
    /// Those of `paths` at which a file or symlink is removed.
    pub deleted: Vec<RelPath>,
    /// Those of `paths` that went through an editor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<BufferOutcome>,
    pub rescued: Vec<RelPath>,
    pub skipped: Vec<RelPath>,
    pub reasons: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// The I/O error that stopped it.
    pub failure: Option<String>,
    /// Whether every path read back as written; null if it was not read back.
    pub verified: Option<bool>,
    pub verified_at: Option<String>,
    pub mismatched: Vec<RelPath>,
    pub restorable: bool,
    pub replayed: bool,
}

impl From<Operation> for OperationDoc {
    fn from(operation: Operation) -> Self {
        let actions = || operation.receipts.iter().map(|receipt| &receipt.action);
        let deletes = |action: &&Action| action.old_leaf().is_some() && action.new_leaf().is_none();
        Self {
            id: operation.id,
            plan: operation.plan,
            verb: operation.verb,
            state: operation.state,
            started: operation.started.to_text(),
            paths: actions().map(|action| action.path.clone()).collect(),
            deleted: actions().filter(deletes).map(|action| action.path.clone()).collect(),
            buffers: operation.receipts.iter().filter_map(BufferOutcome::of).collect(),
            branch: operation.history.new_branch(),
            thread: operation.history.thread,
            turns: operation.history.marks,
            rescued: operation.rescued.into_iter().map(|rescued| rescued.path).collect(),
            skipped: operation.skipped,
            reasons: operation.reasons,
            warnings: operation.history.warnings,
            failure: operation.failure,
            verified: operation.verification.as_ref().map(|check| check.mismatched.is_empty()),
            verified_at: operation.verification.as_ref().map(|check| check.at.to_text()),
            mismatched: operation.verification.map(|check| check.mismatched).unwrap_or_default(),
            restorable: !operation.expired,
            replayed: false,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotDoc {
    pub id: SnapshotId,
    pub manifest: TreeId,
    pub files: u64,
    pub bytes: u64,
    pub message: String,
    pub taken: String,
    pub restorable: bool,
    pub pinned: bool,
    /// Paths that exist and could not be read when the snapshot was made just now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<RelPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl From<Snapshot> for SnapshotDoc {
    fn from(Snapshot { id, manifest, files, bytes, message, taken, pinned, expired, warnings }: Snapshot) -> Self {
        Self {
            id,
            manifest,
            files,
            bytes,
            message,
            taken: taken.to_text(),
            restorable: !expired,
            pinned,
            unreadable: Vec::new(),
            warnings,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ScratchDoc {
    /// Topmost ignored paths of the project.
    pub scratch: Vec<ScratchEntry>,
    /// Borrowed directories outside it, by their absolute paths.
    pub caches: Vec<ScratchEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScratchEntry {
    pub path: Bytes,
    /// The size of the files that the thread wrote there.
    pub bytes: u64,
}

/// Any record. The variants are told apart by their fields.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "a request makes one document, and the variants are public")]
pub enum Document {
    Operation(OperationDoc),
    Plan(PlanDoc),
    Turn(TurnDoc),
    Snapshot(SnapshotDoc),
    Message(MessageDoc),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatusDoc {
    pub project: Bytes,
    pub pending: Vec<TurnDoc>,
    pub recovery: Vec<OperationDoc>,
    /// Operations that hold rescued bytes which nobody has dismissed.
    pub rescued: Vec<OperationDoc>,
    /// Threads that have work to do, and cannot until the person acts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck: Vec<ThreadDoc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogDoc {
    pub turns: Vec<TurnDoc>,
    pub operations: Vec<OperationDoc>,
    pub snapshots: Vec<SnapshotDoc>,
    /// Given the path of a file: each content that it has had, newest first.
    pub versions: Vec<VersionDoc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VersionDoc {
    /// A revision that has it.
    pub rev: String,
    /// When it was first seen.
    pub seen: String,
    /// The operation that wrote it; null when the person did.
    pub operation: Option<OpId>,
    /// The turn that the operation put in or took out, if just one.
    pub turn: Option<TurnId>,
    /// Null when the file was absent.
    pub entry: Option<EntryDoc>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DaemonDoc {
    pub running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub socket: Option<Bytes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<Build>,
    /// The git program that it runs, if it finds one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Bytes>,
}

/// Orders binaries: by version, then by when they were built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    pub version: [u32; 3],
    pub modified: i64,
}
