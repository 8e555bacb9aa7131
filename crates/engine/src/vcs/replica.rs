//! Writes the git metadata that was kept with a turn out of the store, so that git can read it.

use std::{fs, io};

use neuron_git::{Replica, UNFINISHED};
use neuron_model::{At, Bytes, Cancellation, Content, Entry, Found, GitWork, KeptRepository, RelPath, Result, TreeId};
use neuron_planner::edit_tree;
use neuron_store_db::Store;
use tempfile::TempDir;

use crate::base::write_tree::{Fidelity, write_tree};

/// No more of a repository's configuration is read.
const LARGEST_CONFIG: usize = 1 << 20;

/// Writes the top-level entries of `tree` that pass `wanted` to a new temporary directory in the store, without links.
pub fn write_out(store: &Store, tree: TreeId, wanted: &(dyn Fn(&[u8]) -> bool + Sync)) -> Result<TempDir> {
    let parent = store.home().join("tmp");
    let dir =
        fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).at("create a directory in", &parent)?;
    write_tree(store, tree, dir.path(), Fidelity::Plain, wanted, &Cancellation::default())?;
    Ok(dir)
}

/// What a replica has.
#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    /// Only the objects.
    Objects,
    /// The refs and the objects.
    Refs,
    /// Also the index, the reflogs, LFS files, and the marks of an unfinished merge.
    All,
}

/// `objects` is the person's object directory.
pub fn replica(
    store: &Store,
    metadata: TreeId,
    objects: Option<&Bytes>,
    parts: Parts,
    cancellation: &Cancellation,
) -> Result<Replica> {
    let config = match store.tree(metadata)?.get(b"config") {
        Some(&Entry::File { blob, .. }) => store.read(blob, 0, LARGEST_CONFIG)?,
        _ => Vec::new(),
    };
    let is_further_part =
        |name: &[u8]| is_index(name) || UNFINISHED.iter().chain(&["logs", "lfs"]).any(|known| known.as_bytes() == name);
    let is_wanted = |name: &[u8]| match parts {
        Parts::Objects => name == b"objects",
        Parts::Refs => Replica::wants(name),
        Parts::All => Replica::wants(name) || is_further_part(name),
    };
    // There may be thousands of these, and nothing reads them.
    let unread: Vec<_> = RelPath::new("logs/refs/remotes").into_iter().map(|path| (path, Found::Absent)).collect();
    let dir = write_out(store, edit_tree(store, Some(metadata), &unread)?, &is_wanted)?;
    if parts == Parts::Objects {
        // Git takes no directory for a repository without this.
        fs::write(dir.path().join("HEAD"), "ref: refs/heads/none").at("write to", dir.path())?;
    }
    Replica::new(dir, &config, objects, cancellation)
}

pub fn is_index(name: &[u8]) -> bool {
    name == b"index" || name.starts_with(b"sharedindex.")
}

/// Fills in the refs and commits of `kept`, unless that has been done. After an error, `kept` is as it was.
pub fn describe(at_end: &Replica, at_start: Option<&Replica>, kept: &mut KeptRepository) -> io::Result<()> {
    let Some(start) = &kept.undescribed_since else { return Ok(()) };
    let (known, work) = at_end.work_since(start, at_start)?;
    (kept.known, kept.undescribed_since) = (known, None);
    kept.work = GitWork { state: kept.work.state, ..work };
    Ok(())
}
