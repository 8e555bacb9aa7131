//! The bytes of one object in a pack.
//!
//! A record is `NSR1`, kind (1 byte), codec (1 byte), raw length and stored length (4 bytes each, little-endian), the
//! hash (32 bytes) and the payload. Packs can therefore be read without the index.

use neuron_model::BlobId;

use crate::encoding::compression::{compress, decompress};

pub const MAGIC: &[u8; 4] = b"NSR1";
pub const HEADER: usize = 46;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The payload is the content.
    Whole = 0,
    /// The payload lists the content's chunks. The id hashes the content, so the list ends in a checksum of its own.
    Chunks = 1,
}

pub fn list_checksum(id: BlobId, list: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&id.0, list).into()
}

pub fn encode(id: BlobId, kind: Kind, raw: &[u8]) -> std::io::Result<Vec<u8>> {
    let packed = compress(raw)?;
    let (codec, stored) = if packed.len() < raw.len() { (1, &packed[..]) } else { (0, raw) };
    let (raw_len, stored_len) = ((raw.len() as u32).to_le_bytes(), (stored.len() as u32).to_le_bytes());
    Ok([&MAGIC[..], &[kind as u8, codec], &raw_len, &stored_len, &id.0, stored].concat())
}

/// The hash that a record's header gives, and the length of the whole record.
pub fn parse_header(header: &[u8]) -> Option<(BlobId, u32)> {
    let stored_len = u32::from_le_bytes(header.get(10..14)?.try_into().ok()?);
    Some((BlobId(header.get(14..HEADER)?.try_into().ok()?), stored_len.checked_add(HEADER as u32)?))
}

/// The kind and payload of a record. `None` unless the record is intact and has the hash `id`.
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
            decompress(stored, raw_len).ok()?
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
