//! Why a turn is held or a plan is blocked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::ids::TurnId;
use crate::values::path::RelPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    Conflict,
    Changed,
    Busy,
    Requested,
    Delete,
    Rename,
    Mode,
    Symlink,
    Hardlink,
    Binary,
    Encoding,
    Large,
    Submodule,
    Sensitive,
    HeadChanged,
    DiscardsWork,
    Editor,
    /// The project's filesystem cannot hold the path: its name, or a symbolic link.
    Filesystem,
    GitFailed,
    OtherBranch,
    /// The turn deletes more files than its policy's `max_deletes`.
    ManyDeletes,
    /// The policy's check has not been run on the project as it would be with the turn.
    Unchecked,
    CheckFailed,
    /// The turn moves or deletes a git ref so that a commit which its thread did not make is lost.
    RewritesHistory,
    /// The turn ended in the middle of a git merge or rebase.
    GitUnfinished,
    /// A merge driver has merged the file.
    MergeDriver,
    /// The turn changes what git has for a file that its policy hides.
    Hidden,
}

impl ReasonCode {
    /// Whether the reason stops a plan even if the person approves. Approval overrides every other reason.
    pub fn blocks(self) -> bool {
        matches!(
            self,
            Self::Conflict | Self::Changed | Self::Busy | Self::Editor | Self::Filesystem | Self::OtherBranch
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub code: ReasonCode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RelPath>,
}

impl Reason {
    pub fn at(code: ReasonCode, path: &RelPath) -> Self {
        Self { code, path: Some(path.clone()) }
    }

    pub fn general(code: ReasonCode) -> Self {
        Self { code, path: None }
    }
}

/// Who else has changed a file that a turn or a plan changes. Of a conflict, only those whose lines conflict are named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OtherChange {
    pub path: RelPath,
    pub turns: Vec<TurnId>,
    /// Whether the person, or any program outside a turn, is among them.
    pub person: bool,
}
