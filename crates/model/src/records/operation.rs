//! Operations: journalled applications of plans, and the only way a project is written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::content::tree::Leaf;
use crate::records::plan::{Action, History, Verb};
use crate::records::reason::Reason;
use crate::values::ids::{OpId, PlanId};
use crate::values::path::RelPath;
use crate::values::time::Time;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub id: OpId,
    pub plan: PlanId,
    pub verb: Verb,
    pub state: OperationState,
    pub started: Time,
    pub history: History,
    /// What was written if the operation committed; otherwise what it set out to write.
    pub receipts: Vec<Receipt>,
    pub rescued: Vec<Rescued>,
    /// Whether the person has seen the rescued bytes and no longer wants to be reminded.
    pub dismissed: bool,
    pub skipped: Vec<RelPath>,
    /// The files that the operation moved aside and could neither replace nor put back, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub emptied: Vec<RelPath>,
    /// Why the operation did not commit.
    pub reasons: Vec<Reason>,
    pub failure: Option<String>,
    pub verification: Option<Verification>,
    /// Whether the operation's content is no longer kept. The rest of the record is.
    pub expired: bool,
}

impl Operation {
    /// An operation that is about to write `actions` to the disk.
    pub fn new(
        id: OpId,
        plan: PlanId,
        verb: Verb,
        history: History,
        actions: impl Iterator<Item = Action>,
        started: Time,
    ) -> Self {
        Self {
            id,
            plan,
            verb,
            state: OperationState::Applying,
            started,
            history,
            receipts: actions.map(|action| Receipt { action, route: Route::Disk, saved: true }).collect(),
            rescued: Vec::new(),
            dismissed: false,
            skipped: Vec::new(),
            emptied: Vec::new(),
            reasons: Vec::new(),
            failure: None,
            verification: None,
            expired: false,
        }
    }

    /// The first of the saves that are one entry in the history with this operation. Mostly that is the operation itself.
    pub fn first_of_entry(&self) -> OpId {
        self.history.amends.unwrap_or(self.id)
    }

    pub fn actions(&self) -> Vec<Action> {
        self.actions_where(|_| true)
    }

    pub fn actions_where(&self, wanted: impl Fn(&Receipt) -> bool) -> Vec<Action> {
        self.receipts.iter().filter(|receipt| wanted(receipt)).map(|receipt| receipt.action.clone()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationState {
    /// The operation is being written. Commands report this state only while it waits for an editor.
    Applying,
    Committed,
    RolledBack,
    RecoveryRequired,
}

/// One path as it was just before an operation (`expected`) and just after (`target`).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub action: Action,
    pub route: Route,
    /// Whether the change is on the disk. If not, it went into a buffer, merged with text that is no part of any
    /// record, and `action` is the change as it was given.
    pub saved: bool,
}

/// How a change reached the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Disk,
    Editor,
    /// The editor was, or was about to be, given the change, and has not said that it made it.
    Unconfirmed,
}

/// A save that raced an operation and could not stay at its path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rescued {
    /// Where the save lies in the operation's `rescued` revision: at its own path, with `~2` and so on added to later
    /// saves.
    pub path: RelPath,
    pub leaf: Leaf,
}

/// The result of reading an operation's paths back, kept apart from its outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub at: Time,
    pub mismatched: Vec<RelPath>,
}
