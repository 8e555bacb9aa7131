//! Writes the git metadata that was kept with a turn out of the store, so that git can read it.

use std::{fs, io};

use neuron_git::Replica;
use neuron_model::{At, Bytes, Cancellation, Content, Entry, KeptRepository, Result, TreeId};
use neuron_store_db::Store;
use tempfile::TempDir;

use crate::base::write_tree::{Fidelity, write_tree};

/// No more of a repository's configuration is read.
const LARGEST_CONFIG: usize = 1 << 20;

/// Writes the top-level entries of `tree` that pass `wanted` to a new temporary directory in the store, without links.
pub(super) fn write_out(store: &Store, tree: TreeId, wanted: &(dyn Fn(&[u8]) -> bool + Sync)) -> Result<TempDir> {
    let parent = store.home().join("tmp");
    let dir =
        fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).at("create a directory in", &parent)?;
    write_tree(store, tree, dir.path(), Fidelity::Plain, wanted, &Cancellation::default())?;
    Ok(dir)
}

/// `objects` is the person's object directory.
pub fn replica(
    store: &Store,
    metadata: TreeId,
    objects: Option<&Bytes>,
    cancellation: &Cancellation,
) -> Result<Replica> {
    let config = match store.tree(metadata)?.get(b"config") {
        Some(&Entry::File { blob, .. }) => store.read(blob, 0, LARGEST_CONFIG)?,
        _ => Vec::new(),
    };
    Replica::new(write_out(store, metadata, &Replica::wants)?, &config, objects, cancellation)
}

/// Fills in the refs and commits of `kept`, unless that has been done. `at_end` is the replica of its metadata.
///
/// The outer error is the store's. The inner one is git's, and leaves `kept` as it was.
pub fn describe(
    store: &Store,
    at_end: &Replica,
    kept: &mut KeptRepository,
    cancellation: &Cancellation,
) -> Result<io::Result<()>> {
    let Some(start) = &kept.undescribed_since else { return Ok(Ok(())) };
    let at_start = start.metadata.map(|tree| replica(store, tree, kept.objects.as_ref(), cancellation)).transpose()?;
    Ok(at_end.work_since(start, at_start.as_ref()).map(|(known, work)| {
        kept.known = known;
        kept.work = work;
        kept.undescribed_since = None;
    }))
}
