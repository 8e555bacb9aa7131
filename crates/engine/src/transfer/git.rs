//! The part of a repository's metadata that travels with a turn: refs, reflogs, the index and the turn's own objects.
//!
//! The configuration can hold a job's token, so it never leaves. What comes in is treated as a turn's own metadata is, and
//! git reads it only in a replica.

use std::collections::BTreeMap;
use std::path::Path;

use neuron_git::{OWN_DIR, REFS, UNFINISHED, names_sha256};
use neuron_model::{Content, Entry, Found, KeptRepository, Leaf, RelPath, Result, TreeId};
use neuron_planner::edit_tree;
use neuron_store_db::{Store, Trust};

use super::file::{GitFiles, Repository};
use crate::commits::metadata;
use crate::vcs::replica::is_index;

const SHA256_CONFIG: &[u8] = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";

fn travels(path: &RelPath) -> bool {
    let path = path.as_bytes();
    let path = path.strip_prefix(OWN_DIR.as_bytes()).and_then(|rest| rest.strip_prefix(b"/")).unwrap_or(path);
    let top = path.split(|&byte| byte == b'/').next().unwrap_or_default();
    let is_known =
        is_index(top) || REFS.iter().chain(&UNFINISHED).chain(&["logs", "objects"]).any(|name| name.as_bytes() == top);
    let stays = [&b"objects/info/"[..], b"logs/refs/remotes/"].iter().any(|start| path.starts_with(start));
    (is_known || path.starts_with(b"lfs/objects/")) && !stays
}

fn files_of(store: &Store, metadata: TreeId) -> Result<GitFiles> {
    let (mut files, mut waiting) = (Vec::new(), vec![(RelPath::root(), metadata)]);
    while let Some((dir, tree)) = waiting.pop() {
        for (name, entry) in store.tree(tree)?.entries() {
            match *entry {
                Entry::Dir { tree, .. } => waiting.push((dir.join(name), tree)),
                Entry::File { blob, size, .. } => files.push((dir.join(name), blob, size)),
                _ => {}
            }
        }
    }
    files.retain(|(path, ..)| travels(path));
    Ok(files)
}

/// `None` for a repository of which the record does not say how the turn found it.
pub fn describe(store: &Store, kept: &KeptRepository) -> Result<Option<Repository>> {
    if kept.since.is_none() && kept.objects.is_some() {
        return Ok(None);
    }
    let mut after = BTreeMap::new();
    for &tree in kept.earlier.iter().chain([&kept.metadata]) {
        let is_object = |path: &RelPath| matches!(path.components().next(), Some(b"objects" | b"lfs"));
        let files = files_of(store, tree)?.into_iter().filter(|(path, ..)| tree == kept.metadata || is_object(path));
        after.extend(files.map(|file| (file.0.clone(), file)));
    }
    Ok(Some(Repository {
        path: kept.work.repository.clone(),
        is_sha256: names_sha256(&metadata::read(store, kept.metadata, "config")?),
        before: kept.since.map(|since| files_of(store, since)).transpose()?,
        after: after.into_values().collect(),
    }))
}

/// The metadata that has these files, whose content is in the store.
pub fn metadata_of(store: &Store, files: &GitFiles, is_sha256: bool) -> Result<TreeId> {
    let file = |blob, size| Found::Leaf(Leaf::File { blob, size, mode: 0o600 });
    let wanted = files.iter().filter(|(path, ..)| travels(path));
    let mut edits: Vec<_> = wanted.map(|(path, blob, size)| (path.clone(), file(*blob, *size))).collect();
    if is_sha256 {
        let (blob, size) =
            store.put_stream(SHA256_CONFIG, SHA256_CONFIG.len() as u64, Path::new("config"), Trust::Index)?;
        edits.push((RelPath::root().join(b"config"), file(blob, size)));
    }
    edit_tree(store, None, &edits)
}
