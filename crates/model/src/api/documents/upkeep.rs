//! The JSON documents of the commands that look after the store.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::bytes::Bytes;
use crate::values::ids::{BlobId, ProjectId, TurnId};
use crate::values::path::RelPath;

/// Which history is kept, besides what is always kept.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    pub keep_days: u64,
    pub keep_last: u64,
    pub scratch_days: u64,
    /// The store's size limit in bytes. To meet it, the oldest of what `keep_days` and `keep_last` keep expires.
    pub max_size: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CollectionDoc {
    /// How many turns, snapshots and operations expired.
    pub expired: u64,
    pub freed_bytes: u64,
    /// The disk space that the store takes afterwards.
    pub store_bytes: u64,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectDoc {
    pub id: ProjectId,
    pub path: Bytes,
    /// Whether the project's directory is still at `path`.
    pub present: bool,
    pub watched: bool,
    pub turns: u64,
    pub snapshots: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectsDoc {
    pub projects: Vec<ProjectDoc>,
}

/// One project's sizes as stored. Content that projects share counts for each of them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectUsage {
    #[serde(flatten)]
    pub project: ProjectDoc,
    pub bytes: u64,
    /// The part of `bytes` that the project's pins need.
    pub pinned_bytes: u64,
    pub scratch_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UsageDoc {
    pub store: Bytes,
    /// The disk space that the store takes.
    pub store_bytes: u64,
    /// The part of `store_bytes` that is content which some record needs.
    pub live_bytes: u64,
    /// The disk space that the packs take.
    pub pack_bytes: u64,
    pub projects: Vec<ProjectUsage>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PurgeDoc {
    pub path: RelPath,
    /// How many different contents the path has, or had, in the store.
    pub versions: u64,
    /// Whether the project still has something there, which the next snapshot will store again.
    pub still_present: bool,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TextPurgeDoc {
    /// How many different contents of files have, or had, the text in the project's history.
    pub versions: u64,
    /// How many messages, outputs and other texts have it, or had it.
    pub texts: u64,
    /// The turns whose git commits have the text and are only in the store. Those commits are dropped.
    pub dropped_commits: Vec<TurnId>,
    /// The other projects whose stored files have the text. They keep it.
    pub other_projects: Vec<Bytes>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub message: String,
    pub hash: Option<BlobId>,
    pub project: Option<Bytes>,
    pub path: Option<RelPath>,
    /// The turns, snapshots, operations and plans that need the damaged content.
    pub affects: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CheckDoc")]
pub struct FsckDoc {
    pub ok: bool,
    pub problems: Vec<Problem>,
    pub objects: u64,
    /// How many problems a repair made go away.
    pub repaired: u64,
}
