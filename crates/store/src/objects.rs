//! Objects: the records in packs, and the index from hash to place.
//!
//! A record is `NSR1`, kind (1 byte), codec (1 byte), raw length and stored length (4 bytes each, little-endian), the
//! hash (32 bytes) and the payload. Packs can therefore be read without the index.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use dashmap::{DashMap, DashSet};
use neuron_model::{At, BlobId, Fault, Result};
use zstd::bulk::{Compressor, Decompressor};

use crate::pack::Place;
use crate::{Batch, Store, Table, Trust, codec, index_fault};

const MAGIC: &[u8; 4] = b"NSR1";
const HEADER: usize = 46;
/// Level 1 keeps pace with reading; higher levels cost more time than they save space.
const LEVEL: i32 = 1;
/// Bounds the memory that index entries take while a long snapshot has not committed.
const MOST_UNINDEXED: usize = 1 << 15;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(LEVEL).expect("a valid level"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The payload is the content.
    Whole = 0,
    /// The payload lists the content's chunks. The id hashes the content, so the list ends in a checksum of its own.
    Chunks = 1,
}

#[derive(Default)]
pub struct Objects {
    /// In a pack, and not yet known to be durable.
    unindexed: DashMap<BlobId, Place>,
    /// Failed their check. The next writer of the same content stores it afresh.
    damaged: DashSet<BlobId>,
    damage_found: AtomicU64,
}

impl Objects {
    pub fn index_into(&self, batch: &mut Batch) -> Vec<(BlobId, Place)> {
        let entries: Vec<_> = self.unindexed.iter().map(|entry| (*entry.key(), *entry.value())).collect();
        for (id, place) in &entries {
            batch.put_raw(&index_key(*id), &codec::compact(place));
        }
        entries
    }

    pub fn mark_indexed(&self, entries: Vec<(BlobId, Place)>) {
        for (id, place) in entries {
            self.unindexed.remove_if(&id, |_, current| *current == place);
        }
    }
}

fn index_key(id: BlobId) -> [u8; 33] {
    let mut key = [Table::Index as u8; 33];
    key[1..].copy_from_slice(&id.0);
    key
}

fn list_checksum(id: BlobId, list: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&id.0, list).into()
}

impl Store {
    fn place(&self, id: BlobId) -> Result<Option<Place>> {
        if let Some(place) = self.objects.unindexed.get(&id) {
            return Ok(Some(*place));
        }
        self.db.get_pinned(index_key(id)).map_err(index_fault)?.map(|bytes| codec::from_compact(&bytes)).transpose()
    }

    /// Counts the damaged objects that reads have come upon. When it grows, caches of what is stored are suspect.
    pub fn damage_found(&self) -> u64 {
        self.objects.damage_found.load(Ordering::Relaxed)
    }

    pub(crate) fn put_object(&self, id: BlobId, kind: Kind, payload: &[u8], trust: Trust) -> Result<()> {
        if !self.objects.damaged.contains(&id) && self.place(id)?.is_some() {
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
        self.objects.unindexed.insert(id, self.packs.append(&record.at("compress for", &self.home)?)?);
        self.objects.damaged.remove(&id);
        self.caches.forget(id);
        if id.0[0] == 0 && self.objects.unindexed.len() > MOST_UNINDEXED {
            self.commit_lazily(Batch::default())?;
        }
        Ok(())
    }

    pub(crate) fn get_object(&self, id: BlobId) -> Result<(Kind, Vec<u8>)> {
        let record = self.place(id)?.map(|place| self.packs.read(place)).transpose()?.flatten();
        record.and_then(|record| decode(id, record)).ok_or_else(|| {
            self.objects.damage_found.fetch_add(self.objects.damaged.insert(id).into(), Ordering::Relaxed);
            Fault::Damaged(id)
        })
    }
}

fn encode(id: BlobId, kind: Kind, raw: &[u8]) -> std::io::Result<Vec<u8>> {
    let packed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(raw))?;
    let (codec, stored) = if packed.len() < raw.len() { (1, &packed[..]) } else { (0, raw) };
    let (raw_len, stored_len) = ((raw.len() as u32).to_le_bytes(), (stored.len() as u32).to_le_bytes());
    Ok([&MAGIC[..], &[kind as u8, codec], &raw_len, &stored_len, &id.0, stored].concat())
}

/// `None` unless the record is intact and is `id`.
fn decode(id: BlobId, mut record: Vec<u8>) -> Option<(Kind, Vec<u8>)> {
    let (header, stored) = record.split_first_chunk::<HEADER>()?;
    let (kind, codec) = (header[4], header[5]);
    let raw_len = u32::from_le_bytes(header[6..10].try_into().ok()?) as usize;
    let mut raw = match codec {
        0 => {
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
