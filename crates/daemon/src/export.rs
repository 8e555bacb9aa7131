//! Writes a stored tree into a directory that is no project.

use std::fs::{self, File};
use std::path::Path;

use neuron_model::{At, Content, Entry, Result, TreeId};
use neuron_store_db::Store;

/// Writes the files and directories under those top-level names of `tree` that pass `wanted`. Links are left out, so
/// nothing that is written later can be led elsewhere.
pub fn write_plain(store: &Store, tree: TreeId, dir: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<()> {
    fs::create_dir_all(dir).at("create", dir)?;
    for (name, entry) in store.tree(tree)?.entries().iter().filter(|(name, _)| wanted(name)) {
        let path = dir.join(name.as_path());
        match *entry {
            Entry::File { blob, .. } => {
                File::create(&path).and_then(|mut file| store.reader(blob).copy_to(&mut file)).at("write", &path)?;
            }
            Entry::Dir { tree, .. } => write_plain(store, tree, &path, &|_| true)?,
            Entry::Symlink { .. } | Entry::Borrowed | Entry::Unreadable => {}
        }
    }
    Ok(())
}
