//! The two encodings of stored values.
//!
//! The *compact* encoding is for what is hashed or numerous. Its layout follows the order of fields and variants, which
//! therefore cannot change. The *named* encoding is MessagePack with field names, which lets a record gain fields that
//! have defaults.

mod compact;
pub mod compression;
use std::borrow::Cow;

use neuron_model::{Fault, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that a compact value may have, so that a damaged length cannot ask for all memory. A directory of ten
/// million entries still fits.
const LIMIT: usize = 1 << 30;

pub fn compact(value: &impl Serialize) -> Vec<u8> {
    compact::encode(value).expect("stored types always encode")
}

pub fn from_compact<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    if bytes.len() > LIMIT {
        return Err(Fault::BadRecord("a value is longer than 1 GiB".into()));
    }
    compact::decode(bytes).map_err(|error| Fault::BadRecord(error.to_string()))
}

/// Decompresses a compact value if it is a zstd frame, and otherwise returns it as it is.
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
