//! Opens, lists and removes the workspaces of one store.

use std::path::PathBuf;
use std::sync::Arc;

use neuron_model::{ProjectId, Result, ThreadName, WorkspaceKind};
use neuron_store_db::{Batch, Store};
use neuron_workspace::{Backend, Workspace};

use crate::disk::files::remove_all;
use crate::record::{Owner, Records};
use crate::state::{State, hashed_name};
use crate::workspace::CopyWorkspace;

/// Gives each thread a real directory in the store.
pub struct CopyBackend {
    store: Arc<Store>,
    has_mounts: fn() -> bool,
}

impl CopyBackend {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, has_mounts: || true }
    }

    /// `has_mounts` tells whether turns see their workspace at the project's path. It is called only when that matters.
    pub fn asking_about_mounts(self, has_mounts: fn() -> bool) -> Self {
        Self { has_mounts, ..self }
    }
}

impl Backend for CopyBackend {
    fn kind(&self) -> WorkspaceKind {
        WorkspaceKind::Copy
    }

    fn open(&self, project: ProjectId, thread: &ThreadName, left_out: Vec<PathBuf>) -> Result<Arc<dyn Workspace>> {
        let key = &Owner::key(thread)[..];
        if self.store.get::<Owner>(project, key)?.is_none() {
            let mut batch = Batch::default();
            batch.put(project, key, &Owner(thread.clone()));
            self.store.commit_lazily(batch)?;
        }
        let state = State::open(
            self.store.clone(),
            Records::new(project, thread),
            self.directory(project, thread),
            self.has_mounts,
        )?;
        Ok(Arc::new(CopyWorkspace::new(state, left_out)))
    }

    fn threads(&self, project: ProjectId) -> Result<Vec<ThreadName>> {
        self.store.descending(project, Owner::PREFIX).map(|record| record.map(|(_, Owner(thread))| thread)).collect()
    }

    fn directory(&self, project: ProjectId, thread: &ThreadName) -> PathBuf {
        self.project_directory(project).join(hashed_name(thread.as_str().as_bytes()))
    }

    /// FUSE views are in `views/PROJECT`, and no project's id is `copies`.
    fn project_directory(&self, project: ProjectId) -> PathBuf {
        self.store.home().join(format!("views/copies/{project}"))
    }

    fn erase(&self, project: ProjectId, thread: &ThreadName) -> Result<()> {
        let mut records = Records::new(project, thread);
        records.delete_all();
        self.store.commit_lazily(records.changes)?;
        remove_all(&self.directory(project, thread))?;
        // The owner goes last, so that a kill in between leaves something for the next collection to find.
        let mut batch = Batch::default();
        batch.delete::<Owner>(project, &Owner::key(thread));
        self.store.commit_lazily(batch)
    }
}
