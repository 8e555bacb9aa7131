//! The documents that describe a conflict, and what the person leaves out of a turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::proposal::Unmergeable;
use crate::records::reason::OtherChange;
use crate::values::bytes::Bytes;
use crate::values::ids::BlobId;
use crate::values::path::RelPath;

/// The three sides of one file. A side is null where there is no file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConflictDoc {
    pub path: RelPath,
    pub base: Option<Bytes>,
    pub mine: Option<Bytes>,
    pub theirs: Option<Bytes>,
    /// The merge with conflict markers, for a person to edit; null when `regions` is. A program should read `regions`,
    /// because a line of the file may look like a marker.
    pub marked: Option<Bytes>,
    /// The merge from start to end; null if a side is binary, or too different from the base to be compared.
    #[serde(default)]
    pub regions: Option<Vec<MergeRegion>>,
    /// Why the choices `mine` and `theirs` take that side's whole file; null if they decide only the conflicting lines.
    #[serde(default)]
    pub unmergeable: Option<Unmergeable>,
    /// The hash of the person's file as it was read, for `turn.resolve`.
    pub seen: BlobId,
    /// Whether `mine` is an editor's unsaved text.
    #[serde(default)]
    pub unsaved: bool,
    /// The person's resolution for exactly this `mine`, if that resolution is a file.
    #[serde(default)]
    pub resolved: Option<Bytes>,
    /// A resolution that no longer counts, because the person's file has changed since it was made.
    #[serde(default)]
    pub outdated: Option<OutdatedResolution>,
}

/// What keeps a held turn or a draft from merging with the project as it is now.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ConflictsDoc {
    /// The files that conflict, sorted.
    pub paths: Vec<RelPath>,
    pub other_changes: Vec<OtherChange>,
}

/// One stretch of a three-way merge. Its texts are exactly those of the files, with their line ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MergeRegion {
    /// Lines that at most one side changed, or that both changed alike.
    Merged {
        text: Bytes,
    },
    Conflict {
        base: Bytes,
        mine: Bytes,
        theirs: Bytes,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OutdatedResolution {
    /// The person's file when the resolution was made; null if there was none, or it was an editor's unsaved text.
    pub mine: Option<Bytes>,
    pub resolved: Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MergeDoc {
    /// The merge from start to end; null if a side is binary, or too different from the base to be compared.
    pub regions: Option<Vec<MergeRegion>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResolutionsDoc {
    /// The paths whose resolutions `accept` would use now.
    pub current: Vec<RelPath>,
    /// The paths that were resolved, and that the person has changed since.
    pub outdated: Vec<RelPath>,
}

/// One hunk of one file in a turn's diff.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HunkName {
    pub path: Bytes,
    /// Which of the file's `@@` lines, counted from 1.
    pub number: usize,
}

impl HunkName {
    /// Reads `PATH:N`. The path may have colons of its own.
    pub fn parse(typed: &[u8]) -> Option<Self> {
        let colon = typed.iter().rposition(|&byte| byte == b':')?;
        let number = str::from_utf8(&typed[colon + 1..]).ok()?.parse().ok()?;
        Some(Self { path: typed[..colon].into(), number })
    }
}
