//! What becomes of a turn's changes after capture. The turn's own base and result are never altered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::turn::is_default;
use crate::{Found, RelPath, Time, TreeId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    /// Changes of the turn that this one continues, which did not merge and which this one has not written over.
    pub carried: Vec<Shift>,
    /// Each counts only while the person's file is still as `from`.
    pub resolutions: Vec<Shift>,
    /// From the second on. The first is the turn's result.
    pub revisions: Vec<Revision>,
    /// The result with its files as they were published, if that differs from the latest revision.
    pub landed: Option<TreeId>,
    /// The latest run of each command on each manifest.
    pub checks: Vec<TestRun>,
    /// The files that it went into as unsaved text, when it was last put in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<RelPath>,
    /// The conflicts in which a side can only be taken whole, sorted by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub whole_files: Vec<WholeFile>,
    /// What the person's latest instruction left out. A repair of this turn starts without these changes.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Exclusions,
}

/// Changes of a turn that the person does not want.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exclusions {
    /// Each stands for all changes at and below it. If there are none and it reads `PATH:N`, it stands for that hunk.
    pub paths: Vec<RelPath>,
    /// Each is a file and the number of a hunk in its diff, from 1.
    pub hunks: Vec<(RelPath, usize)>,
}

/// Why two versions of a path cannot be merged line by line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unmergeable {
    /// One side deleted it, or has a link or a directory there.
    NotAFile,
    /// The two sides have no earlier version of the file in common.
    NoBase,
    /// A version is over 2 MiB.
    Large,
    /// A version has a NUL in its first 8 KiB.
    Binary,
    /// It is very long, and a side has rearranged too many lines for a diff to be quick.
    TooDifferent,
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

/// One path's change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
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

/// A command that was run on exactly one manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub command: Vec<String>,
    pub manifest: TreeId,
    pub exit_code: i32,
    /// It wrote a file of the manifest, so nobody knows what it tested.
    pub changed_inputs: bool,
    pub ended: Time,
}

impl Proposal {
    /// The number of the latest revision.
    pub fn revision(&self) -> usize {
        self.revisions.len() + 1
    }

    pub fn record(&mut self, run: TestRun) {
        self.checks.retain(|earlier| earlier.manifest != run.manifest || earlier.command != run.command);
        self.checks.push(run);
    }

    /// Whether something was run on `manifest`, and all that was passed without touching it.
    pub fn is_tested(&self, manifest: TreeId) -> bool {
        let mut runs = self.checks.iter().filter(|run| run.manifest == manifest).peekable();
        runs.peek().is_some() && runs.all(|run| run.exit_code == 0 && !run.changed_inputs)
    }
}
