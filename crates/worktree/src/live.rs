//! Single paths of the project as they are this instant. No cache is believed: safety checks rest on these reads.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use neuron_model::{At, Bytes, Cancellation, Found, Leaf, ProjectFiles, RelPath, Result};
use neuron_store_db::{Store, Trust};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{AtFlags, statat};
use rustix::io::Errno;

use crate::files::read::ReadMode;
use crate::files::root::{Root, list_dir, open_dir};
use crate::files::spelling::Spellings;
use crate::saves::PossibleSave;
use crate::scan::limits::Limits;

/// The project's files while one plan is made. Each path is read once, and its content is stored.
pub struct Live<'a> {
    root: &'a Root,
    store: &'a Store,
    spellings: Spellings<'a>,
    /// The size of the largest file that can be stored. A longer one counts as unreadable.
    largest: u64,
    cancellation: Cancellation,
    bytes_read: AtomicU64,
    seen: Mutex<HashMap<RelPath, Found>>,
}

impl<'a> Live<'a> {
    pub fn new(root: &'a Root, store: &'a Store) -> Self {
        Self {
            root,
            store,
            spellings: Spellings::new(root),
            largest: u64::MAX,
            cancellation: Cancellation::default(),
            bytes_read: AtomicU64::new(0),
            seen: Mutex::default(),
        }
    }

    /// As [`Self::new`], for a project whose snapshots have these limits.
    pub fn with_limits(root: &'a Root, store: &'a Store, limits: Limits) -> Self {
        // A limit that was lowered must not keep a file from being undone that was stored before.
        Self { largest: limits.new_bytes.max(Limits::default().new_bytes), ..Self::new(root, store) }
    }

    /// Makes reads fail after `cancellation`, once they add up to more than [`Cancellation::QUICK_BYTES`].
    pub fn cancelled_by(self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self }
    }

    fn read(&self, path: &RelPath, spellings: &Spellings<'_>) -> Result<Found> {
        if !self.root.leaves_out(path) && !spellings.is_exact(path)? {
            return Ok(Found::Absent);
        }
        let size = self.root.stamp(path).map_or(0, |stamp| stamp.size);
        if size > self.largest {
            return Ok(Found::Opaque);
        }
        let into_store = ReadMode::Into(self.store, Trust::Index);
        if self.bytes_read.fetch_add(size, Relaxed).saturating_add(size) <= Cancellation::QUICK_BYTES {
            self.root.look(path, into_store)
        } else {
            self.root.look(path, ReadMode::Cancellable(&into_store, &self.cancellation))
        }
    }

    /// Reads paths that will be asked for, in parallel.
    pub fn prefetch<'p>(&self, paths: impl Iterator<Item = &'p RelPath>) -> Result<()> {
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        paths.dedup();
        paths.par_iter().with_min_len(16).try_for_each(|path| self.look(path).map(drop))
    }
}

impl ProjectFiles for Live<'_> {
    fn look(&self, path: &RelPath) -> Result<Found> {
        if let Some(found) = self.seen.lock().get(path) {
            return Ok(found.clone());
        }
        let is_parent_absent = self.seen.lock().get(&path.parent()) == Some(&Found::Absent);
        if is_parent_absent && !self.root.leaves_out(path) {
            self.seen.lock().insert(path.clone(), Found::Absent);
            return Ok(Found::Absent);
        }
        let mut found = self.read(path, &self.spellings)?;
        if found == Found::Absent && PossibleSave::at(self.root, path).is_some_and(|save| save.wait(self.root)) {
            found = self.read(path, &Spellings::new(self.root))?;
        }
        self.seen.lock().insert(path.clone(), found.clone());
        Ok(found)
    }

    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>> {
        match self.root.dir(dir).and_then(|found| found.map(|fd| open_dir(fd, b".").and_then(list_dir)).transpose()) {
            Ok(listed) => Ok(listed.map(|names| names.into_iter().map(|(name, _)| name).collect())),
            Err(Errno::ACCESS | Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno).at("list", self.root.join(dir)),
        }
    }

    fn has_other_links(&self, path: &RelPath) -> Result<bool> {
        if !matches!(self.look(path)?, Found::Leaf(Leaf::File { .. })) {
            return Ok(false);
        }
        let dir = self.root.dir(&path.parent()).ok().flatten();
        Ok(dir.and_then(|dir| statat(dir, path.name(), AtFlags::SYMLINK_NOFOLLOW).ok()).is_some_and(|s| s.st_nlink > 1))
    }
}
