//! Writes and reads single objects.

use neuron_model::{At, BlobId, Fault, Result};
use rocksdb::{IteratorMode, PrefixRange, ReadOptions};

use super::{Store, Trust};
use crate::content::flaws::Flaw;
use crate::content::object::{Kind, decode, encode, list_checksum};
use crate::content::pending::{Unindexed, index_key};
use crate::encoding;
use crate::files::pack::Place;
use crate::index::database::index_fault;
use crate::index::records::{Batch, Table};

/// Bounds the memory that index entries take while a long snapshot has not committed.
const MOST_UNINDEXED: usize = 1 << 15;

impl Store {
    pub(crate) fn place(&self, id: BlobId) -> Result<Option<Place>> {
        if let Some(object) = self.pending.unindexed.get(&id) {
            return Ok(Some(object.place));
        }
        self.db.get_pinned(index_key(id)).map_err(index_fault)?.map(|bytes| encoding::from_compact(&bytes)).transpose()
    }

    pub(crate) fn index_entries(&self) -> impl Iterator<Item = Result<(BlobId, Place)>> {
        let mut options = ReadOptions::default();
        options.set_iterate_range(PrefixRange([Table::Index as u8]));
        options.fill_cache(false);
        self.db.iterator_opt(IteratorMode::Start, options).map(|item| {
            let (key, value) = item.map_err(index_fault)?;
            let hash = key[1..].try_into().map_err(|_| Fault::BadRecord("an index key is no hash".into()))?;
            Ok((BlobId(hash), encoding::from_compact(&value)?))
        })
    }

    /// Keeps a blob from a sweep that is under way, as storing it again would.
    pub fn spare(&self, id: BlobId) {
        if let Some(spared) = &*self.pending.spared.read() {
            spared.insert(id);
        }
    }

    pub(crate) fn put_object(&self, id: BlobId, kind: Kind, payload: &[u8], trust: Trust) -> Result<()> {
        let spared = self.pending.spared.read();
        if let Some(spared) = &*spared {
            spared.insert(id);
        }
        let only_writer = self.pending.writers[usize::from(id.0[0] % 32)][usize::from(id.0[1] % 32)].lock();
        if self.flaw(id).is_none() && self.place(id)?.is_some() {
            if trust == Trust::Index {
                return Ok(());
            }
            // The same content may have been cut differently before, and only this cut was checked just now.
            match self.get_object(id) {
                Ok((stored_kind, stored)) if stored_kind == Kind::Whole || stored == payload => return Ok(()),
                Ok(_) | Err(Fault::Damaged(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        let record = match kind {
            Kind::Whole => encode(id, kind, payload),
            Kind::Chunks => encode(id, kind, &[payload, &list_checksum(id, payload)].concat()),
        };
        let place =
            Place { is_list: kind == Kind::Chunks, ..self.packs.append(&record.at("compress for", &self.home)?)? };
        self.pending.unindexed.insert(id, Unindexed { place, replaces_flawed: self.clear_flaw(id) });
        self.caches.forget(id);
        drop((only_writer, spared));
        // Counting the entries takes every shard's lock, so only one object in 256 does it.
        if id.0[0] == 0 && self.pending.unindexed.len() > MOST_UNINDEXED {
            self.commit_lazily(Batch::default())?;
        }
        Ok(())
    }

    pub(crate) fn get_object(&self, id: BlobId) -> Result<(Kind, Vec<u8>)> {
        let mut tried = None;
        loop {
            match (self.flaw(id), self.place(id)?) {
                (Some(Flaw::Purged), _) => return Err(Fault::Purged(id)),
                // The object may have been collected, so no flaw is recorded.
                (_, None) => return Err(Fault::Damaged(id)),
                // A second failure at the same place is damage. If the place is another, a sweep has moved the object.
                (_, place) if place == tried => return Err(self.mark_damaged(id)),
                (_, Some(place)) => match self.packs.read(place)?.and_then(|record| decode(id, record)) {
                    Some(object) => return Ok(object),
                    None => tried = Some(place),
                },
            }
        }
    }
}
