//! The paths that may have changed since the last pass.

use std::collections::HashMap;

use neuron_model::{Bytes, RelPath};

/// Beyond this many paths a whole walk is as fast, and needs no list.
const MOST_PATHS: usize = 200_000;

/// How much of what the last pass knew about a path has to be found out again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A directory on the way to something else.
    Below,
    /// Its stamp, and those of everything below it.
    Stamp,
    /// It was written, which its stamp may not show.
    Content,
}

#[derive(Default)]
pub struct News {
    pub everything: bool,
    dirs: HashMap<RelPath, HashMap<Bytes, Doubt>>,
    count: usize,
}

impl News {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub fn add(&mut self, path: &RelPath, mut doubt: Doubt) {
        self.everything |= self.count >= MOST_PATHS || (path.is_root() && doubt != Doubt::Below);
        let mut path = path.clone();
        while !path.is_root() && self.count < MOST_PATHS {
            let parent = path.parent();
            let names = self.dirs.entry(parent.clone()).or_default();
            if let Some(known) = names.get_mut(path.name()) {
                *known = doubt.max(*known);
                return;
            }
            names.insert(path.name().into(), doubt);
            self.count += 1;
            (path, doubt) = (parent, Doubt::Below);
        }
        self.everything |= !path.is_root();
    }

    pub fn of(&self, dir: &RelPath) -> Option<&HashMap<Bytes, Doubt>> {
        self.dirs.get(dir)
    }
}
