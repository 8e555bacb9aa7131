//! Why stored content does not read back.

use std::sync::atomic::AtomicU64;

use dashmap::DashMap;
use neuron_model::BlobId;
use serde::{Deserialize, Serialize};

use crate::index::records::{Record, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    Damaged,
    /// The content was erased on purpose.
    Purged,
}

impl Record for Flaw {
    const TABLE: Table = Table::Flaws;
    type Key = [u8];
}

#[derive(Default)]
pub struct Flaws {
    pub known: DashMap<BlobId, Flaw>,
    /// How many flaws have ever been noted. While that is 0, nobody need look into the map.
    pub noted: AtomicU64,
}
