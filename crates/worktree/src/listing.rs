//! A scanned directory: its tree, with the times and inode numbers that trees leave out.
//!
//! Listings are the stat cache, and what a view shows. A directory that did not change keeps its `Arc`, so comparing
//! two scans costs only what changed.

use std::sync::Arc;

use neuron_model::{BlobId, Bytes, Entry, RelPath, Tree, TreeId};
use serde::{Deserialize, Serialize};

use crate::files::stamp::Stamp;
use crate::metadata::paths::is_metadata_name;

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub tree: TreeId,
    /// The directory's entries, sorted by name.
    pub entries: Vec<ListedEntry>,
    pub totals: Totals,
    /// The fingerprint of the rules behind each entry's `ignored`.
    pub(crate) rules: u64,
}

/// One entry of a [`Listing`]. The order of the fields is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedEntry {
    pub name: Bytes,
    pub entry: Entry,
    /// The entry's attributes. For a borrowed or unreadable entry, only the type is set.
    pub stamp: Stamp,
    /// Whether this is version-control metadata. If so, views show `entry`, and the manifest says only that something
    /// is borrowed.
    pub private: bool,
    /// Whether the content is sure to stay the same for as long as the stamp does.
    pub(crate) is_stable: bool,
    /// Whether the ignore rules match the entry, even if git's index overrules them.
    pub(crate) ignored: bool,
    /// A directory's own listing.
    #[serde(skip)]
    pub below: Option<Arc<Listing>>,
}

/// Counts of a directory and all below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
    /// Entries that a view takes from the host, git metadata among them.
    pub borrowed: u64,
    unreadable: u64,
    repositories: u64,
    /// Files that were only counted, and their size. A listing with any has no tree, and never leaves the scanner.
    #[serde(skip)]
    pub(crate) unread_files: u64,
    #[serde(skip)]
    pub(crate) unread_bytes: u64,
}

/// Stands for the hash of what was only counted.
pub(crate) const UNREAD: [u8; 32] = [0; 32];

impl ListedEntry {
    pub(crate) fn manifest_entry(&self) -> Entry {
        if self.private { Entry::Borrowed } else { self.entry.clone() }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let flags = |seen: &Self| (seen.private, seen.is_stable, seen.ignored, seen.below.as_ref().map(Arc::as_ptr));
        self.stamp == other.stamp && self.name == other.name && self.entry == other.entry && flags(self) == flags(other)
    }

    pub(crate) fn totals(&self) -> Totals {
        match (&self.entry, &self.below) {
            _ if self.private => Totals { repositories: 1, borrowed: 1, ..Totals::default() },
            (&Entry::File { blob: BlobId(UNREAD), size, .. }, _) => {
                Totals { files: 1, bytes: size, unread_files: 1, unread_bytes: size, ..Totals::default() }
            }
            (Entry::Borrowed, _) => Totals { borrowed: 1, ..Totals::default() },
            (_, Some(below)) => below.totals,
            (&Entry::File { size, .. }, _) => Totals { files: 1, bytes: size, ..Totals::default() },
            (Entry::Symlink { .. }, _) => Totals { files: 1, ..Totals::default() },
            (Entry::Unreadable, _) => Totals { unreadable: 1, ..Totals::default() },
            _ => Totals::default(),
        }
    }
}

impl Totals {
    pub(crate) fn of(entries: &[ListedEntry]) -> Self {
        entries.iter().map(ListedEntry::totals).fold(Self::default(), |a, b| Self {
            files: a.files + b.files,
            bytes: a.bytes.saturating_add(b.bytes),
            borrowed: a.borrowed + b.borrowed,
            unreadable: a.unreadable + b.unreadable,
            repositories: a.repositories + b.repositories,
            unread_files: a.unread_files + b.unread_files,
            unread_bytes: a.unread_bytes.saturating_add(b.unread_bytes),
        })
    }
}

impl Listing {
    pub fn get(&self, name: &[u8]) -> Option<&ListedEntry> {
        self.position(name).map(|at| &self.entries[at])
    }

    /// The index of `name` in [`Self::entries`].
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.entries.binary_search_by(|seen| seen.name[..].cmp(name)).ok()
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.entries.len() > Tree::WIDE
    }

    /// Each name that is in only one of two listings of a directory, or whose entries in them differ.
    pub fn names_changed_since<'a>(&'a self, earlier: &'a Self) -> Vec<&'a Bytes> {
        let (mut changed, mut earlier) = (Vec::new(), earlier.entries.iter().peekable());
        for seen in &self.entries {
            if earlier.next_if(|old| old.is_same(seen)).is_some() {
                continue;
            }
            while let Some(gone) = earlier.next_if(|old| old.name < seen.name) {
                changed.push(&gone.name);
            }
            if !earlier.next_if(|old| old.name == seen.name).is_some_and(|old| old.is_same(seen)) {
                changed.push(&seen.name);
            }
        }
        changed.extend(earlier.map(|gone| &gone.name));
        changed
    }

    pub fn unreadable(&self) -> Vec<RelPath> {
        self.find(&RelPath::root(), |totals| totals.unreadable)
    }

    /// The directories that are the top of a checkout, sorted.
    pub fn repositories(&self) -> Vec<RelPath> {
        let metadata = self.find(&RelPath::root(), |totals| totals.repositories);
        let mut dirs: Vec<_> =
            metadata.iter().filter(|path| is_metadata_name(path.name())).map(RelPath::parent).collect();
        dirs.sort();
        dirs.dedup();
        dirs
    }

    /// The frozen metadata at and below this directory, which its tree does not name.
    pub fn private_entries(&self) -> Vec<Entry> {
        let holders = self.entries.iter().filter(|seen| seen.totals().repositories > 0);
        let entries = holders.flat_map(|seen| match &seen.below {
            Some(below) if !seen.private => below.private_entries(),
            _ => vec![seen.entry.clone()],
        });
        entries.collect()
    }

    fn find(&self, dir: &RelPath, count: fn(Totals) -> u64) -> Vec<RelPath> {
        let counted = self.entries.iter().filter(|seen| count(seen.totals()) > 0);
        let paths = counted.flat_map(|seen| match &seen.below {
            Some(below) if !seen.private => below.find(&dir.join(&seen.name), count),
            _ => vec![dir.join(&seen.name)],
        });
        paths.collect()
    }

    /// Adds the tracked paths that differ between two walks.
    pub(crate) fn differences(&self, earlier: &Self, dir: &RelPath, found: &mut Vec<RelPath>) {
        let tracked = |seen: &&ListedEntry| !seen.private && seen.entry != Entry::Borrowed;
        let gone = earlier.entries.iter().filter(tracked).filter(|seen| self.get(&seen.name).is_none());
        found.extend(gone.map(|seen| dir.join(&seen.name)));
        for seen in self.entries.iter().filter(tracked) {
            let old = earlier.get(&seen.name);
            match (&seen.below, old.and_then(|old| old.below.as_ref())) {
                (Some(now), Some(then)) if Arc::ptr_eq(now, then) => {}
                (Some(now), Some(then)) => now.differences(then, &dir.join(&seen.name), found),
                _ if old.is_some_and(|old| old.stamp == seen.stamp && old.entry == seen.entry) => {}
                _ => found.push(dir.join(&seen.name)),
            }
        }
    }
}
