//! Remembers, outside RocksDB, how far its log is known to be durable.
//!
//! RocksDB replays its log up to the first record that it cannot read, and drops the rest without a word. That is right
//! for a tail that a crash tore, and wrong for damage. The two differ in whether a synced batch is among what is dropped.
//!
//! The file is written after each synced batch, and is not synced itself. It may lag behind the log, but is never ahead.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

const NAME: &str = "synced";

/// RocksDB's sequence number, and then its complement, so that damage to this file is not taken for a number.
fn encode(sequence: u64) -> Vec<u8> {
    [sequence.to_le_bytes(), (!sequence).to_le_bytes()].concat()
}

/// The sequence number of the last synced batch. `None` in a store that no such batch has been recorded for.
pub fn read(home: &Path) -> Option<u64> {
    let bytes = fs::read(home.join(NAME)).ok()?;
    let sequence = u64::from_le_bytes(*bytes.first_chunk()?);
    (bytes == encode(sequence)).then_some(sequence)
}

/// Removes the mark, after the index has been cut short on purpose.
pub fn forget(home: &Path) -> io::Result<()> {
    match fs::remove_file(home.join(NAME)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| File::open(home)?.sync_all()),
    }
}

/// The open file of the mark. It is `None` if the file could not be made, as on a full disk, where the store must still
/// open.
pub struct SyncedMark(Option<File>);

impl SyncedMark {
    pub fn open(home: &Path) -> Self {
        Self(File::options().write(true).create(true).truncate(false).open(home.join(NAME)).ok())
    }

    pub fn record(&self, sequence: u64) {
        if let Some(file) = &self.0 {
            // A mark that lags is still true.
            let _ = file.write_all_at(&encode(sequence), 0);
        }
    }
}
