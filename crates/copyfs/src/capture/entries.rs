//! Stores part of a mirror whatever the ignore rules say, which is how a turn's git metadata is kept.

use neuron_model::{Bytes, Entry, RelPath, Result, TreeId};

use crate::capture::reader::{Pending, Reader};
use crate::disk::files::is_dir;
use crate::disk::tree::Tree;
use crate::mirror::contents::is_storable;
use crate::mirror::model::Source;

const DIRECTORY_MODE: u32 = 0o700;

impl Reader<'_> {
    /// Stores the entries of `dir` whose names pass `wanted`, without what is only borrowed.
    pub fn store_entries(self, dir: &RelPath, wanted: &dyn Fn(&[u8]) -> bool) -> Result<TreeId> {
        let mut sizes = Vec::new();
        let entries = self.own_entries(dir, wanted, &mut sizes)?;
        self.store_tree(entries, &self.limit.cancellation_for(sizes.into_iter()))
    }

    /// Adds to `sizes` the size of each file that has to be read.
    fn own_entries(
        self,
        dir: &RelPath,
        wanted: &dyn Fn(&[u8]) -> bool,
        sizes: &mut Vec<u64>,
    ) -> Result<Vec<(Bytes, Pending)>> {
        let mut entries = Vec::new();
        let listed = self.now.stamps.at(dir).into_iter().flat_map(|tree| &tree.below);
        for (name, Tree { value: stamp, .. }) in listed.filter(|(name, _)| wanted(name)) {
            let path = &dir.join(name);
            let unwritten = self.mirror.start_source(path).filter(|_| !self.now.wrote(path));
            let pending = match unwritten {
                Some(Source::Borrowed(_) | Source::Linked(_) | Source::Unreadable { .. }) => continue,
                _ if !is_storable(stamp) => continue,
                _ if self.now.denied.contains(path) => Pending::Known(Entry::Unreadable),
                _ if is_dir(stamp) => {
                    Pending::Dir { mode: DIRECTORY_MODE, entries: self.own_entries(path, &|_| true, sizes)? }
                }
                Some(Source::Stored { leaf, .. }) if let Some(entry) = leaf.entry() => Pending::Known(entry),
                _ => {
                    sizes.push(self.size(path));
                    Pending::File(path.clone())
                }
            };
            entries.push((path.name().into(), pending));
        }
        Ok(entries)
    }
}
