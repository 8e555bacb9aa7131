//! What the store's index holds about a workspace.
//!
//! The records share a table with those of FUSE views, whose keys start with eight bytes of a hash. The keys here start
//! with eight fixed bytes, so neither kind of workspace sees the other's.

use std::collections::BTreeMap;

use neuron_model::{Entry, ThreadName, Time};
use neuron_store_db::{Record, Table};
use serde::{Deserialize, Serialize};

use crate::mirror::model::Mirror;

/// Says that a thread has a workspace.
#[derive(Serialize, Deserialize)]
pub struct Owner(pub ThreadName);

impl Owner {
    pub const PREFIX: &[u8] = b"copy-of:";

    pub fn key(thread: &ThreadName) -> Vec<u8> {
        [Self::PREFIX, thread.as_str().as_bytes()].concat()
    }
}

impl Record for Owner {
    const TABLE: Table = Table::Views;
    type Key = [u8];
}

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Each mirror, by the name of its directory.
    pub mirrors: BTreeMap<String, Mirror>,
    /// The stored content that the latest turn began from.
    pub base: Vec<Entry>,
    /// Set while the files are being brought to a new base. A file that differs from its record then is no turn's write.
    pub is_updating: bool,
    /// The kernel's boot id, while the files may have changes that are not durable. Another id means a power cut.
    pub unsynced_in_boot: Option<String>,
    /// Every change from before this moment is durable.
    pub synced: Time,
}

impl Checkpoint {
    pub fn key(thread: &ThreadName) -> Vec<u8> {
        [b"copy-at:", thread.as_str().as_bytes()].concat()
    }
}

impl Record for Checkpoint {
    const TABLE: Table = Table::Views;
    type Key = [u8];
}
