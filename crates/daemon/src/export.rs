//! Writes a stored tree into a directory that is no project.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use neuron_model::api::Export;
use neuron_model::{At, Content, Entry, Result, TreeId};
use neuron_store_db::Store;
use rayon::prelude::*;

use crate::Answer;
use crate::service::Service;

#[derive(Clone, Copy, PartialEq)]
pub enum Fidelity {
    /// With links and permission bits.
    Exact,
    /// Without, so that nothing written or read there later can be led elsewhere or refused.
    Plain,
}

/// Writes those top-level entries of `tree` that pass `wanted` into `dir`. Nothing that is there is replaced.
pub fn write_tree(
    store: &Store,
    tree: TreeId,
    dir: &Path,
    fidelity: Fidelity,
    wanted: &(dyn Fn(&[u8]) -> bool + Sync),
) -> Result<()> {
    store.tree(tree)?.entries().par_iter().filter(|(name, _)| wanted(name)).try_for_each(|(name, entry)| {
        let path = dir.join(name.as_path());
        let mode = match *entry {
            Entry::File { blob, mode, .. } => {
                let mut file = File::create_new(&path).at("create", &path)?;
                // Half a file must not pass for a whole one.
                store
                    .reader(blob)
                    .copy_to(&mut file)
                    .inspect_err(|_| drop(fs::remove_file(&path)))
                    .at("write", &path)?;
                mode
            }
            Entry::Dir { tree, mode } => {
                fs::create_dir(&path).at("create", &path)?;
                write_tree(store, tree, &path, fidelity, &|_| true)?;
                mode
            }
            Entry::Symlink { ref target } if fidelity == Fidelity::Exact => {
                return symlink(target.as_path(), &path).at("create", &path);
            }
            Entry::Symlink { .. } | Entry::Borrowed | Entry::Unreadable => return Ok(()),
        };
        if fidelity == Fidelity::Exact {
            fs::set_permissions(&path, Permissions::from_mode(mode)).at("change", &path)
        } else {
            Ok(())
        }
    })
}

impl Service {
    pub fn export(&self, Export { place, rev, dir }: Export) -> Answer<()> {
        let held = self.hold_rev(&self.read(&place)?.1, &rev)?;
        self.check_vacant(dir.as_path())?;
        Ok(write_tree(&self.store, held.tree, dir.as_path(), Fidelity::Exact, &|_| true)?)
    }
}
