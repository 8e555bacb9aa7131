//! Content that is known not to read back. The next writer of the same content stores it afresh.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use dashmap::DashMap;
use neuron_model::{BlobId, Fault, Result};
use serde::{Deserialize, Serialize};

use crate::{Batch, Record, STORE, Store, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    Damaged,
    /// Erased on purpose.
    Purged,
}

impl Record for Flaw {
    const TABLE: Table = Table::Flaws;
    type Key = [u8];
}

#[derive(Default)]
pub struct Flaws {
    known: DashMap<BlobId, Flaw>,
    /// Every flaw ever noted. While it is 0, nobody need look into the map.
    noted: AtomicU64,
}

impl Store {
    pub(crate) fn load_flaws(&self) -> Result<()> {
        for record in self.descending::<Flaw>(STORE, b"") {
            let (key, flaw) = record?;
            key.try_into().into_iter().for_each(|hash| self.note_flaw(BlobId(hash), flaw));
        }
        Ok(())
    }

    fn note_flaw(&self, id: BlobId, flaw: Flaw) {
        self.flaws.known.insert(id, flaw);
        self.flaws.noted.fetch_add(1, SeqCst);
        self.caches.forget(id);
    }

    /// Grows with each flaw that is found.
    pub fn flaws_noted(&self) -> u64 {
        self.flaws.noted.load(SeqCst)
    }

    /// A cache that says such content is stored must not be believed.
    pub fn flaw(&self, id: BlobId) -> Option<Flaw> {
        (self.flaws_noted() > 0).then(|| self.flaws.known.get(&id).map(|flaw| *flaw)).flatten()
    }

    /// Remembers that `id` does not read back, and returns the fault that says so.
    pub fn condemn(&self, id: BlobId) -> Fault {
        match self.flaw(id) {
            Some(Flaw::Purged) => return Fault::Purged(id),
            Some(Flaw::Damaged) => {}
            None => {
                self.note_flaw(id, Flaw::Damaged);
                let mut batch = Batch::default();
                batch.put(STORE, &id.0[..], &Flaw::Damaged);
                // If this cannot be written, the damage is found again by the next read.
                let _ = self.db.write(batch.into_inner());
            }
        }
        Fault::Damaged(id)
    }

    /// Makes reads of these blobs fail from now on. The next sweep erases their bytes.
    pub fn purge(&self, blobs: impl IntoIterator<Item = BlobId>) -> Result<()> {
        let mut batch = Batch::default();
        for id in blobs {
            self.note_flaw(id, Flaw::Purged);
            batch.put(STORE, &id.0[..], &Flaw::Purged);
        }
        self.commit(batch)
    }

    /// Returns whether there was a flaw, whose record the caller must delete along with indexing the new copy.
    pub(crate) fn mend(&self, id: BlobId) -> bool {
        self.flaw(id).is_some() && self.flaws.known.remove(&id).is_some()
    }
}
