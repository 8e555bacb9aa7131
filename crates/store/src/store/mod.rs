//! The open store, and its commit. Each submodule adds the methods of one subject.

pub mod blobs;
mod flaws;
mod objects;
mod open;
mod records;
mod repair;
pub mod sweep;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use neuron_model::{At, Fault, Result};
use parking_lot::{Mutex, RecursiveRwLock};
use rocksdb::{Cache, DB, WriteOptions};

use crate::content::caches::Caches;
use crate::content::flaws::Flaws;
use crate::content::pending::PendingObjects;
use crate::files::disk::{Disk, DiskStep};
use crate::files::pack::Packs;
use crate::files::reserve;
use crate::index::database::index_fault;
use crate::index::records::Batch;
use crate::index::synced;

const BLOCK_CACHE: usize = 8 << 20;

/// What it takes to believe that content is already stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// An entry in the index is enough.
    Index,
    /// The stored copy is read back, and stored afresh if it is damaged. This is for content about to leave the
    /// project.
    Nothing,
}

/// When a commit reaches the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Durability {
    BeforeReturning,
    WithNextSync,
}

/// One store's packs and index. Any number of threads may share it.
pub struct Store {
    home: PathBuf,
    disk: Disk,
    db: DB,
    synced: synced::SyncedMark,
    packs: Packs,
    pending: PendingObjects,
    caches: Caches,
    blocks: Cache,
    /// Only one commit runs at a time, so that none returns before the bytes that another one picked up are indexed.
    committing: Mutex<()>,
    sweeping: RecursiveRwLock<()>,
    sweeps_begun: AtomicU64,
    flaws: Flaws,
    broken: AtomicBool,
}

impl Store {
    /// Gives up the reserve if the disk is full, and takes it again if there is room.
    pub fn adjust_reserve(&self) {
        reserve::adjust(&self.home);
    }

    /// Empties the caches in memory.
    pub fn drop_caches(&self) {
        self.caches.clear();
        self.pending.unindexed.shrink_to_fit();
        // RocksDB's cache is emptied by shrinking it.
        let mut blocks = self.blocks.clone();
        blocks.set_capacity(0);
        blocks.set_capacity(BLOCK_CACHE);
    }

    /// The disk space that the packs take.
    pub fn pack_bytes(&self) -> Result<u64> {
        Ok(self.packs.numbers()?.into_iter().filter_map(|number| self.packs.disk_usage(number).ok()).sum())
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

    /// The disk through which other crates change their own files in the store's directory.
    pub fn disk(&self) -> &Disk {
        &self.disk
    }

    /// Makes `batch`, and all content put so far, durable.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        self.write(batch, Durability::BeforeReturning)
    }

    /// As [`Self::commit`], but a power cut before the next commit may lose the batch, as a whole.
    pub fn commit_lazily(&self, batch: Batch) -> Result<()> {
        self.write(batch, Durability::WithNextSync)
    }

    /// Whether a write has failed. Nobody then knows what reached the disk, so the store takes no more writes until it
    /// is reopened.
    pub fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    /// Lets the process exit with nothing under way in the background, and no log to replay.
    pub fn quiesce(&self) {
        // What cannot be flushed is still in the log.
        let _ = self.db.flush();
        self.db.cancel_all_background_work(true);
    }

    fn write(&self, mut batch: Batch, durability: Durability) -> Result<()> {
        let sync = durability == Durability::BeforeReturning;
        let _one_at_a_time = self.committing.lock();
        if self.is_broken() {
            return Err(Fault::Index("an earlier write failed; try again".into()));
        }
        let indexed = self.pending.index_into(&mut batch);
        let mut options = WriteOptions::default();
        options.set_sync(sync);
        let write_index = || {
            // Counted beforehand, because `mark_damaged` may write to the index at any moment, and does not sync.
            let sequence = self.db.latest_sequence_number() + batch.len() as u64;
            self.db.write_opt(batch.into_inner(), &options).map_err(index_fault)?;
            Ok(sequence)
        };
        let written = self
            .packs
            .sync()
            .and_then(|()| self.disk.run(|| DiskStep::WriteIndex { sync }, write_index).at("write to", &self.home));
        let sequence = written.inspect_err(|_| self.broken.store(true, Ordering::Relaxed))?;
        self.pending.mark_indexed(indexed);
        if sync {
            self.synced.record(sequence);
        }
        Ok(())
    }
}
