//! The list of a store's projects.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use neuron_model::{ProjectId, Result};
use parking_lot::Mutex;

use super::project::Project;

#[derive(Default)]
pub struct Registry(Mutex<BTreeMap<ProjectId, Arc<Project>>>);

impl Registry {
    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Project>> {
        self.0.lock().values().cloned().collect()
    }

    pub fn get(&self, id: ProjectId) -> Option<Arc<Project>> {
        self.0.lock().get(&id).cloned()
    }

    pub fn insert(&self, project: Arc<Project>) {
        self.0.lock().insert(project.id, project);
    }

    pub fn remove(&self, id: ProjectId) {
        self.0.lock().remove(&id);
    }

    /// The project whose directory is at `path`, or else the one that `register` makes with the next free id.
    pub fn at_or_insert(
        &self,
        path: &Path,
        register: impl FnOnce(ProjectId) -> Result<Arc<Project>>,
    ) -> Result<Arc<Project>> {
        let mut projects = self.0.lock();
        if let Some(project) = projects.values().find(|project| project.path() == path && project.is_still_there()) {
            return Ok(project.clone());
        }
        let project = register(ProjectId(projects.keys().last().map_or(0, |last| last.0) + 1))?;
        projects.insert(project.id, project.clone());
        Ok(project)
    }
}
