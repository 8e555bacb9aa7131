//! What the person should know about a turn, plan, operation or snapshot. A warning by itself stops nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::path::RelPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    /// Git, or a file of git's, did not give an answer that was needed.
    GitFailed,
    /// A turn is published on another git branch than the one it began on.
    HeadChanged,
    /// A change that is to be taken back or put back is committed on another git branch.
    OtherBranch,
    /// A change to an ignore file stops ignoring a path that exists.
    NoLongerIgnored,
    /// A path that the previous snapshot or turn ignored is now in the store.
    NowStored,
    /// The daemon ended while the turn had writes that no checkpoint had stored.
    LostWrites,
    /// The turn wrote more than the limits in the settings allow.
    Limit,
    /// The turn's capture was cancelled, and lacks the files that it had not stored yet.
    CaptureCancelled,
    /// The thread no longer has its own version of an ignored path.
    ScratchDropped,
    /// An ignored path that the policy would publish stays scratch, because the person has changed it too.
    StaysScratch,
    /// A dependency directory does not change with the manifests and lockfiles that govern it.
    InstallNeeded,
    /// A turn changed git's configuration or hooks, which never land.
    GitConfig,
    /// A turn's commits take in changes that the person had not committed.
    CommitsYourWork,
    /// An operation writes the files, and leaves git's refs and index as they are.
    GitLeftAlone,
    /// A turn wrote paths that its policy hides.
    WroteHidden,
    /// Git's history has a file that the turn's policy hides.
    HiddenInHistory,
    /// A purge of text has dropped the commits that were kept with a turn.
    CommitsPurged,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: WarningCode,
    /// The warning in whole sentences, which do not repeat `paths`.
    pub message: String,
    /// The paths that the message is about, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<RelPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}

/// What the person can do about a warning. Each program that shows warnings puts this into its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Find out what is wrong with git.
    CheckGit,
    /// Make the plan again with merging, which passes over the doubt.
    Merge,
    /// Ignore a path again, and purge it from the store.
    Purge,
    /// Have the commits of the turn land by themselves.
    AcceptCommits,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>, paths: Vec<RelPath>) -> Self {
        Self { code, message: message.into(), paths, remedy: None }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}
