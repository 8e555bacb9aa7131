//! The documents of `status`, `log` and `show`, and those about snapshots and scratch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::plans::{EntryDoc, OperationDoc, PlanDoc};
use crate::api::documents::threads::{MessageDoc, ThreadDoc};
use crate::api::documents::turns::TurnDoc;
use crate::records::plan::Verb;
use crate::records::snapshot::Snapshot;
use crate::records::warning::Warning;
use crate::values::bytes::Bytes;
use crate::values::ids::{OpId, SnapshotId, TreeId, TurnId};
use crate::values::path::RelPath;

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
    /// Borrowed directories outside the project, by their absolute paths.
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
    /// How many drafts `status.brief` has left out of `pending`.
    #[serde(default, skip_serializing_if = "crate::defaults::is_default")]
    pub older_drafts: usize,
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
    /// If the request named a file: each content that the file has had, newest first.
    pub versions: Vec<VersionDoc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VersionDoc {
    /// A revision that has this version.
    pub rev: String,
    /// When this version was first seen.
    pub seen: String,
    /// The operation that wrote this version; null when the person did.
    pub operation: Option<OpId>,
    /// That operation's verb.
    #[serde(default)]
    pub verb: Option<Verb>,
    /// The turn that the operation put in or took out, if just one.
    pub turn: Option<TurnId>,
    /// That turn's prompt or command.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Whether the operation took that turn out.
    #[serde(default)]
    pub taken_back: bool,
    /// The file's type, mode and hash; null when it was absent.
    pub entry: Option<EntryDoc>,
}
