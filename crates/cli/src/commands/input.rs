//! Reads text that will be sent in a request.

use std::io::{self, Read};
use std::path::Path;

use neuron_model::Bytes;
use neuron_model::api::{ApiError, ErrorCode};

use crate::Answer;

/// The most that still fits in a request once it is in base64.
const LARGEST_INPUT: u64 = 11 << 20;

/// Reads all of `source`, which is the result of opening the file `name`.
pub fn read_input(source: io::Result<impl Read>, name: &Path) -> Answer<Vec<u8>> {
    let name = Bytes::from(name);
    let mut bytes = Vec::new();
    match source.and_then(|source| source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(ApiError::new(ErrorCode::Usage, format!("cannot read {name}: {error}"))),
        Ok(len) if len as u64 > LARGEST_INPUT => {
            Err(ApiError::new(ErrorCode::Usage, format!("{name} is larger than 11 MiB")))
        }
        Ok(_) => Ok(bytes),
    }
}
