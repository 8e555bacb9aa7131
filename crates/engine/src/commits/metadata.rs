//! A repository's metadata as a stored tree: its common directory, with a linked worktree's own directory as [`OWN_DIR`].

use std::path::Path;

use neuron_git::{OWN_DIR, Repository};
use neuron_model::{Bytes, Content, Entry, Head, RelPath, Result, TreeId};
use neuron_store_db::Store;
use neuron_workspace::Workspace;

/// No more is read of a configuration, or of a file that holds one path.
const LARGEST_FILE: usize = 1 << 20;

fn with_own_dir(store: &Store, common: TreeId, own: Option<TreeId>) -> Result<TreeId> {
    let own = own.map(|tree| (OWN_DIR.into(), Entry::Dir { tree, mode: 0o700 }));
    let common = store.tree(common)?;
    store.put_tree(
        common.entries().iter().filter(|(name, _)| **name != *OWN_DIR.as_bytes()).cloned().chain(own).collect(),
    )
}

/// Stores the metadata as the turn left it, without what is only borrowed. `None` if the turn left no repository.
pub fn at_end(store: &Store, workspace: &dyn Workspace, repository: &Repository) -> Result<Option<TreeId>> {
    let Repository { git_dir, common_dir } = repository;
    let Some(common) = workspace.store_entries(common_dir, &|_| true)? else { return Ok(None) };
    if store.tree(common)?.get(b"HEAD").is_none() {
        return Ok(None);
    }
    let own = if git_dir == common_dir { None } else { workspace.store_entries(git_dir, &|_| true)? };
    with_own_dir(store, common, own).map(Some)
}

/// The metadata as the turn's snapshot froze it, if it did.
pub fn at_start(store: &Store, head: &Head, repository: &Repository) -> Result<Option<TreeId>> {
    let (Some(common), Ok(inside)) = (head.metadata, repository.git_dir.strip_prefix(&repository.common_dir)) else {
        return Ok(None);
    };
    let own = match RelPath::new(inside) {
        Ok(inside) if !inside.is_root() => store.entry(common, &inside)?.as_ref().and_then(Entry::tree),
        _ => None,
    };
    with_own_dir(store, common, own).map(Some)
}

pub fn entry(store: &Store, tree: TreeId, path: &str) -> Result<Option<Entry>> {
    RelPath::new(path).map_or(Ok(None), |path| store.entry(tree, &path))
}

/// The start of a small file. It is empty if there is no such file.
pub fn read(store: &Store, tree: TreeId, path: &str) -> Result<Vec<u8>> {
    match entry(store, tree, path)? {
        Some(Entry::File { blob, .. }) => store.read(blob, 0, LARGEST_FILE),
        _ => Ok(Vec::new()),
    }
}

/// The path that a line of a file in `dir` names, without looking at the filesystem.
pub fn named_path(dir: &Path, line: &[u8]) -> std::path::PathBuf {
    let mut path = dir.to_owned();
    for component in Bytes::from(line.trim_ascii()).as_path().components() {
        match component {
            std::path::Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
    }
    path
}

/// Whether two trees of metadata differ in git's configuration.
pub fn differ_in_config(store: &Store, trees: [TreeId; 2]) -> Result<bool> {
    let own = |name: &str| format!("{OWN_DIR}/{name}");
    let names = ["config", "config.worktree", "info/exclude", "info/attributes", "info/sparse-checkout"];
    for path in names.map(String::from).into_iter().chain(names.map(own)) {
        if read(store, trees[0], &path)? != read(store, trees[1], &path)? {
            return Ok(true);
        }
    }
    Ok(false)
}
