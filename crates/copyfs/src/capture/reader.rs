//! Stores files and trees of a mirror.

use std::os::fd::AsRawFd;

use neuron_model::{At, Bytes, Cancellation, Content, Entry, Found, Leaf, RelPath, Result, TreeId};
use neuron_store_db::{Store, Trust};
use neuron_workspace::CaptureLimit;
use neuron_worktree::{ReadMode, Root, Stamp};
use rayon::prelude::*;
use rustix::fs::{FileType, Mode, OFlags, chmod, openat};

use crate::mirror::model::{Comparison, Mirror, Source};

/// An entry of a tree whose content may still have to be stored.
pub enum Pending {
    Known(Entry),
    /// A file or symbolic link of the mirror.
    File(RelPath),
    Dir {
        mode: u32,
        entries: Vec<(Bytes, Pending)>,
    },
}

/// A mirror with its files at one moment.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub store: &'a Store,
    pub mirror: &'a Mirror,
    /// The mirror's files. A running turn can put a link in the place of any directory, and this follows none.
    pub files: &'a Root,
    pub now: &'a Comparison,
    pub limit: &'a CaptureLimit,
}

impl Reader<'_> {
    pub fn store_tree(self, entries: Vec<(Bytes, Pending)>, cancellation: &Cancellation) -> Result<TreeId> {
        let store_entry = |(name, pending)| {
            let entry = match pending {
                Pending::Known(entry) => entry,
                Pending::File(path) => self.store_file(&path, cancellation)?,
                Pending::Dir { mode, entries } => Entry::Dir { tree: self.store_tree(entries, cancellation)?, mode },
            };
            Ok((name, entry))
        };
        let stored: Vec<_> = entries.into_par_iter().map(store_entry).collect::<Result<_>>()?;
        self.store.put_tree(stored.into_iter().collect())
    }

    /// A file that alone is over the limit counts as unreadable.
    pub fn store_file(self, path: &RelPath, cancellation: &Cancellation) -> Result<Entry> {
        if self.size(path) > self.limit.bytes {
            return Ok(Entry::Unreadable);
        }
        let found = match store_from(self.store, self.files, path, cancellation)? {
            Found::Opaque => self.store_locked_file(path, cancellation)?,
            found => found,
        };
        Ok(found.leaf().and_then(|leaf| leaf.entry()).unwrap_or(Entry::Unreadable))
    }

    /// Stores a file that a turn has made unreadable to its owner, by lifting that for a moment.
    fn store_locked_file(self, path: &RelPath, cancellation: &Cancellation) -> Result<Found> {
        let open =
            |dir| openat(dir, path.name(), OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok();
        let is_stand_in = matches!(self.mirror.start_source(path), Some(Source::Unreadable { .. }));
        let Some(file) = self.files.dir(&path.parent()).ok().flatten().and_then(open).filter(|_| !is_stand_in) else {
            return Ok(Found::Opaque);
        };
        let Some(mode) = Stamp::of(&file).ok().filter(|stamp| stamp.kind().is_file()).map(|stamp| stamp.permissions())
        else {
            return Ok(Found::Opaque);
        };
        let set_mode = |mode| {
            chmod(format!("/proc/self/fd/{}", file.as_raw_fd()), Mode::from_raw_mode(mode))
                .at("set the mode of", self.files.join(path))
        };
        set_mode(mode | 0o400)?;
        let found = store_from(self.store, self.files, path, cancellation);
        set_mode(mode)?;
        Ok(match found? {
            Found::Leaf(Leaf::File { blob, size, .. }) => Found::Leaf(Leaf::File { blob, size, mode }),
            other => other,
        })
    }

    /// The bytes that storing `path` reads.
    pub fn size(self, path: &RelPath) -> u64 {
        self.now.stamps.get(path).filter(|stamp| stamp.kind() == FileType::RegularFile).map_or(0, |stamp| stamp.size)
    }
}

/// What is at `path` in `files`, with a file's content put into the store.
pub fn store_from(store: &Store, files: &Root, path: &RelPath, cancellation: &Cancellation) -> Result<Found> {
    // The file may be overwritten once this is stored, so a damaged earlier copy must not stand in for it.
    files.look(path, ReadMode::Cancellable(&ReadMode::Into(store, Trust::Nothing), cancellation))
}
