//! Stores files and trees of a mirror.

use std::path::Path;

use neuron_model::{Bytes, Cancellation, Content, Entry, Fault, RelPath, Result, TreeId};
use neuron_store_db::Store;
use neuron_workspace::CaptureLimit;
use rustix::fs::FileType;

use crate::disk::paths::locate;
use crate::mirror::contents::store_file;
use crate::mirror::model::{Comparison, Mirror};

/// The capture recurses, on the caller's stack.
const DEEPEST: usize = 256;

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
    /// Where the mirror's files are.
    pub dir: &'a Path,
    pub now: &'a Comparison,
    pub limit: &'a CaptureLimit,
}

impl Reader<'_> {
    pub fn store_tree(self, entries: Vec<(Bytes, Pending)>, cancellation: &Cancellation) -> Result<TreeId> {
        let mut stored = Vec::new();
        for (name, pending) in entries {
            let entry = match pending {
                Pending::Known(entry) => entry,
                Pending::File(path) => self.store_file(&path, cancellation)?,
                Pending::Dir { mode, entries } => Entry::Dir { tree: self.store_tree(entries, cancellation)?, mode },
            };
            stored.push((name, entry));
        }
        self.store.put_tree(stored.into_iter().collect())
    }

    /// A file that alone is over the limit counts as unreadable.
    pub fn store_file(self, path: &RelPath, cancellation: &Cancellation) -> Result<Entry> {
        if self.size(path) > self.limit.bytes {
            return Ok(Entry::Unreadable);
        }
        let found = store_file(self.store, &locate(self.dir, path), cancellation)?;
        Ok(found.leaf().and_then(|leaf| leaf.entry()).unwrap_or(Entry::Unreadable))
    }

    /// The bytes that storing `path` reads.
    pub fn size(self, path: &RelPath) -> u64 {
        self.now.stamps.get(path).filter(|stamp| stamp.kind() == FileType::RegularFile).map_or(0, |stamp| stamp.size)
    }
}

/// Fails for a directory that is too deep to recurse into.
pub fn check_depth(dir: &RelPath) -> Result<()> {
    if dir.components().count() > DEEPEST { Err(Fault::TooDeep { path: dir.clone(), limit: DEEPEST }) } else { Ok(()) }
}
