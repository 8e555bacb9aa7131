//! Random tokens.

use std::io;

use neuron_model::BlobId;
use rustix::rand::{GetRandomFlags, getrandom};

/// 32 random bytes, in hexadecimal.
pub fn generate() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom(&mut bytes, GetRandomFlags::empty())?;
    Ok(BlobId(bytes).to_string())
}

/// Compares hashes of the two, so that the time taken reveals nothing about the secret.
pub fn matches(given: &str, secret: &str) -> bool {
    BlobId::of(given.as_bytes()) == BlobId::of(secret.as_bytes())
}
