//! The kinds of workspace that an engine has. A thread has a workspace of only one kind at a time.

use std::path::PathBuf;
use std::sync::Arc;

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{ProjectId, Result, ThreadName, WorkspaceChoice, WorkspaceKind};
use neuron_workspace::Backend;

use crate::base::Answer;

#[derive(Clone)]
pub struct Backends {
    pub preferred: Arc<dyn Backend>,
    pub fallback: Option<Arc<dyn Backend>>,
}

impl Backends {
    fn all(&self) -> impl Iterator<Item = &Arc<dyn Backend>> {
        std::iter::once(&self.preferred).chain(&self.fallback)
    }

    pub fn choose(&self, choice: WorkspaceChoice) -> Answer<&Arc<dyn Backend>> {
        let kind = match choice {
            WorkspaceChoice::Auto => {
                return Ok(self
                    .fallback
                    .as_ref()
                    .filter(|_| !self.preferred.is_available())
                    .unwrap_or(&self.preferred));
            }
            WorkspaceChoice::Fuse => WorkspaceKind::Fuse,
            WorkspaceChoice::Copy => WorkspaceKind::Copy,
        };
        let found = self.all().find(|backend| backend.kind() == kind);
        found.ok_or_else(|| ApiError::new(ErrorCode::Usage, "this program has no workspace of that kind"))
    }

    /// The backend that has the thread's workspace, if any has.
    pub fn of(&self, project: ProjectId, thread: &ThreadName) -> Result<Option<&Arc<dyn Backend>>> {
        for backend in self.all() {
            if backend.threads(project)?.contains(thread) {
                return Ok(Some(backend));
            }
        }
        Ok(None)
    }

    /// The project's threads that have a workspace, open or not.
    pub fn threads(&self, project: ProjectId) -> Result<Vec<ThreadName>> {
        Ok(self.all().map(|backend| backend.threads(project)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Where the thread's workspace may have files.
    pub fn directories(&self, project: ProjectId, thread: &ThreadName) -> Vec<PathBuf> {
        self.all().map(|backend| backend.directory(project, thread)).collect()
    }

    /// Where the project's workspaces may have files.
    pub fn project_directories(&self, project: ProjectId) -> Vec<PathBuf> {
        self.all().map(|backend| backend.project_directory(project)).collect()
    }
}
