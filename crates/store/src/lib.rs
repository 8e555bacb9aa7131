//! Blobs, trees and the journal: append-only packs, indexed by RocksDB.
//!
//! Invariant: whatever a durable record names is itself durable. [`Store::commit`] syncs pack bytes first, then writes
//! their index entries and the records in one synced RocksDB batch. We assume that `fdatasync` keeps its word and that
//! a batch is atomic. A crash before the batch leaves unindexed bytes at the end of a pack, which nothing reads; a
//! crash after it leaves everything.

mod content;
mod encoding;
mod files;
mod index;
mod store;

pub use content::flaws::Flaw;
pub use files::disk::{Disk, DiskSeam, DiskStep};
pub use files::format::{FORMAT, prepare};
pub use files::pack::Place;
pub use files::sparse::{SparseReader, write_sparsely};
pub use index::lost::{LostRecord, LostRecords};
pub use index::records::{Batch, Key, Record, STORE, Table};
pub use store::blobs::BlobReader;
pub use store::sweep::{DeadBytes, Sweep};
pub use store::{Store, Trust};

/// The parsers of stored bytes, for fuzzing.
#[doc(hidden)]
pub mod parsing {
    pub use crate::content::object::{decode, parse_header};
    pub use crate::encoding::{compact, from_compact, from_named, named};
}
