//! An index as a list of entries, and the differences between two.

use std::io;
use std::path::Path;

use gix_index::entry::{Flags, Stage};
use neuron_model::{Bytes, IndexEntry, IndexMove, Move};

use super::temporary::TemporaryIndex;
use crate::runner::Git;

/// An index that has an entry for each path, even if its file is a sparse index.
#[derive(Default)]
pub struct Index(Option<gix_index::File>);

/// The flags that are the person's choice, and not git's own bookkeeping.
const CHOSEN: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID).union(Flags::INTENT_TO_ADD);

fn describe(entry: &gix_index::Entry) -> IndexEntry {
    IndexEntry {
        mode: entry.mode.bits(),
        object: entry.id.to_string(),
        skip_worktree: entry.flags.contains(Flags::SKIP_WORKTREE),
        assume_unchanged: entry.flags.contains(Flags::ASSUME_VALID),
        intent_to_add: entry.flags.contains(Flags::INTENT_TO_ADD),
    }
}

impl Git {
    /// The repository's index. A missing one is empty.
    pub fn index(&self) -> io::Result<Index> {
        self.index_in(&self.repository.index_file())
    }

    pub(crate) fn index_in(&self, file: &Path) -> io::Result<Index> {
        if !file.try_exists()? {
            return Ok(Index(None));
        }
        let index = self.decode_index(file)?;
        if !index.entries().iter().any(|entry| entry.mode.is_sparse()) {
            return Ok(Index(Some(index)));
        }
        let expanded = TemporaryIndex::copy_of(self, file)?;
        expanded.call(&["update-index", "--force-write-index"]).run()?;
        self.decode_index(expanded.path()).map(Some).map(Index)
    }

    fn decode_index(&self, file: &Path) -> io::Result<gix_index::File> {
        // A turn may have written the file.
        let options = gix_index::decode::Options { alloc_limit_bytes: Some(1 << 30), ..Default::default() };
        gix_index::File::at(file, self.repository.hash_kind(), true, options)
            .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "git's index cannot be read"))
    }
}

impl Index {
    fn unconflicted(&self) -> impl Iterator<Item = (&[u8], &gix_index::Entry)> {
        let all = self.0.iter().flat_map(|file| file.entries().iter().map(|entry| (&**entry.path(file), entry)));
        all.filter(|(_, entry)| entry.stage() == Stage::Unconflicted)
    }

    /// `None` also for a path that is in conflict.
    pub fn entry(&self, path: &[u8]) -> Option<IndexEntry> {
        self.0.as_ref()?.entry_by_path_and_stage(path.into(), Stage::Unconflicted).map(describe)
    }

    /// Each path with its object.
    pub(crate) fn objects(&self) -> Vec<(Bytes, String)> {
        self.unconflicted().map(|(path, entry)| (path.into(), entry.id.to_string())).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|file| file.entries().is_empty())
    }

    pub fn has_conflicts(&self) -> bool {
        self.0.iter().flat_map(|file| file.entries()).any(|entry| entry.stage() != Stage::Unconflicted)
    }

    /// The moves that make `other` of this index, sorted by path.
    pub fn moves_to(&self, other: &Self) -> Vec<IndexMove> {
        let (mut old, mut new, mut moves) =
            (self.unconflicted().peekable(), other.unconflicted().peekable(), Vec::new());
        while let Some(path) = old.peek().into_iter().chain(new.peek()).map(|&(path, _)| path).min() {
            let expected = old.next_if(|&(own, _)| own == path).map(|(_, entry)| entry);
            let target = new.next_if(|&(own, _)| own == path).map(|(_, entry)| entry);
            let identity = |entry: &gix_index::Entry| (entry.id, entry.mode, entry.flags & CHOSEN);
            if expected.map(identity) != target.map(identity) {
                moves
                    .push((Bytes::from(path), Move { expected: expected.map(describe), target: target.map(describe) }));
            }
        }
        moves
    }
}
