//! Moves git's objects between the store and a repository.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use neuron_git::Git;
use neuron_model::{Bytes, Cancellation, Content, Entry, GitActions, TreeId};
use neuron_store_db::{Store, Trust};

use crate::vcs::replica::{Parts, replica};

/// Sees to it that the repository has every object that `actions` name. Git may have pruned them since they were imported.
pub fn ensure_objects(store: &Store, git: &Git, actions: &GitActions, cancellation: &Cancellation) -> io::Result<()> {
    if git.missing(&actions.needed_objects())?.is_empty() {
        return Ok(());
    }
    import(store, git, &actions.objects, cancellation)?;
    match git.missing(&actions.needed_objects())?.first() {
        Some(object) => Err(io::Error::other(format!("git no longer has the object {object:.10}"))),
        None => Ok(()),
    }
}

pub fn import(store: &Store, git: &Git, metadata: &[TreeId], cancellation: &Cancellation) -> io::Result<()> {
    let objects = Bytes::from(git.repository.common_dir.join("objects").as_path());
    for &tree in metadata {
        git.import(&replica(store, tree, Some(&objects), Parts::All, cancellation)?)?;
    }
    Ok(())
}

/// Stores a directory of objects that git has made in a replica.
pub fn store_directory(store: &Store, dir: &Path) -> io::Result<TreeId> {
    let mut entries = Vec::new();
    for found in fs::read_dir(dir)? {
        let (path, name) = found.map(|found| (found.path(), found.file_name()))?;
        let entry = if path.is_dir() {
            Entry::Dir { tree: store_directory(store, &path)?, mode: 0o700 }
        } else {
            let (blob, size) = store.put_stream(File::open(&path)?, path.metadata()?.len(), &path, Trust::Index)?;
            Entry::File { blob, size, mode: 0o600 }
        };
        entries.push((name.into_encoded_bytes().into(), entry));
    }
    Ok(store.put_tree(entries.into_iter().collect())?)
}
