//! Keeps a mirror's scratch up to date, and decides which of it lasts into the next turn.

use neuron_model::RelPath;

use crate::disk::files::is_dir;
use crate::disk::tree::{PathMap, Tree, remove_within, within};
use crate::mirror::model::{Comparison, Mirror, Scratch, Source};

impl Scratch {
    /// Makes `top` a topmost scratch path, with what `mirror` already has below it and what the latest turn wrote
    /// there. A path with neither is only borrowed, and is not added.
    pub fn add_top(&mut self, top: &RelPath, mirror: &Mirror, now: &Comparison) {
        let mut replaced: PathMap<_> =
            within(&mirror.scratch.replaced, top).map(|(path, stamp)| (path.clone(), *stamp)).collect();
        for (path, ()) in within(&now.written, top) {
            replaced.entry(path.clone()).or_insert_with(|| mirror.start_source(path).and_then(Source::host_stamp));
        }
        // A file that the thread made and deleted again leaves nothing to remember.
        replaced.retain(|path, borrowed| borrowed.is_some() || now.stamps.contains(path));
        if !replaced.is_empty() {
            self.tops.insert(top.clone());
            self.replaced.extend(replaced);
        }
    }

    /// Adds the scratch that `mirror` has at and below `dir`.
    pub fn carry_over(&mut self, dir: &RelPath, mirror: &Mirror, now: &Comparison) {
        for top in mirror.scratch.tops.iter().filter(|top| top.is_within(dir)) {
            self.add_top(top, mirror, now);
        }
        self.holders.extend(mirror.scratch.holders.iter().filter(|holder| holder.is_within(dir)).cloned());
    }

    /// Keeps the tops that pass `stays`, and the holders that lead to them.
    fn retain(&mut self, mut stays: impl FnMut(&RelPath) -> bool) {
        for top in self.tops.extract_if(.., |top| !stays(top)) {
            remove_within(&mut self.replaced, &top);
        }
        self.holders.retain(|holder| self.tops.iter().any(|top| top.is_within(holder)));
    }

    /// The size of the files that were written at and below `top`.
    pub fn bytes(&self, top: &RelPath, now: &Comparison) -> u64 {
        let stamps = within(&self.replaced, top).filter_map(|(path, _)| now.stamps.get(path));
        stamps.filter(|stamp| !is_dir(stamp)).map(|stamp| stamp.size).fold(0, u64::saturating_add)
    }
}

impl Mirror {
    /// Adds to the scratch what the latest turn wrote below its tops. A capture does this too, but a turn may end
    /// without one.
    pub fn update_scratch(&mut self, now: &Comparison) {
        let (mut scratch, root) = (Scratch::default(), RelPath::root());
        if self.is_cache {
            scratch.add_top(&root, self, now);
        } else {
            scratch.carry_over(&root, self, now);
        }
        self.scratch = scratch;
    }

    /// Whether a top must go when `unwanted` does. Part of an ignored directory cannot go alone, because tools take
    /// what is left for complete.
    fn is_unwanted(&self, top: &RelPath, unwanted: &[RelPath]) -> bool {
        if self.is_cache {
            unwanted.iter().any(RelPath::is_root)
        } else {
            unwanted.iter().any(|other| top.is_within(other) || other.is_within(top))
        }
    }

    /// Forgets the scratch that must not last into a turn that starts from `sources`.
    pub fn prune_scratch(&mut self, sources: &Tree<Source>, unwanted: &[RelPath], now: &Comparison) {
        let mut scratch = self.scratch.clone();
        scratch.retain(|top| {
            !self.is_unwanted(top, unwanted) && self.has_place(top, sources) && !self.is_outdated(top, sources, now)
        });
        // A holder that the person has made too is now an ordinary tracked directory.
        scratch.holders.retain(|holder| !sources.contains(holder));
        self.scratch = scratch;
    }

    /// Whether `top` is still untracked, and every directory above it is tracked or is a holder.
    fn has_place(&self, top: &RelPath, sources: &Tree<Source>) -> bool {
        let can_hold = |dir: RelPath| match sources.get(&dir) {
            Some(Source::Stored { leaf, .. }) => leaf.is_dir(),
            Some(_) => false,
            None => self.scratch.holders.contains(&dir),
        };
        !matches!(sources.get(top), Some(Source::Stored { .. })) && top.ancestors().all(can_hold)
    }

    /// Whether the person has changed something that the thread wrote or deleted at or below `top`.
    fn is_outdated(&self, top: &RelPath, sources: &Tree<Source>, now: &Comparison) -> bool {
        within(&self.scratch.replaced, top).any(|(path, was)| match sources.get(path) {
            // Where both have a directory, the names that the person adds show beside the thread's.
            Some(Source::Borrowed(theirs)) if is_dir(theirs) && now.has_dir(path) => {
                was.is_some_and(|was| was.ino != theirs.ino)
            }
            Some(Source::MountPoint) => false,
            theirs => theirs.and_then(Source::host_stamp) != *was,
        })
    }

    /// Changes `sources` so that the scratch stays as it is.
    pub fn overlay_scratch(&self, sources: &mut Tree<Source>, now: &Comparison) {
        for path in self.scratch.holders.iter().chain(self.scratch.replaced.keys()) {
            if !now.has_dir(path) {
                sources.remove(path);
            }
            if now.stamps.contains(path) {
                sources.set(path, Source::Own);
            }
        }
    }

    /// Forgets the scratch that overlaps `unwanted`. Returns the paths whose files are then to be removed.
    pub fn forget_scratch(&mut self, unwanted: &[RelPath]) -> Vec<RelPath> {
        let mut scratch = self.scratch.clone();
        scratch.retain(|top| !self.is_unwanted(top, unwanted));
        let earlier = std::mem::replace(&mut self.scratch, scratch);
        let tops = earlier.tops.difference(&self.scratch.tops);
        tops.chain(earlier.holders.difference(&self.scratch.holders)).cloned().collect()
    }
}
