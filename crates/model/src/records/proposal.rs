//! What becomes of a turn's changes after capture. The turn's own base and result are never altered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::content::access::Found;
use crate::defaults::is_default;
use crate::records::reason::OtherChange;
use crate::records::scratch::{DependencyDir, ScratchUndo};
use crate::values::bytes::Bytes;
use crate::values::ids::TreeId;
use crate::values::path::RelPath;
use crate::values::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    /// Changes of the turn that this one continues, which did not merge and which this one has not written over.
    pub carried: Vec<StoredDelta>,
    /// The person's resolutions of conflicts. Each counts only while the person's file is still as its `from`.
    pub resolutions: Vec<StoredDelta>,
    /// The turn's revisions from the second on. The first is the turn's result.
    pub revisions: Vec<Revision>,
    /// The result with its files as they were published, if that differs from the latest revision.
    pub landed: Option<TreeId>,
    /// The latest run of each check on each manifest.
    pub checks: Vec<CheckRun>,
    /// The files whose changes went into an editor's unsaved text when the turn was last applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<RelPath>,
    /// The conflicts in which a side can only be taken whole, sorted by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub whole_files: Vec<WholeFile>,
    /// Who else had changed the turn's files when it was last merged, sorted by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_changes: Vec<OtherChange>,
    /// The programs that may resolve the turn's conflicts, sorted by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resolvers: Vec<Resolver>,
    /// The paths whose resolution a merge driver made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_driver: Vec<RelPath>,
    /// What the person's latest instruction left out. A repair of this turn starts without these changes.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Exclusions,
    /// The dependency directories that land with the turn, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<DependencyDir>,
    /// The ignored files that are among the turn's changes because of its policy, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub included_by_policy: Vec<RelPath>,
    /// The paths whose scratch is among the turn's changes because of `--include`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub included_on_request: Vec<RelPath>,
    /// How to take the turn's writes out of its thread's scratch, while it can still be rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch_undo: Option<ScratchUndo>,
}

/// Changes of a turn that the person does not want.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exclusions {
    /// Paths, each of which stands for all changes at and below it. One that has no changes and reads `PATH:N` stands
    /// for that hunk.
    pub paths: Vec<RelPath>,
    /// Hunks, each as a file and the number of a hunk in its diff, from 1.
    pub hunks: Vec<(RelPath, usize)>,
}

/// Why two versions of a path cannot be merged line by line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unmergeable {
    /// One side deleted the file, or has a link or a directory there.
    NotAFile,
    /// The two sides have no earlier version of the file in common.
    NoBase,
    /// A version is over 2 MiB.
    Large,
    /// A version has a NUL in its first 8 KiB.
    Binary,
    /// The file is very long, and a side has rearranged too many lines for a diff to be quick.
    TooDifferent,
    /// The file's git attributes say that it is not merged.
    Attribute,
    /// A package manager's lockfile can be wrong although its lines merge.
    Lockfile,
}

/// A program that may resolve a conflict. A client runs it, behind the boundary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resolver {
    pub path: RelPath,
    pub kind: ResolverKind,
    /// A line for the shell.
    pub command: Bytes,
    /// Whether the program is run unasked.
    pub automatic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResolverKind {
    /// A merge driver from the person's git configuration, with git's placeholders.
    Driver,
    /// A package manager. It is run in the lockfile's directory, in a turn that continues the held one.
    Lockfile,
}

/// A side of a conflict: the person's or the turn's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Mine,
    Theirs,
}

/// A conflict in which choosing a side takes that side's whole file, and drops all of the other side's changes to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WholeFile {
    pub path: RelPath,
    pub cause: Unmergeable,
    /// The side that the person has chosen; null while the conflict is open.
    pub taken: Option<Side>,
}

/// One path's change, as a turn's record holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredDelta {
    pub path: RelPath,
    pub from: Found,
    pub to: Found,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub cause: RevisionCause,
    pub paths: Vec<RelPath>,
    pub manifest: TreeId,
    pub made: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RevisionCause {
    Retry,
    Resolve,
    Exclude,
}

/// One run of a check, which is a command that is run on exactly one manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: Vec<String>,
    pub manifest: TreeId,
    pub exit_code: i32,
    /// Whether the command wrote a file of the manifest, so that nobody knows what it tested.
    pub changed_inputs: bool,
    pub ended: Time,
    /// Set if the command ran on `manifest` merged with the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<MergedCheck>,
    /// The end of what the command printed, if it failed and its client kept that.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// What a check ran on, if that was the project as it would be with a turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergedCheck {
    /// The whole project, with the turn.
    pub project: TreeId,
    /// The turn's result, with its files as they were merged.
    pub landing: TreeId,
    /// How many times in a row the check has been run because the project kept changing, from 1.
    pub round: u8,
}

impl MergedCheck {
    /// The most rounds that are run unasked.
    pub const MOST_ROUNDS: u8 = 3;
}

impl CheckRun {
    /// Whether the run says something about a turn that stands for `content`.
    pub fn is_for(&self, content: TreeId) -> bool {
        self.manifest == content || self.merged.is_some_and(|merged| merged.landing == content)
    }
}

impl Proposal {
    /// The number of the latest revision.
    pub fn revision(&self) -> usize {
        self.revisions.len() + 1
    }

    pub fn record(&mut self, run: CheckRun) {
        let is_repeated = |earlier: &CheckRun| {
            earlier.manifest == run.manifest
                && earlier.command == run.command
                && earlier.merged.is_some() == run.merged.is_some()
        };
        self.checks.retain(|earlier| !is_repeated(earlier));
        self.checks.push(run);
    }

    /// Whether at least one check was run on `manifest`, and all of them passed without changing it.
    pub fn is_tested(&self, manifest: TreeId) -> bool {
        let mut runs = self.checks.iter().filter(|run| run.is_for(manifest)).peekable();
        runs.peek().is_some() && runs.all(|run| run.exit_code == 0 && !run.changed_inputs)
    }
}
