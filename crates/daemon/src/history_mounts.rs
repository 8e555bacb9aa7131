//! The read-only mounts of projects' histories.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use neuron_engine::{Answer, Engine};
use neuron_fusefs::{History, HistoryMount, Item};
use neuron_model::api::{MountHistory, UnmountHistory};
use neuron_model::{Entry, ProjectId};
use parking_lot::{Mutex, MutexGuard};

use crate::history_tree::{HistoryTree, stored};

#[derive(Default)]
pub struct HistoryMounts(Mutex<HashMap<PathBuf, (ProjectId, HistoryMount)>>);

impl HistoryMounts {
    /// The mounts, less those that somebody else has unmounted.
    fn alive(&self) -> MutexGuard<'_, HashMap<PathBuf, (ProjectId, HistoryMount)>> {
        let mut mounts = self.0.lock();
        mounts.retain(|_, (_, mount)| mount.is_alive());
        mounts
    }

    pub fn mount(&self, engine: &Engine, MountHistory { place, dir, rev }: MountHistory) -> Answer<()> {
        let history = engine.history(&place)?;
        let revision = rev.map(|rev| history.keep_revision(engine, &rev)).transpose()?;
        let root = revision.as_ref().map_or(Item::VirtualDir, |revision| stored(revision.tree, revision.time));
        let (project, path) = (history.journal().project(), history.path().to_owned());
        let filesystem = History::new(engine.store().clone(), Box::new(HistoryTree(history)), root);
        engine.mount_on(dir.as_path(), &path, |dir| {
            // The list is locked first, so that nobody asks for it between the mounting and its entry.
            let mut mounts = self.alive();
            let mount = HistoryMount::new(filesystem, engine.store().home(), dir.to_owned())?;
            mounts.insert(dir.to_owned(), (project, mount));
            Ok(())
        })
    }

    /// Returns whether a history was mounted there.
    pub fn unmount(&self, engine: &Engine, UnmountHistory { dir }: UnmountHistory) -> bool {
        let dir = engine.resolve_links(dir.as_path());
        self.alive().remove(&dir).is_some()
    }

    pub fn unmount_project(&self, project: ProjectId) {
        self.alive().retain(|_, (shown, _)| *shown != project);
    }

    pub fn unmount_all(&self) {
        self.0.lock().clear();
    }

    pub fn mount_points(&self) -> Vec<PathBuf> {
        self.alive().keys().cloned().collect()
    }

    /// The content that the kernel may still ask for.
    pub fn entries_in_use(&self) -> Vec<Entry> {
        self.alive().values().flat_map(|(_, mount)| mount.history.pinned()).collect()
    }

    /// Says that names at most `depth` below the mounts' roots may have changed.
    pub fn refresh(&self, depth: usize) {
        if let Err(error) = self.alive().values().try_for_each(|(_, mount)| mount.refresh(depth)) {
            tracing::warn!("cannot refresh a history mount: {error}");
        }
    }

    pub fn forget_purged(&self) -> io::Result<()> {
        self.alive().values().try_for_each(|(_, mount)| mount.forget_purged())
    }
}
