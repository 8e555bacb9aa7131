//! Lists what a mirror must hold for a turn: the snapshot's entries, and the host's files that are borrowed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use neuron_model::{At, Bytes, Entry, Leaf, RelPath, Result};
use neuron_workspace::HostFiles;
use neuron_worktree::{Listing, Stamp};

use crate::disk::files::is_dir;
use crate::disk::tree::{Tree, locate};
use crate::mirror::borrowing::{Borrower, link_largest_files};
use crate::mirror::model::Source;

/// The most entries and bytes that are copied of a cache. The rest is linked.
const OF_CACHE: (usize, u64) = (100_000, 256 << 20);
/// The same for a directory that holds other mirrored ones, as the home directory does. A turn needs little of it.
const OF_HOME: (usize, u64) = (20_000, 64 << 20);

/// A cache with more entries than this is large.
const IN_OUTLINE: usize = 2000;

fn holds_others(top: &Path, mirrored: &[PathBuf]) -> bool {
    mirrored.iter().any(|other| other != top && other.starts_with(top))
}

/// A hash of the topmost entries of a large cache, and of what is left out of it. `None` for a small cache, or one that holds
/// other mirrored directories. Tools that add to a cache write near its top, and a copy that lacks what they added still works.
pub fn outline(top: &Path, mirrored: &[PathBuf], left_out: &[PathBuf], host: &HostFiles) -> Option<u64> {
    if holds_others(top, mirrored) {
        return None;
    }
    let topmost = Borrower { host, mirrored, most_entries: IN_OUTLINE, links_shares: true }.borrow(top)?;
    topmost.values().find(|source| matches!(source, Source::Linked(_)))?;
    let mut hasher = DefaultHasher::new();
    BTreeSet::from_iter(left_out.iter().filter(|path| path.starts_with(top))).hash(&mut hasher);
    for stamp in topmost.values().filter_map(Source::host_stamp) {
        (stamp.ino, stamp.ctime.0).hash(&mut hasher);
    }
    Some(hasher.finish())
}

pub struct Sources {
    pub paths: Tree<Source>,
    /// The topmost paths of version-control metadata.
    pub private: BTreeSet<RelPath>,
}

impl Sources {
    /// For the host's directory `top`, of which `listing` is a snapshot. All that is borrowed is copied, because a write
    /// through a link could reach the person's file.
    pub fn of_listing(top: &Path, listing: &Listing, host: &HostFiles) -> Result<Self> {
        let stamp = Stamp::from(rustix::fs::stat(top).at("inspect", top)?);
        let value = Source::Stored { leaf: Leaf::Dir { mode: stamp.permissions() }, mtime: stamp.mtime };
        let borrower = Borrower { host, mirrored: &[], most_entries: usize::MAX, links_shares: false };
        let mut private = BTreeSet::new();
        let below = entries(top, &RelPath::root(), listing, &borrower, &mut private);
        Ok(Self { paths: Tree { value, below }, private })
    }

    /// For the host's directory `top`, all of which is borrowed. One that is missing shows as empty. `mirrored` are all the
    /// directories that have a mirror.
    pub fn of_cache(top: &Path, mirrored: &[PathBuf], host: &HostFiles) -> Result<Self> {
        let (most_entries, most_bytes) = if holds_others(top, mirrored) { OF_HOME } else { OF_CACHE };
        let borrower = Borrower { host, mirrored, most_entries, links_shares: true };
        let mut paths = borrower.borrow(top).unwrap_or(Tree::leaf(Source::Own));
        link_largest_files(&mut paths, most_bytes);
        match &paths.value {
            Source::Own | Source::Unreadable { is_dir: true } => {}
            Source::Borrowed(stamp) if is_dir(stamp) => {}
            _ => return Err(rustix::io::Errno::NOTDIR).at("copy the cache", top),
        }
        Ok(Self { paths, private: BTreeSet::new() })
    }
}

/// The sources of the entries of `dir`, which `listing` lists. Metadata is added to `private`.
fn entries(
    top: &Path,
    dir: &RelPath,
    listing: &Listing,
    borrower: &Borrower<'_>,
    private: &mut BTreeSet<RelPath>,
) -> BTreeMap<Bytes, Tree<Source>> {
    let mut found = Vec::with_capacity(listing.entries.len());
    for seen in &listing.entries {
        if seen.private {
            private.insert(dir.join(&seen.name));
        }
        let tree = match seen.entry.leaf() {
            Some(leaf) => {
                let below =
                    seen.below.as_ref().map(|below| entries(top, &dir.join(&seen.name), below, borrower, private));
                Some(Tree { value: Source::Stored { leaf, mtime: seen.stamp.mtime }, below: below.unwrap_or_default() })
            }
            None if seen.entry == Entry::Borrowed => borrower.borrow(&locate(top, &dir.join(&seen.name))),
            None => Some(Tree::leaf(Source::Unreadable { is_dir: is_dir(&seen.stamp) })),
        };
        found.extend(tree.map(|tree| (seen.name.clone(), tree)));
    }
    found.into_iter().collect()
}
