//! Trees of paths that are kept as flat, sorted maps. In such a map a directory comes before all that it holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use neuron_model::RelPath;

pub type PathMap<T> = BTreeMap<RelPath, T>;

/// The items at and below `top`.
pub fn within<'a, T>(map: &'a PathMap<T>, top: &RelPath) -> impl Iterator<Item = (&'a RelPath, &'a T)> {
    // `a.c` sorts between `a` and `a/b`.
    let same_prefix = map.range(top.clone()..).take_while(|(path, _)| path.as_bytes().starts_with(top.as_bytes()));
    same_prefix.filter(|(path, _)| path.is_within(top))
}

/// The paths directly in `dir`.
pub fn children<'a, T>(map: &'a PathMap<T>, dir: &RelPath) -> impl Iterator<Item = &'a RelPath> {
    within(map, dir).map(|(path, _)| path).filter(move |path| *path != dir && path.parent() == *dir)
}

pub fn remove_within<T>(map: &mut PathMap<T>, top: &RelPath) {
    let paths: Vec<_> = within(map, top).map(|(path, _)| path.clone()).collect();
    for path in paths {
        map.remove(&path);
    }
}

/// Where `path` is below `dir`. Unlike `Path::join`, this gives the root no trailing slash.
pub fn locate(dir: &Path, path: &RelPath) -> PathBuf {
    if path.is_root() { dir.to_owned() } else { dir.join(path.as_path()) }
}
