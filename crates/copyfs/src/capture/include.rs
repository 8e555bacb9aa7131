//! Scratch as changes against the person's files, for publishing it on request.

use std::path::Path;

use neuron_model::{At, Cancellation, Content, Found, Leaf, RelPath, Result};
use neuron_store_db::Trust;
use neuron_workspace::{HostFiles, Included};
use neuron_worktree::{Root, Stamp, is_metadata_name};

use crate::capture::reader::{Reader, store_from};
use crate::disk::files::is_dir;
use crate::mirror::contents::is_storable;
use crate::mirror::relocation::{may_name_project, relocated};

impl Reader<'_> {
    /// Stores the scratch at and below `scopes`, and returns it with the directories that lead to it. `own_path` is
    /// where the mirror is during a turn.
    pub fn included(
        self,
        scopes: &[RelPath],
        own_path: &Path,
        host: &HostFiles,
        cancellation: &Cancellation,
    ) -> Result<Vec<Included>> {
        let scratch = &self.mirror.scratch;
        let mut waiting = scratch.replaced.clone();
        waiting.extend(scratch.holders.iter().map(|holder| (holder.clone(), None)));
        let mut found = Vec::new();
        while let Some((path, replaced)) = waiting.pop_first() {
            let is_inside = scopes.iter().any(|scope| path.is_within(scope));
            let leads_there = self.now.has_dir(&path) && scopes.iter().any(|scope| scope.is_within(&path));
            if !(is_inside || leads_there) || path.components().any(is_metadata_name) {
                continue;
            }
            let before = self.before(&path, replaced, host, cancellation)?;
            let after = match self.now.stamps.get(&path).filter(|stamp| is_storable(stamp)) {
                None => Found::Absent,
                Some(stamp) if is_dir(stamp) && before.is_dir() => before.clone(),
                Some(stamp) if is_dir(stamp) => Found::Leaf(Leaf::Dir { mode: stamp.permissions() }),
                Some(_) => match self.store_file(&path, cancellation)?.leaf() {
                    Some(leaf) => Found::Leaf(self.for_project(&path, leaf, own_path)?),
                    None => Found::Opaque,
                },
            };
            if before.is_dir() && !after.is_dir() {
                // What the person has put in this directory since would go with it.
                let dir = self.mirror.host_path(&path);
                for name in host.names(&dir).at("list", &dir)? {
                    waiting.entry(path.join(&name)).or_insert(None);
                }
            }
            found.push(Included { path, before, after });
        }
        Ok(found)
    }

    /// `leaf`, which names the project wherever an installer has written the mirror's own path into it.
    fn for_project(self, path: &RelPath, leaf: Leaf, own_path: &Path) -> Result<Leaf> {
        if let Leaf::File { blob, size, mode } = leaf
            && may_name_project(path, size)
            && let Some(text) =
                relocated(&self.store.read(blob, 0, size as usize)?, own_path, self.mirror.host.as_path())
        {
            let (blob, size) = self.store.put_stream(&text[..], text.len() as u64, path.as_path(), Trust::Index)?;
            return Ok(Leaf::File { blob, size, mode });
        }
        Ok(leaf)
    }

    /// The person's file, if it still has the stamp that it had when it was borrowed.
    fn before(
        self,
        path: &RelPath,
        borrowed: Option<Stamp>,
        host: &HostFiles,
        cancellation: &Cancellation,
    ) -> Result<Found> {
        let is_as_borrowed = || self.mirror.host_stamp(host, path) == Ok(borrowed);
        match self.mirror.host_stamp(host, path) {
            Ok(Some(stamp)) if is_dir(&stamp) => Ok(Found::Leaf(Leaf::Dir { mode: stamp.permissions() })),
            Ok(None) if borrowed.is_none() => Ok(Found::Absent),
            Ok(theirs) if theirs == borrowed => {
                let found =
                    store_from(self.store, &Root::open(self.mirror.host.as_path(), Vec::new())?, path, cancellation)?;
                Ok(if is_as_borrowed() { found } else { Found::Opaque })
            }
            Ok(_) | Err(_) => Ok(Found::Opaque),
        }
    }
}
