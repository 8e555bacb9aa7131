//! Two ways to keep a value for each of many paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, RelPath};

/// A value for every path of a directory.
#[derive(Clone, Default)]
pub struct Tree<T> {
    pub value: T,
    pub below: BTreeMap<Bytes, Tree<T>>,
}

impl<T> Tree<T> {
    pub fn leaf(value: T) -> Self {
        Self { value, below: BTreeMap::new() }
    }

    pub fn at(&self, path: &RelPath) -> Option<&Self> {
        path.components().try_fold(self, |tree, name| tree.below.get(name))
    }

    pub fn at_mut(&mut self, path: &RelPath) -> Option<&mut Self> {
        path.components().try_fold(self, |tree, name| tree.below.get_mut(name))
    }

    pub fn get(&self, path: &RelPath) -> Option<&T> {
        self.at(path).map(|tree| &tree.value)
    }

    pub fn contains(&self, path: &RelPath) -> bool {
        self.at(path).is_some()
    }

    /// Sets the value of `path`, and keeps what is below it. This does nothing if the tree lacks the path's parent.
    pub fn set(&mut self, path: &RelPath, value: T) {
        if let Some(tree) = self.at_mut(path) {
            tree.value = value;
        } else if let Some(parent) = self.at_mut(&path.parent()) {
            parent.below.insert(path.name().into(), Self::leaf(value));
        }
    }

    /// Takes out `path` with all that is below it. The root stays.
    pub fn remove(&mut self, path: &RelPath) -> Option<Self> {
        self.at_mut(&path.parent())?.below.remove(path.name())
    }

    /// The paths directly in `dir`.
    pub fn children<'a>(&'a self, dir: &'a RelPath) -> impl Iterator<Item = RelPath> + 'a {
        self.at(dir).into_iter().flat_map(|tree| tree.below.keys()).map(|name| dir.join(name))
    }

    /// Calls `visit` for this tree, whose path is `path`, and for every tree below it.
    pub fn for_each(&self, path: &RelPath, visit: &mut impl FnMut(&RelPath, &Self)) {
        visit(path, self);
        for (name, tree) in &self.below {
            tree.for_each(&path.join(name), visit);
        }
    }

    /// Every value, in no particular order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let tree = waiting.pop()?;
            waiting.extend(tree.below.values());
            Some(&tree.value)
        })
    }
}

/// A value for some paths. A directory comes before all that it holds.
pub type PathMap<T> = BTreeMap<RelPath, T>;

/// The items at and below `top`.
pub fn within<'a, T>(map: &'a PathMap<T>, top: &RelPath) -> impl Iterator<Item = (&'a RelPath, &'a T)> {
    // `a.c` sorts between `a` and `a/b`.
    let same_prefix = map.range(top.clone()..).take_while(|(path, _)| path.as_bytes().starts_with(top.as_bytes()));
    same_prefix.filter(|(path, _)| path.is_within(top))
}

pub fn remove_within<T>(map: &mut PathMap<T>, top: &RelPath) {
    let paths: Vec<_> = within(map, top).map(|(path, _)| path.clone()).collect();
    for path in paths {
        map.remove(&path);
    }
}

/// Adds `path` and the directories above it.
pub fn add_with_ancestors(map: &mut PathMap<()>, path: &RelPath) {
    let mut path = path.clone();
    while map.insert(path.clone(), ()).is_none() && !path.is_root() {
        path = path.parent();
    }
}

/// Where `path` is below `dir`. Unlike `Path::join`, this gives the root no trailing slash.
pub fn locate(dir: &Path, path: &RelPath) -> PathBuf {
    if path.is_root() { dir.to_owned() } else { dir.join(path.as_path()) }
}
