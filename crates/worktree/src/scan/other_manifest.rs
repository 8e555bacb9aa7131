//! Listings of manifests that are not in the project, for views of them.

use std::sync::Arc;

use neuron_model::{Content, Entry, Leaf, Result, Time, TreeId};
use rustix::fs::FileType;

use crate::files::stamp::Stamp;
use crate::listing::{ListedEntry, Listing, Totals};
use crate::scan::snapshot::Scan;

impl Scan {
    /// The same scan with the tracked content of `manifest`. What is as in the project keeps its times, the rest gets
    /// `now`, and whatever the project has to borrow is still there.
    pub fn with_manifest(&self, content: &impl Content, manifest: TreeId, now: Time) -> Result<Self> {
        Ok(Self { listing: listing_of(content, Some(&self.listing), manifest, now)?, ..self.clone() })
    }

    /// The released name of [`Self::with_manifest`].
    #[doc(hidden)]
    pub fn recast(&self, content: &impl Content, manifest: TreeId, now: Time) -> Result<Self> {
        self.with_manifest(content, manifest, now)
    }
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
            let (mode, gid) = (kind.as_raw_mode() | leaf.mode(), rustix::process::getegid().as_raw());
            let made = Stamp { mode, gid, size: 4096, mtime: now, ctime: now, ..Stamp::default() };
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
