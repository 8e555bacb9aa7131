//! Turns as the journal keeps them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::is_default;
use crate::lifecycle::phase::{Phase, PublishMode, Stage};
use crate::lifecycle::waiting::WaitState;
use crate::records::git::{Head, KeptRepository, ShownRepository};
use crate::records::message::Attempt;
use crate::records::policy::{Policy, WorkspaceKind};
use crate::records::proposal::{CheckRun, MergedCheck, Proposal};
use crate::records::reason::{Reason, ReasonCode};
use crate::records::warning::Warning;
use crate::values::bytes::Bytes;
use crate::values::host::Destination;
use crate::values::ids::{BranchId, MessageId, OpId, ThreadName, TreeId, TurnId};
use crate::values::path::RelPath;
use crate::values::time::Time;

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
    /// The manifest that the turn left. It equals `base` until the turn is captured.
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
    /// Whether the turn never expires.
    pub pinned: bool,
    /// Whether the turn's content is no longer kept. The rest of the record is.
    pub expired: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Proposal,
    /// What the turn waits for while it is held. The field's name is part of the store's format.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attendance: WaitState,
    /// How the person asked for the turn to be published. The named policy is in `origin`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: PublishMode,
    /// The turn that continues this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub successor: Option<TurnId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contacts: Contacts,
}

/// What a turn and its checks have tried to reach from a private network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contacts {
    pub reached: BTreeSet<Destination>,
    pub refused: BTreeSet<Destination>,
}

impl Contacts {
    /// How many hosts each list keeps.
    pub const MOST: usize = 1000;

    pub fn add(
        &mut self,
        reached: impl IntoIterator<Item = Destination>,
        refused: impl IntoIterator<Item = Destination>,
    ) {
        fn fill(list: &mut BTreeSet<Destination>, more: impl IntoIterator<Item = Destination>) {
            for host in more {
                if list.len() < Contacts::MOST {
                    list.insert(host);
                }
            }
        }
        fill(&mut self.reached, reached);
        fill(&mut self.refused, refused);
    }
}

/// Where a turn comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub branch: BranchId,
    /// The message that the turn answers.
    pub message: Option<MessageId>,
    /// The turn that owns this one.
    pub parent: Option<TurnId>,
    pub continues: Option<TurnId>,
    pub is_repair: bool,
    /// Whether the turn only makes the conflicting lockfiles of the turn that it continues again.
    #[serde(skip_serializing_if = "is_default")]
    pub is_relock: bool,
    /// Whether the turn that this one continues waits again, instead of being superseded, if this one is cut off.
    pub yields: bool,
    /// The manifest that the turn's view showed at first, if that was not its base.
    pub start: Option<TreeId>,
    #[serde(skip_serializing_if = "is_default")]
    pub conversation: Option<Conversation>,
    /// Where the agent's own sandbox may leave mount points behind. Empty once the turn is captured.
    #[serde(skip_serializing_if = "is_default")]
    pub placeholders: Vec<RelPath>,
    /// The turn's policy, as it was when the turn began.
    #[serde(skip_serializing_if = "is_default")]
    pub policy: Policy,
    #[serde(skip_serializing_if = "is_default")]
    pub attempt: Option<Attempt>,
    /// The directories outside the project in which the thread had lost its scratch when the turn began.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped_outside: Vec<Bytes>,
    #[serde(skip_serializing_if = "is_default")]
    pub shown_git: Vec<ShownRepository>,
    #[serde(skip_serializing_if = "is_default")]
    pub workspace: WorkspaceKind,
    /// Whether the turn ran elsewhere, and came in a turn file.
    #[serde(skip_serializing_if = "is_default")]
    pub is_imported: bool,
}

/// A turn's place in the conversation that its agent keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub agent: String,
    /// The agent's own id for the conversation, once that is known.
    pub id: Option<String>,
    /// The thread's recent turns whose changes were not in the files when this one began.
    pub absent: Vec<TurnId>,
    /// The start of the agent's final answer.
    pub answer: String,
}

impl Turn {
    /// The manifest that the turn stands for now: as it landed, or its latest revision.
    pub fn content(&self) -> TreeId {
        let Proposal { landed, revisions, .. } = &self.proposal;
        landed.or(revisions.last().map(|revision| revision.manifest)).unwrap_or(self.result)
    }

    /// The repositories whose refs or index are to change when the turn is published.
    pub fn git_to_land(&self) -> impl Iterator<Item = &KeptRepository> {
        self.git.iter().filter(|kept| kept.change.is_some())
    }

    pub fn has_reason(&self, code: ReasonCode) -> bool {
        self.reasons.iter().any(|reason| reason.code == code)
    }

    /// Whether the turn is held until its policy's check has been run.
    pub fn waits_for_check(&self) -> bool {
        self.phase == Phase::Held && self.has_reason(ReasonCode::Unchecked) && !self.attendance.wants_repair()
    }

    /// The latest run of the policy's check on the project as it would be with the turn.
    pub fn landing_check(&self) -> Option<(&CheckRun, MergedCheck)> {
        let command = self.origin.policy.check.as_ref()?;
        let runs = self.proposal.checks.iter().filter(|run| run.command == *command);
        runs.filter_map(|run| Some((run, run.merged?))).next_back()
    }

    pub fn stage(&self) -> Stage {
        match self.phase {
            Phase::Running if self.origin.is_repair => Stage::Repairing,
            Phase::Running => Stage::Running,
            Phase::Capturing { .. } => Stage::Capturing,
            Phase::Merging { .. } => Stage::Merging,
            Phase::Applying { .. } => Stage::Applying,
            Phase::Held if self.waits_for_check() => Stage::WaitingForCheck,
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
