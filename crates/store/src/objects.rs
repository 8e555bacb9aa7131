//! Objects: the records in packs, and the index from hash to place.
//!
//! A record is `NSR1`, kind (1 byte), codec (1 byte), raw length and stored length (4 bytes each, little-endian), the
//! hash (32 bytes) and the payload. Packs can therefore be read without the index.

use std::cell::RefCell;

use dashmap::{DashMap, DashSet};
use neuron_model::{At, BlobId, Fault, Result};
use parking_lot::{Mutex, RwLock};
use rocksdb::{IteratorMode, PrefixRange, ReadOptions};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, Strategy};

use crate::pack::Place;
use crate::{Batch, Flaw, STORE, Store, Table, Trust, encoding, index_fault};

pub const MAGIC: &[u8; 4] = b"NSR1";
pub const HEADER: usize = 46;
/// The last level with zstd's fastest search; higher ones cost more time than they save space.
const LEVEL: i32 = 2;
/// Bounds the memory that index entries take while a long snapshot has not committed.
const MOST_UNINDEXED: usize = 1 << 15;

fn compressor() -> std::io::Result<Compressor<'static>> {
    let mut compressor = Compressor::new(LEVEL)?;
    // A table that stays in the processor's cache. At some sizes the level alone would pick a slower search.
    compressor.set_parameter(CParameter::HashLog(14))?;
    compressor.set_parameter(CParameter::Strategy(Strategy::ZSTD_fast)).map(|()| compressor)
}

pub fn compress(raw: &[u8]) -> std::io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(raw))
}

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor().expect("valid parameters"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The payload is the content.
    Whole = 0,
    /// The payload lists the content's chunks. The id hashes the content, so the list ends in a checksum of its own.
    Chunks = 1,
}

/// A record that is in a pack, and not yet known to be durable.
#[derive(Clone, Copy, PartialEq)]
pub struct Fresh {
    pub place: Place,
    /// It replaces a copy with a flaw.
    pub mends: bool,
}

#[derive(Default)]
pub struct Objects {
    pub unindexed: DashMap<BlobId, Fresh>,
    /// During a sweep, what writers have asked for. Writers share the lock.
    pub spared: RwLock<Option<DashSet<BlobId>>>,
    /// Picked by a hash's first two bytes, so that writers of the same content take turns and only the first appends it.
    writers: [[Mutex<()>; 32]; 32],
}

impl Objects {
    pub fn has_unindexed(&self) -> bool {
        !self.unindexed.is_empty()
    }

    pub fn index_into(&self, batch: &mut Batch) -> Vec<(BlobId, Fresh)> {
        let entries: Vec<_> = self.unindexed.iter().map(|entry| (*entry.key(), *entry.value())).collect();
        for (id, fresh) in &entries {
            batch.put_raw(&index_key(*id), &encoding::compact(&fresh.place));
            if fresh.mends {
                batch.delete::<Flaw>(STORE, &id.0);
            }
        }
        entries
    }

    pub fn mark_indexed(&self, entries: Vec<(BlobId, Fresh)>) {
        for (id, fresh) in entries {
            self.unindexed.remove_if(&id, |_, current| *current == fresh);
        }
    }
}

pub fn index_key(id: BlobId) -> [u8; 33] {
    let mut key = [Table::Index as u8; 33];
    key[1..].copy_from_slice(&id.0);
    key
}

fn list_checksum(id: BlobId, list: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&id.0, list).into()
}

impl Store {
    pub(crate) fn place(&self, id: BlobId) -> Result<Option<Place>> {
        if let Some(fresh) = self.objects.unindexed.get(&id) {
            return Ok(Some(fresh.place));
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
        self.objects.spared.read().iter().for_each(|spared| _ = spared.insert(id));
    }

    pub(crate) fn put_object(&self, id: BlobId, kind: Kind, payload: &[u8], trust: Trust) -> Result<()> {
        let spared = self.objects.spared.read();
        spared.iter().for_each(|spared| _ = spared.insert(id));
        let alone = self.objects.writers[usize::from(id.0[0] % 32)][usize::from(id.0[1] % 32)].lock();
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
        self.objects.unindexed.insert(id, Fresh { place, mends: self.mend(id) });
        self.caches.forget(id);
        drop((alone, spared));
        if id.0[0] == 0 && self.objects.unindexed.len() > MOST_UNINDEXED {
            self.commit_lazily(Batch::default())?;
        }
        Ok(())
    }

    pub(crate) fn get_object(&self, id: BlobId) -> Result<(Kind, Vec<u8>)> {
        let mut tried = None;
        loop {
            match (self.flaw(id), self.place(id)?) {
                (Some(Flaw::Purged), _) => return Err(Fault::Purged(id)),
                // It may have been collected, which is no damage.
                (_, None) => return Err(Fault::Damaged(id)),
                // Otherwise a sweep has moved it meanwhile.
                (_, place) if place == tried => return Err(self.condemn(id)),
                (_, Some(place)) => match self.packs.read(place)?.and_then(|record| decode(id, record)) {
                    Some(object) => return Ok(object),
                    None => tried = Some(place),
                },
            }
        }
    }
}

fn encode(id: BlobId, kind: Kind, raw: &[u8]) -> std::io::Result<Vec<u8>> {
    let packed = compress(raw)?;
    let (codec, stored) = if packed.len() < raw.len() { (1, &packed[..]) } else { (0, raw) };
    let (raw_len, stored_len) = ((raw.len() as u32).to_le_bytes(), (stored.len() as u32).to_le_bytes());
    Ok([&MAGIC[..], &[kind as u8, codec], &raw_len, &stored_len, &id.0, stored].concat())
}

/// The hash and the whole record's length.
pub fn parse_header(header: &[u8]) -> Option<(BlobId, u32)> {
    let stored_len = u32::from_le_bytes(header.get(10..14)?.try_into().ok()?);
    Some((BlobId(header.get(14..HEADER)?.try_into().ok()?), stored_len.checked_add(HEADER as u32)?))
}

/// `None` unless the record is intact and is `id`.
pub fn decode(id: BlobId, mut record: Vec<u8>) -> Option<(Kind, Vec<u8>)> {
    let (header, stored) = record.split_first_chunk::<HEADER>()?;
    let (kind, codec) = (header[4], header[5]);
    // A sound payload under a damaged header reads well, and would be lost with the index.
    if !header.starts_with(MAGIC) || parse_header(header)? != (id, record.len() as u32) {
        return None;
    }
    let raw_len = u32::from_le_bytes(header[6..10].try_into().ok()?) as usize;
    let mut raw = match codec {
        0 if raw_len == stored.len() => {
            record.drain(..HEADER);
            record
        }
        // Two lengths must agree before that much memory is asked for.
        1 if zstd::zstd_safe::get_frame_content_size(stored).ok()? == Some(raw_len as u64) => {
            DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(stored, raw_len)).ok()?
        }
        _ => return None,
    };
    match kind {
        0 => (BlobId::of(&raw) == id).then_some((Kind::Whole, raw)),
        1 => {
            let checksum = raw.split_off(raw.len().checked_sub(32)?);
            (checksum == list_checksum(id, &raw)).then_some((Kind::Chunks, raw))
        }
        _ => None,
    }
}
