//! The paths that may have changed since the last pass.

use std::collections::HashMap;

use neuron_model::{Bytes, RelPath};

/// Beyond this many paths a whole walk is as fast, and needs no list.
const MOST_PATHS: usize = 200_000;

/// How much of what the last pass knew about a path has to be found out again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dirty {
    /// The path is a directory that has a dirty path somewhere below it.
    Below,
    /// The path's stamp must be read again, and those of everything below it.
    Stamp,
    /// The file was written, which its stamp may not show.
    Content,
}

/// The paths that the next pass must look at.
#[derive(Default)]
pub struct DirtyPaths {
    /// Whether the pass must look at every path.
    pub everything: bool,
    dirs: HashMap<RelPath, HashMap<Bytes, Dirty>>,
    count: usize,
}

impl DirtyPaths {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub fn add(&mut self, path: &RelPath, mut how_dirty: Dirty) {
        self.everything |= self.count >= MOST_PATHS || (path.is_root() && how_dirty != Dirty::Below);
        let mut path = path.clone();
        while !path.is_root() && self.count < MOST_PATHS {
            let parent = path.parent();
            let names = self.dirs.entry(parent.clone()).or_default();
            if let Some(known) = names.get_mut(path.name()) {
                *known = how_dirty.max(*known);
                return;
            }
            names.insert(path.name().into(), how_dirty);
            self.count += 1;
            path = parent;
            how_dirty = Dirty::Below;
        }
        self.everything |= !path.is_root();
    }

    pub fn in_dir(&self, dir: &RelPath) -> Option<&HashMap<Bytes, Dirty>> {
        self.dirs.get(dir)
    }
}
