//! Single paths of the project as they are this instant. No cache is believed: safety checks rest on these reads.

use std::collections::HashMap;
use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use neuron_model::{At, BlobId, Bytes, Cancellation, Found, Leaf, Present, RelPath, Result};
use neuron_store_db::{SparseReader, Store, Trust};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{Advice, AtFlags, FileType, fadvise, readlinkat, statat};
use rustix::io::Errno;

use crate::root::{list, open_dir};
use crate::saves::PossibleSave;
use crate::{FilesystemKind, Limits, Root, Spellings, Stamp, open_to_read};

/// What to do with a file's content while hashing it.
#[derive(Clone, Copy)]
pub enum Taking<'a> {
    HashOnly,
    Into(&'a Store, Trust),
    /// As the inner one, but the read fails once the work has been cancelled.
    Cancellable(&'a Taking<'a>, &'a Cancellation),
}

impl Taking<'_> {
    /// Reads an open regular file from where its offset is. `path` is for errors.
    pub fn read(self, mut file: &std::fs::File, stamp: Stamp, path: &Path) -> Result<Leaf> {
        if !FilesystemKind::of(file).is_local() {
            // Pages that the kernel has cached may be older than the server's.
            let _ = fadvise(file, 0, None, Advice::DontNeed);
        }
        // One byte more shows that it grew; following a growing file might never end.
        let start = file.stream_position().at("read", path)?;
        let (blob, size) = self.take(&mut SparseReader::new(file, start..start + stamp.size + 1), stamp.size, path)?;
        Ok(Leaf::File { blob, size, mode: stamp.permissions() })
    }

    fn take(self, source: &mut dyn Read, size: u64, path: &Path) -> Result<(BlobId, u64)> {
        match self {
            Self::Into(store, trust) => store.put_stream(source, size, path, trust),
            Self::HashOnly => {
                let mut hasher = blake3::Hasher::new();
                hasher.update_reader(source).at("read", path)?;
                Ok((BlobId(hasher.finalize().into()), hasher.count()))
            }
            Self::Cancellable(inner, cancellation) => inner.take(&mut cancellation.guard(source), size, path),
        }
    }
}

/// What is under `name` in `dir`. `path` is for errors.
pub fn look_at(dir: impl AsFd, name: &[u8], taking: Taking<'_>, path: &Path) -> Result<Found> {
    let refused = |errno| match errno {
        Errno::NOENT => Ok(Found::Absent),
        // The last three: it became another kind of thing between two calls.
        Errno::ACCESS | Errno::PERM | Errno::AGAIN | Errno::LOOP | Errno::INVAL | Errno::NXIO => Ok(Found::Opaque),
        _ => Err(errno).at("read", path),
    };
    let stamp = match statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(stat) => Stamp::from(stat),
        Err(errno) => return refused(errno),
    };
    match stamp.kind() {
        FileType::Directory => Ok(Found::Leaf(Leaf::Dir { mode: stamp.permissions() })),
        FileType::Symlink => readlinkat(&dir, name, Vec::new())
            .map_or_else(refused, |target| Ok(Found::Leaf(Leaf::Symlink { target: target.into_bytes().into() }))),
        FileType::RegularFile => match open_to_read(&dir, name).and_then(|file| Ok((Stamp::of(&file)?, file))) {
            Ok((stamp, file)) if stamp.kind() == FileType::RegularFile => {
                taking.read(&file, stamp, path).map(Found::Leaf)
            }
            Ok(_) => Ok(Found::Opaque),
            Err(errno) => refused(errno),
        },
        _ => Ok(Found::Opaque),
    }
}

impl Root {
    /// `None` if there is nothing there that can be inspected.
    pub fn stamp(&self, path: &RelPath) -> Option<Stamp> {
        let dir = self.dir(&path.parent()).ok().flatten().filter(|_| !self.leaves_out(path))?;
        statat(dir, path.name(), AtFlags::SYMLINK_NOFOLLOW).ok().map(Stamp::from)
    }

    pub fn look(&self, path: &RelPath, taking: Taking<'_>) -> Result<Found> {
        match self.dir(&path.parent()) {
            _ if self.leaves_out(path) => Ok(Found::Opaque),
            Ok(Some(dir)) => look_at(dir, path.name(), taking, &self.join(path)),
            Ok(None) => Ok(Found::Absent),
            Err(Errno::ACCESS) => Ok(Found::Opaque),
            Err(errno) => Err(errno).at("open", self.join(&path.parent())),
        }
    }
}

/// The project for the making of one plan: each path is read once, and its content stored.
pub struct Live<'a> {
    root: &'a Root,
    store: &'a Store,
    spellings: Spellings<'a>,
    /// A longer file cannot be stored, and counts as unreadable.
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
        let into_store = Taking::Into(self.store, Trust::Index);
        if self.bytes_read.fetch_add(size, Relaxed).saturating_add(size) <= Cancellation::QUICK_BYTES {
            self.root.look(path, into_store)
        } else {
            self.root.look(path, Taking::Cancellable(&into_store, &self.cancellation))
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

impl Present for Live<'_> {
    fn look(&self, path: &RelPath) -> Result<Found> {
        if let Some(found) = self.seen.lock().get(path) {
            return Ok(found.clone());
        }
        let mut found = self.read(path, &self.spellings)?;
        if found == Found::Absent && PossibleSave::at(self.root, path).is_some_and(|save| save.wait(self.root)) {
            found = self.read(path, &Spellings::new(self.root))?;
        }
        self.seen.lock().insert(path.clone(), found.clone());
        Ok(found)
    }

    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>> {
        match self.root.dir(dir).and_then(|found| found.map(|fd| open_dir(fd, b".").and_then(list)).transpose()) {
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
