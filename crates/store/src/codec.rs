//! The two encodings of stored values.
//!
//! `compact` (bincode) is for what is hashed or numerous; its layout follows the order of fields and variants, which
//! therefore cannot change. `named` (MessagePack with field names) lets a record gain fields that have defaults.

use std::borrow::Cow;

use neuron_model::{Fault, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Keeps a damaged length from asking for all memory. A directory of ten million entries still fits.
const LIMIT: usize = 1 << 30;

pub fn compact(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("stored types always encode")
}

pub fn from_compact<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bincode::serde::borrow_decode_from_slice(bytes, bincode::config::standard().with_limit::<LIMIT>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok(_) => Err(Fault::BadRecord("bytes are left over".into())),
        Err(error) => Err(Fault::BadRecord(error.to_string())),
    }
}

pub fn expand(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let Ok(Some(len)) = zstd::zstd_safe::get_frame_content_size(bytes) else { return Ok(bytes.into()) };
    let raw = zstd::bulk::decompress(bytes, LIMIT.min(len as usize));
    raw.map(Cow::from).map_err(|error| Fault::BadRecord(error.to_string()))
}

pub fn named(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("stored types always encode")
}

pub fn from_named<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| Fault::BadRecord(error.to_string()))
}
