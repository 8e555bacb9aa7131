//! The objects that have been written to a pack and not yet to the index, and the locks that their writers take.

use dashmap::{DashMap, DashSet};
use neuron_model::BlobId;
use parking_lot::{Mutex, RwLock};

use super::flaws::Flaw;
use crate::encoding;
use crate::files::pack::Place;
use crate::index::records::{Batch, STORE, Table};

/// A record that is in a pack, and not yet known to be durable.
#[derive(Clone, Copy, PartialEq)]
pub struct Unindexed {
    pub place: Place,
    /// Whether the record replaces a copy that had a flaw.
    pub replaces_flawed: bool,
}

#[derive(Default)]
pub struct PendingObjects {
    pub unindexed: DashMap<BlobId, Unindexed>,
    /// During a sweep, the objects that writers have stored or found stored. Writers share the lock.
    pub spared: RwLock<Option<DashSet<BlobId>>>,
    /// A writer takes the lock that its hash's first two bytes select, so that only the first writer of some content
    /// appends it.
    pub writers: [[Mutex<()>; 32]; 32],
}

impl PendingObjects {
    pub fn has_unindexed(&self) -> bool {
        !self.unindexed.is_empty()
    }

    /// Adds an index entry for each pending object to `batch`, and returns those objects for [`Self::mark_indexed`].
    pub fn index_into(&self, batch: &mut Batch) -> Vec<(BlobId, Unindexed)> {
        let entries: Vec<_> = self.unindexed.iter().map(|entry| (*entry.key(), *entry.value())).collect();
        for (id, object) in &entries {
            batch.put_raw(&index_key(*id), &encoding::compact(&object.place));
            if object.replaces_flawed {
                batch.delete::<Flaw>(STORE, &id.0);
            }
        }
        entries
    }

    pub fn mark_indexed(&self, entries: Vec<(BlobId, Unindexed)>) {
        for (id, object) in entries {
            self.unindexed.remove_if(&id, |_, current| *current == object);
        }
    }
}

pub fn index_key(id: BlobId) -> [u8; 33] {
    let mut key = [Table::Index as u8; 33];
    key[1..].copy_from_slice(&id.0);
    key
}
