//! Snapshots as the journal keeps them.

use serde::{Deserialize, Serialize};

use crate::records::warning::Warning;
use crate::values::ids::{SnapshotId, TreeId};
use crate::values::time::Time;

/// The project's saved files at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub manifest: TreeId,
    pub files: u64,
    pub bytes: u64,
    pub message: String,
    pub taken: Time,
    /// Whether the snapshot never expires.
    pub pinned: bool,
    /// Whether the snapshot's content is no longer kept. The rest of the record is.
    pub expired: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl Snapshot {
    /// A snapshot of `manifest` that is taken now. `files` and `bytes` are its totals.
    pub fn new(id: SnapshotId, manifest: TreeId, files: u64, bytes: u64, message: String) -> Self {
        let taken = std::time::SystemTime::now().into();
        Self { id, manifest, files, bytes, message, taken, pinned: false, expired: false, warnings: Vec::new() }
    }
}
