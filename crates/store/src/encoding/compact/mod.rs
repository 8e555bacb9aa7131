//! The compact encoding. A tree is named by the hash of these bytes, so not one of them may ever change.
//!
//! | Value | Bytes |
//! |---|---|
//! | `bool`, `u8`, `i8` | One byte. |
//! | Other unsigned integers | One byte if below 251. Otherwise 251, 252, 253 or 254, and then 2, 4, 8 or 16 bytes. |
//! | Other signed integers | As the unsigned integer `2n` if `n` is not negative, and `-2n - 1` if it is. |
//! | Floats | 4 or 8 bytes. |
//! | `char` | Its UTF-8. |
//! | Strings, bytes, sequences, maps | The number of elements, and then the elements. |
//! | `Option` | 0, or 1 and then the value. |
//! | Tuples, arrays, structs | The fields in order, with no names and no count. |
//! | Enums | The variant's index, and then its fields. |
//!
//! Numbers of several bytes are little-endian. This is also what version 2 of the `bincode` crate writes in its
//! standard configuration, which made the first stores.

mod decoder;
mod encoder;
mod wire;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::decoder::Decoder;
use self::encoder::Encoder;
use self::wire::Error;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut encoder = Encoder::default();
    value.serialize(&mut encoder)?;
    Ok(encoder.bytes)
}

/// Fails unless `bytes` are exactly one value.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let mut decoder = Decoder { unread: bytes };
    let value = T::deserialize(&mut decoder)?;
    if decoder.unread.is_empty() { Ok(value) } else { Err(Error::new("bytes are left over")) }
}
