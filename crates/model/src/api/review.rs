//! The documents for reviewing changes page by page, and approving exactly what was reviewed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, EntryDoc, Lines, OperationDoc, TurnDoc};
use crate::{BranchId, Bytes, ChangeKind, Mark, OpId, PlanId, Reason, RelPath, ThreadName, TurnId, Verb};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "of", rename_all = "snake_case", deny_unknown_fields)]
pub enum Scope {
    /// From the turn's base to its latest revision, or to the one given.
    Turn {
        turn: TurnId,
        revision: Option<usize>,
    },
    /// The net change of a branch's applied turns; by default the active branch's.
    Branch {
        #[serde(default)]
        thread: ThreadName,
        branch: Option<BranchId>,
    },
    /// From git's HEAD to the project's files.
    Workspace {},
    Plan {
        plan: PlanId,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Text that the path contains, in either case.
    pub query: String,
    /// Empty for all.
    pub kinds: Vec<ChangeKind>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewFile {
    pub path: RelPath,
    pub kind: ChangeKind,
    pub from: Option<RelPath>,
    pub before: Option<EntryDoc>,
    pub after: Option<EntryDoc>,
    /// Null for what is not text.
    pub lines: Option<Lines>,
    /// The turns that changed it.
    pub turns: Vec<TurnId>,
    /// Somebody else changed it between two of those, and the diff includes that.
    pub mixed: bool,
}

/// How many files pass the filter, on all pages.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub files: usize,
    pub created: usize,
    pub modified: usize,
    pub deleted: usize,
    pub renamed: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FilePage {
    pub snapshot: String,
    pub total: Tally,
    /// At most 100, sorted by path.
    pub files: Vec<ReviewFile>,
    /// The cursor of the next page.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffPage {
    /// At most 200 lines or 256 KiB of the file's patch. Only a line longer than that is cut.
    pub text: Bytes,
    /// A side is binary or over 2 MiB, so there is no text.
    pub binary: bool,
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Nobody has claimed the plan. Only `plan.status` says this.
    Unclaimed,
    Applied,
    RolledBack,
    RecoveryRequired,
    Stale,
    Expired,
    Blocked,
    Empty,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalDoc {
    pub plan: PlanId,
    pub outcome: Outcome,
    /// The plan had been claimed before this request, which wrote nothing.
    pub replayed: bool,
    pub operation: Option<OperationDoc>,
    pub reasons: Vec<Reason>,
    /// Why it was refused, if it is stale or expired or the project needs recovery.
    pub refusal: Option<ApiError>,
}

/// A turn in brief.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    /// With only its first ten changes, and its first twenty reasons.
    pub turn: TurnDoc,
    /// How many changes it has.
    pub count: usize,
    /// For each change that is listed; null for what is not text, or has expired.
    pub lines: Vec<Option<Lines>>,
}

/// The operation that undo or redo would take back.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StackStep {
    pub operation: OpId,
    pub verb: Verb,
    pub turns: Vec<Mark>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CardsDoc {
    pub cards: Vec<Card>,
    pub more: bool,
    pub undo: Option<StackStep>,
    pub redo: Option<StackStep>,
}
