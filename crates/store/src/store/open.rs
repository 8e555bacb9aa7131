//! Opens a store, or salvages one that does not open.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use neuron_model::{At, Fault, Result};
use parking_lot::{Mutex, RecursiveRwLock};
use rocksdb::{Cache, DB};

use super::{BLOCK_CACHE, Store};
use crate::content::caches::Caches;
use crate::content::flaws::Flaws;
use crate::content::pending::PendingObjects;
use crate::files::disk::Disk;
use crate::files::format::{self, prepare};
use crate::files::pack::Packs;
use crate::files::reserve;
use crate::index::database::{index_fault, index_options};
use crate::index::lost::{self, LostRecords};
use crate::index::synced;

impl Store {
    /// Opens the store at `home`, making it if there is none. Only one process can have it open.
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_on(home, Disk::default())
    }

    /// As [`Self::open`], with every later change to the store's files made through `disk`.
    pub fn open_on(home: &Path, disk: Disk) -> Result<Self> {
        prepare(home)?;
        reserve::adjust(home);
        let (packs, index) = (Packs::open(home.join("packs"), disk.clone())?, home.join("index"));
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
            pending: PendingObjects::default(),
            caches: Caches::new(),
            committing: Mutex::new(()),
            sweeping: RecursiveRwLock::new(()),
            sweeps_begun: Default::default(),
            flaws: Flaws::default(),
            broken: AtomicBool::new(false),
        };
        format::upgrade(home)?;
        store.load_flaws()?;
        Ok(store)
    }

    /// Keeps what RocksDB can still read of a store that does not open, which may be nothing. The index of objects can
    /// then be rebuilt with [`Self::reindex`]. Lost records cannot, but see [`Self::lost_records`].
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

    /// The records that [`Self::salvage`] set aside. While there are any, a sweep would remove the content that they
    /// name.
    pub fn lost_records(&self) -> Result<Option<LostRecords>> {
        lost::read_set_aside(&self.home)
    }

    /// Removes the records that were set aside. Call this once other records keep their content.
    pub fn forget_lost_records(&self) -> Result<()> {
        lost::remove_set_aside(&self.home)
    }
}
