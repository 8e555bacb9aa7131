//! Remembers which content does not read back. The next writer of the same content stores it afresh.

use std::sync::atomic::Ordering::SeqCst;

use neuron_model::{BlobId, Fault, Result};

use super::Store;
use crate::content::flaws::Flaw;
use crate::index::records::{Batch, STORE};

impl Store {
    pub(crate) fn load_flaws(&self) -> Result<()> {
        for record in self.descending::<Flaw>(STORE, b"") {
            let (key, flaw) = record?;
            if let Ok(hash) = key.try_into() {
                self.note_flaw(BlobId(hash), flaw);
            }
        }
        Ok(())
    }

    fn note_flaw(&self, id: BlobId, flaw: Flaw) {
        self.flaws.known.insert(id, flaw);
        self.flaws.noted.fetch_add(1, SeqCst);
        self.caches.forget(id);
    }

    /// How many flaws have been found. The number never falls.
    pub fn flaws_noted(&self) -> u64 {
        self.flaws.noted.load(SeqCst)
    }

    /// Why `id` does not read back, if that is known. A cache that says that such content is stored must not be
    /// believed.
    pub fn flaw(&self, id: BlobId) -> Option<Flaw> {
        if self.flaws_noted() == 0 {
            return None;
        }
        self.flaws.known.get(&id).map(|flaw| *flaw)
    }

    /// Remembers that `id` does not read back, and returns the fault that says so.
    pub fn mark_damaged(&self, id: BlobId) -> Fault {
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

    /// The released name of [`Self::mark_damaged`].
    #[doc(hidden)]
    pub fn condemn(&self, id: BlobId) -> Fault {
        self.mark_damaged(id)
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

    /// Forgets the flaw of `id`, and returns whether there was one. The caller must then delete the flaw's record along
    /// with indexing the new copy.
    pub(crate) fn clear_flaw(&self, id: BlobId) -> bool {
        self.flaw(id).is_some() && self.flaws.known.remove(&id).is_some()
    }
}
