//! Listings of manifests and metadata that are not in the project, for views of them.

use std::path::Path;
use std::sync::Arc;

use neuron_model::{Content, Entry, Leaf, Result, Time, TreeId};
use rustix::fs::FileType;

use crate::files::root::Root;
use crate::files::stamp::Stamp;
use crate::listing::{ListedEntry, Listing, Totals};
use crate::scan::snapshot::Scan;

impl Scan {
    /// The same scan with the tracked content of `manifest`. What is as in the project keeps its times, the rest gets
    /// `now`, and whatever the project has to borrow is still there.
    pub fn with_manifest(&self, content: &impl Content, manifest: TreeId, now: Time) -> Result<Self> {
        Ok(Self { listing: listing_of(content, Some(&self.listing), manifest, now)?, ..self.clone() })
    }

    /// The same scan, in which the git directory at `path` has the tree that `edit` makes of its frozen one. A directory that
    /// the scan lacks is added, if its parent is there.
    pub fn with_metadata(
        &self,
        content: &impl Content,
        root: &Root,
        path: &Path,
        now: Time,
        edit: impl Fn(Option<TreeId>) -> Result<TreeId>,
    ) -> Result<Self> {
        let mut scan = self.clone();
        let found = match path.strip_prefix(root.path()) {
            Ok(rest) => Some((&mut scan.listing, rest, Place::Project)),
            Err(_) => scan
                .outside
                .iter_mut()
                .find_map(|(top, listing)| Some((listing, path.strip_prefix(top).ok()?, Place::Metadata))),
        };
        if let Some((listing, rest, place)) = found {
            let names: Vec<_> = rest.iter().map(|name| name.as_encoded_bytes()).collect();
            if let Some(edited) = edit_listing(content, Some(listing), &names, place, now, &edit)? {
                *listing = edited;
            }
        }
        Ok(scan)
    }

    /// The released name of [`Self::with_manifest`].
    #[doc(hidden)]
    pub fn recast(&self, content: &impl Content, manifest: TreeId, now: Time) -> Result<Self> {
        self.with_manifest(content, manifest, now)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A directory whose tree is part of the manifest, and names no metadata.
    Project,
    Metadata,
}

fn made_stamp(kind: FileType, mode: u32, now: Time) -> Stamp {
    let (mode, gid) = (kind.as_raw_mode() | mode, rustix::process::getegid().as_raw());
    Stamp { mode, gid, size: 4096, mtime: now, ctime: now, ..Stamp::default() }
}

/// `listing` with the directory at `names` edited. `None` if a directory on the way there is missing.
fn edit_listing(
    content: &impl Content,
    listing: Option<&Arc<Listing>>,
    names: &[&[u8]],
    place: Place,
    now: Time,
    edit: &impl Fn(Option<TreeId>) -> Result<TreeId>,
) -> Result<Option<Arc<Listing>>> {
    let (name, rest, listing) = match (names.split_first(), listing) {
        (None, _) if place == Place::Metadata => {
            return listing_of(content, listing, edit(listing.map(|listing| listing.tree))?, now).map(Some);
        }
        (Some((&name, rest)), Some(listing)) => (name, rest, listing),
        _ => return Ok(None),
    };
    let mut seen = listing.get(name).cloned().unwrap_or_else(|| ListedEntry {
        name: name.into(),
        entry: Entry::Borrowed,
        stamp: made_stamp(FileType::Directory, 0o755, now),
        private: place == Place::Project && rest.is_empty(),
        is_stable: false,
        ignored: false,
        below: None,
    });
    let inner = if seen.private { Place::Metadata } else { place };
    let Some(below) = edit_listing(content, seen.below.as_ref(), rest, inner, now, edit)? else { return Ok(None) };
    seen.entry = Entry::Dir { tree: below.tree, mode: seen.stamp.permissions() };
    seen.below = Some(below);

    let mut entries: Vec<_> =
        listing.entries.iter().filter(|other| *other.name != *name).cloned().chain([seen]).collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    let tree = match place {
        Place::Project => listing.tree,
        Place::Metadata => {
            content.put_tree(entries.iter().map(|seen| (seen.name.clone(), seen.manifest_entry())).collect())?
        }
    };
    Ok(Some(Arc::new(Listing { tree, totals: Totals::of(&entries), entries, rules: 0 })))
}

/// The listing of the tree `id`. `real` is the project's listing of the same directory, if it has one.
fn listing_of(content: &impl Content, real: Option<&Arc<Listing>>, id: TreeId, now: Time) -> Result<Arc<Listing>> {
    if let Some(real) = real.filter(|real| real.tree == id) {
        return Ok(real.clone());
    }
    let (tree, mut entries) = (content.tree(id)?, Vec::new());
    for (name, entry) in tree.entries() {
        let seen = real.and_then(|real| real.get(name));
        if let Some(seen) = seen.filter(|seen| seen.manifest_entry() == *entry) {
            entries.push(seen.clone());
        } else if let Some(leaf) = entry.leaf() {
            let below =
                entry.tree().map(|tree| listing_of(content, seen.and_then(|seen| seen.below.as_ref()), tree, now));
            let kind = match leaf {
                Leaf::File { .. } => FileType::RegularFile,
                Leaf::Symlink { .. } => FileType::Symlink,
                Leaf::Dir { .. } => FileType::Directory,
            };
            let made = made_stamp(kind, leaf.mode(), now);
            let stamp = seen.filter(|seen| leaf.is_dir() && seen.below.is_some()).map_or(made, |seen| seen.stamp);
            let (name, entry, below) = (name.clone(), entry.clone(), below.transpose()?);
            entries.push(ListedEntry { name, entry, stamp, private: false, is_stable: false, ignored: false, below });
        } else {
            // The manifest has no content for this entry, so the project's own is shown.
            entries.extend(seen.cloned());
        }
    }
    let is_borrowed = |seen: &&ListedEntry| seen.manifest_entry() == Entry::Borrowed && tree.get(&seen.name).is_none();
    entries.extend(real.iter().flat_map(|real| &real.entries).filter(is_borrowed).cloned());
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Arc::new(Listing { tree: id, totals: Totals::of(&entries), entries, rules: 0 }))
}
