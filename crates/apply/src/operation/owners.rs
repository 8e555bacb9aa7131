//! Decides who owns what an operation writes. This matters most when root works in another user's project.
//!
//! Trees have no owners. What is written gets the first of these owners that exists:
//!
//! 1. The owner of what it replaces.
//! 2. The owner that an earlier operation noted when it removed this path.
//! 3. The owner of a file with the same content that the operation removes, since that is a rename.
//! 4. For root, the owner of the directory that it goes into.

use std::collections::HashMap;

use neuron_model::{Action, Leaf, RelPath, Result};
use neuron_store_db::Batch;
use rustix::fs::{AtFlags, statat};

use crate::attributes::Owner;
use crate::files::writer::Writer;

impl Writer<'_> {
    fn owner_of(&self, path: &RelPath) -> Option<Owner> {
        if path.is_root() {
            return Owner::of(self.root).ok();
        }
        statat(self.parent(path).ok()?, path.name(), AtFlags::SYMLINK_NOFOLLOW).ok().map(Owner::from)
    }

    /// The owner for each of `actions`, which are sorted by path. `None` leaves it to the filesystem.
    ///
    /// The owners of what the actions remove are written to the store, and are durable with its next commit.
    pub(crate) fn choose_owners(&self, actions: &[Action]) -> Result<Vec<Option<Owner>>> {
        let present = |action: &Action| action.expected.as_ref().and_then(|_| self.owner_of(&action.path));
        let mut owners: Vec<_> = actions.iter().map(present).collect();
        let mut dirs: HashMap<RelPath, Option<Owner>> = HashMap::new();
        let (mut by_content, mut notes) = (HashMap::new(), Batch::default());
        for (action, owner) in actions.iter().zip(&owners).filter(|(action, _)| action.target.is_none()) {
            let Some(owner) = owner else { continue };
            if let Some(hash) = action.expected.as_ref().and_then(Leaf::hash) {
                by_content.insert(hash, *owner);
            }
            let key = action.path.as_bytes();
            if *dirs.entry(action.path.parent()).or_insert_with_key(|dir| self.owner_of(dir)) != Some(*owner) {
                notes.put(self.project, key, owner);
            } else if self.store.get::<Owner>(self.project, key)?.is_some() {
                notes.delete::<Owner>(self.project, key);
            }
        }

        let is_root = rustix::process::geteuid().is_root();
        for (action, owner) in actions.iter().zip(&mut owners).filter(|(action, _)| action.target.is_some()) {
            if action.expected.is_none() {
                let renamed = action.target.as_ref().and_then(Leaf::hash).and_then(|hash| by_content.get(&hash));
                *owner = self.store.get::<Owner>(self.project, action.path.as_bytes())?.or(renamed.copied());
                if owner.is_none() && is_root {
                    *owner = *dirs.entry(action.path.parent()).or_insert_with_key(|dir| self.owner_of(dir));
                }
            }
            if action.targets_dir() {
                dirs.insert(action.path.clone(), *owner);
            }
        }
        if !notes.is_empty() {
            self.store.commit_lazily(notes)?;
        }
        Ok(owners)
    }
}
