//! The documents that describe plans and operations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::editor::BufferOutcome;
use crate::api::documents::git::GitActionsDoc;
use crate::content::tree::Leaf;
use crate::records::operation::{Operation, OperationState};
use crate::records::plan::{Action, ActionKind, PlanState, TurnMove, Verb};
use crate::records::reason::{OtherChange, Reason};
use crate::records::turn::ChangeKind;
use crate::records::warning::Warning;
use crate::values::ids::{BlobId, BranchId, OpId, PlanId, ThreadName};
use crate::values::path::RelPath;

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
    /// Lines added and removed; null for what is not text.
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
    /// The dependency directories that the plan writes. Their files are not among the actions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<RelPath>,
    /// What changes in git repositories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitActionsDoc>,
    pub reasons: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// Who else has changed the files that the plan merges, or is blocked by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_changes: Vec<OtherChange>,
    pub skipped: Vec<RelPath>,
    pub turns: Vec<TurnMove>,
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
    pub turns: Vec<TurnMove>,
    /// The branch that the operation moved the thread to.
    pub branch: Option<BranchId>,
    pub paths: Vec<RelPath>,
    /// The paths at which a file or symlink is removed.
    pub deleted: Vec<RelPath>,
    /// The dependency directories that the operation writes. Their files are not among the paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<RelPath>,
    /// What changes in git repositories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitActionsDoc>,
    /// The paths whose changes went through an editor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<BufferOutcome>,
    /// Who else had changed the files that the operation merged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_changes: Vec<OtherChange>,
    pub rescued: Vec<RelPath>,
    pub skipped: Vec<RelPath>,
    pub reasons: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// The I/O error that stopped the operation.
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
        let all_actions = operation.receipts.iter().map(|receipt| &receipt.action);
        let actions = || all_actions.clone().filter(|action| !operation.history.is_dependency(&action.path));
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
            git: operation.history.git.iter().map(Into::into).collect(),
            dependencies: operation.history.dependencies,
            other_changes: operation.history.other_changes,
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

/// How much a patch changes each file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffStatDoc {
    pub files: Vec<FileStat>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileStat {
    pub path: RelPath,
    pub kind: ChangeKind,
    /// The earlier name of a file that is renamed.
    pub from: Option<RelPath>,
    /// Null for what is not text, and for a rename.
    pub lines: Option<Lines>,
}
