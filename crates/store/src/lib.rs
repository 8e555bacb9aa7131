//! Blobs, trees and the journal: append-only packs, indexed by RocksDB.
//!
//! Invariant: whatever a durable record names is itself durable. [`Store::commit`] syncs pack bytes first, then writes
//! their index entries and the records in one synced RocksDB batch. We assume that `fdatasync` keeps its word and that
//! a batch is atomic. A crash before the batch leaves unindexed bytes at the end of a pack, which nothing reads; a
//! crash after it leaves everything.

mod blobs;
mod chunker;
mod disk;
mod encoding;
mod flaws;
mod format;
mod holes;
mod lost;
mod objects;
mod pack;
mod records;
mod repair;
mod reserve;
mod sweep;
mod synced;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use neuron_model::{At, Fault, Result};
use parking_lot::{Mutex, RecursiveRwLock as RwLock};
use rocksdb::{BlockBasedOptions, Cache, DB, DBCompressionType, LogLevel, Options, WriteOptions};

pub use blobs::{BlobReader, Trust};
pub use disk::{Disk, DiskSeam, DiskStep};
pub use flaws::Flaw;
pub use format::{FORMAT, prepare};
pub use holes::{SparseReader, write_sparsely};
pub use lost::{LostRecord, LostRecords};
pub use pack::Place;
pub use records::{Batch, Key, Record, STORE, Table};
pub use sweep::Sweep;

/// For fuzzing.
#[doc(hidden)]
pub mod parsing {
    pub use crate::encoding::{compact, from_compact, from_named, named};
    pub use crate::objects::{decode, parse_header};
}

const BLOCK_CACHE: usize = 8 << 20;

pub struct Store {
    home: PathBuf,
    disk: Disk,
    db: DB,
    synced: synced::SyncedMark,
    packs: pack::Packs,
    objects: objects::Objects,
    caches: blobs::Caches,
    blocks: Cache,
    /// Commits take turns, so that none returns before the bytes that another one picked up are indexed.
    committing: Mutex<()>,
    sweeping: RwLock<()>,
    flaws: flaws::Flaws,
    broken: AtomicBool,
}

impl Store {
    /// Opens the store at `home`, making it if there is none. Only one process can have it open.
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_on(home, Disk::default())
    }

    /// As [`Self::open`], with every later change to the store's files made through `disk`.
    pub fn open_on(home: &Path, disk: Disk) -> Result<Self> {
        prepare(home)?;
        reserve::adjust(home);
        let (packs, index) = (pack::Packs::open(home.join("packs"), disk.clone())?, home.join("index"));
        // A new, empty index would pass for a store with no history, and the next collection would make it one.
        if !index.join("CURRENT").exists() && !packs.numbers()?.is_empty() {
            return Err(Fault::BadRecord(format!("{} is missing", index.join("CURRENT").display())));
        }
        let blocks = Cache::new_lru_cache(BLOCK_CACHE);
        let options = index_options(&blocks)?;
        // Opening for writing replaces the log, with whatever in it could not be read.
        if !lost::logs(&index).is_empty()
            && let Some(lost) = lost::find(home, &options)?
        {
            return Err(lost::refusal(&lost));
        }
        let db = DB::open(&options, index).map_err(index_fault)?;
        if synced::read(home).is_some_and(|sequence| db.latest_sequence_number() < sequence) {
            return Err(lost::refusal(&Vec::new()));
        }
        let store = Self {
            home: home.to_owned(),
            disk,
            db,
            synced: synced::SyncedMark::open(home),
            blocks,
            packs,
            objects: objects::Objects::default(),
            caches: blobs::Caches::new(),
            committing: Mutex::new(()),
            sweeping: RwLock::new(()),
            flaws: flaws::Flaws::default(),
            broken: AtomicBool::new(false),
        };
        format::upgrade(home)?;
        store.load_flaws()?;
        Ok(store)
    }

    /// For a store that does not open: keeps what RocksDB can still read of its files, which may be nothing. The
    /// index can then be rebuilt with [`Self::reindex`]. Lost records cannot, but see [`Self::lost_records`].
    pub fn salvage(home: &Path) -> Result<()> {
        prepare(home)?;
        let (options, index) = (index_options(&Cache::new_lru_cache(BLOCK_CACHE))?, home.join("index"));
        let is_empty = std::fs::read_dir(&index).map_or(true, |mut entries| entries.next().is_none());
        if is_empty {
            DB::open(&options, index).map_err(index_fault)?;
        } else if let Ok(Some(lost)) = lost::find(home, &options) {
            lost::set_aside(home, lost)?;
            DB::open(&options, index).map_err(index_fault)?;
        } else {
            DB::repair(&options, index).map_err(index_fault)?;
        }
        synced::forget(home).at("write to", home)
    }

    /// Gives up the reserve if the disk is full, and takes it again if there is room.
    pub fn adjust_reserve(&self) {
        reserve::adjust(&self.home);
    }

    /// Empties the caches in memory.
    pub fn drop_caches(&self) {
        self.caches.clear();
        self.objects.unindexed.shrink_to_fit();
        [0, BLOCK_CACHE].into_iter().for_each(|size| self.blocks.clone().set_capacity(size));
    }

    /// The room that packs take on the disk.
    pub fn pack_bytes(&self) -> Result<u64> {
        Ok(self.packs.numbers()?.into_iter().filter_map(|number| self.packs.room(number).ok()).sum())
    }

    /// Has RocksDB drop what was deleted or overwritten, if there is room for it to do so.
    fn compact(&self) {
        self.adjust_reserve();
        let size = self.db.property_int_value("rocksdb.total-sst-files-size").ok().flatten().unwrap_or(0);
        if rustix::fs::statvfs(&self.home)
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > 2 * size + 2 * reserve::HEADROOM)
        {
            self.db.compact_range::<&[u8], &[u8]>(None, None);
        }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whoever keeps files of their own in the store's directory changes them through this.
    pub fn disk(&self) -> &Disk {
        &self.disk
    }

    /// Makes `batch`, and all content put so far, durable.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        self.write(batch, true)
    }

    /// As [`Self::commit`], but a power cut before the next commit may lose the batch, as a whole.
    pub fn commit_lazily(&self, batch: Batch) -> Result<()> {
        self.write(batch, false)
    }

    /// After a failed sync nobody knows what reached the disk, so the store takes no more writes until it is reopened.
    pub fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    /// Lets the process exit with nothing under way in the background, and no log to replay.
    pub fn quiesce(&self) {
        // What cannot be flushed is still in the log.
        let _ = self.db.flush();
        self.db.cancel_all_background_work(true);
    }

    fn write(&self, mut batch: Batch, sync: bool) -> Result<()> {
        let _turn = self.committing.lock();
        if self.is_broken() {
            return Err(Fault::Index("an earlier write failed; try again".into()));
        }
        let indexed = self.objects.index_into(&mut batch);
        let mut options = WriteOptions::default();
        options.set_sync(sync);
        let write_index = || {
            // Counted beforehand, because `condemn` may write to the index at any moment, and does not sync.
            let sequence = self.db.latest_sequence_number() + batch.len() as u64;
            self.db.write_opt(batch.into_inner(), &options).map_err(index_fault)?;
            Ok(sequence)
        };
        let written = self
            .packs
            .sync()
            .and_then(|()| self.disk.run(|| DiskStep::WriteIndex { sync }, write_index).at("write to", &self.home));
        let sequence = written.inspect_err(|_| self.broken.store(true, Ordering::Relaxed))?;
        self.objects.mark_indexed(indexed);
        if sync {
            self.synced.record(sequence);
        }
        Ok(())
    }
}

fn index_options(cache: &Cache) -> Result<Options> {
    let mut blocks = BlockBasedOptions::default();
    blocks.set_bloom_filter(10.0, false);
    blocks.set_block_cache(cache);
    let mut options = Options::default();
    options.create_if_missing(true);
    options.set_block_based_table_factory(&blocks);
    // A RocksDB that has codecs would use one by default, and the bundled build could not read the result.
    options.set_compression_type(DBCompressionType::None);
    // What the log holds must fit the reserve when it is replayed on a full disk.
    options.set_write_buffer_size(2 << 20);
    options.set_log_level(LogLevel::Warn);
    options.set_keep_log_file_num(1);
    options.set_stats_dump_period_sec(0);
    options.set_max_file_opening_threads(1);
    // Preallocation would take the last free bytes of a nearly full disk.
    options.get_options_from_string("allow_fallocate=false").map_err(index_fault)
}

fn index_fault(error: rocksdb::Error) -> Fault {
    match error.kind() {
        rocksdb::ErrorKind::Corruption => Fault::BadRecord(error.into_string()),
        _ => Fault::Index(error.into_string()),
    }
}
