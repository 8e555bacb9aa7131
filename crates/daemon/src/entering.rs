//! How a request finds its project, and takes its lock.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use neuron_model::ProjectId;
use neuron_model::api::{ApiError, ErrorCode, Place};
use neuron_store_db::{Batch, STORE};
use neuron_worktree::{Root, is_checkout};
use parking_lot::{Mutex, MutexGuard};

use crate::book::Book;
use crate::dispatch::Call;
use crate::lock::{PathLock, overlap};
use crate::project::{Locked, NO_PROJECT, Project, Registration, Working};
use crate::service::Service;
use crate::{Answer, links};

impl Service {
    /// The project that `place` is in. It has no id unless it was one already, or `create` is set.
    pub fn locate(&self, place: &Place, create: bool) -> Answer<Arc<Project>> {
        let (typed, private) = (place.cwd.as_path(), self.private());
        let is_reserved = |path: &Path| {
            private
                .iter()
                .map(PathBuf::as_path)
                .chain(["/proc", "/sys"].map(Path::new))
                .any(|dir| path.starts_with(dir))
        };
        let real = (typed.is_absolute() && !is_reserved(typed)).then(|| links::resolve(typed, &[]));
        let cwd = real.as_deref().unwrap_or(typed);
        let counts =
            |dir: &Path| dir.parent().is_some() && place.home.as_ref().is_none_or(|home| home.as_path() != dir);
        if is_reserved(cwd) || !cwd.is_absolute() || !counts(cwd) {
            let error = ApiError::new(ErrorCode::UnsuitableProject, format!("{} cannot be a project", place.cwd));
            return Err(error.hint("change to the project's own directory, or name it with -C"));
        }
        let (mut top, known) = (cwd, self.all_projects());
        for dir in cwd.ancestors().filter(|dir| counts(dir)) {
            if let Some(project) = known.iter().rfind(|project| project.path == dir && project.is_still_there()) {
                return Ok(project.clone());
            } else if is_checkout(dir) {
                top = dir;
                break;
            }
        }
        let mut registration = Registration {
            id: NO_PROJECT,
            path: top.into(),
            identity: Root::open(top, Vec::new())?.identity()?,
            watched: false,
        };
        if !create {
            return Ok(Project::new(registration));
        }
        let mut projects = self.projects.lock();
        if let Some(project) = projects.values().find(|project| project.path == top && project.is_still_there()) {
            return Ok(project.clone());
        }
        registration.id = ProjectId(projects.keys().last().map_or(0, |last| last.0) + 1);
        let mut batch = Batch::default();
        batch.put(STORE, &registration.id.0, &registration);
        self.store.commit_lazily(batch)?;
        let project = Project::new(registration);
        projects.insert(project.id, project.clone());
        Ok(project)
    }

    pub fn enter<'a>(&'a self, project: &'a Project, lock: Option<PathLock<'a>>) -> Answer<Locked<'a>> {
        let book = Book { store: &self.store, project: project.id };
        let editors = book.binding()?.private.into_iter().map(|dir| dir.as_path().to_owned());
        let left_out = editors.filter(|dir| dir.starts_with(&project.path)).chain(self.private()).collect();
        let root = Root::open(&project.path, left_out)?;
        if !root.is(project.identity)? {
            return Err(project.displaced());
        }
        Ok(Locked {
            service: self,
            project,
            book,
            root,
            working: project.working.lock(),
            sight: Mutex::default(),
            limits: OnceLock::new(),
            cancellation: self.stopped.clone(),
            _lock: lock,
        })
    }

    /// Takes the project's lock, once whatever was interrupted in it, or in a project that overlaps it, is settled.
    pub fn lock<'a>(&'a self, project: &'a Project) -> Answer<Locked<'a>> {
        let is_neighbour = |other: &&Arc<Project>| other.id != project.id && overlap(&other.path, &project.path);
        let neighbours: Vec<_> = self.projects.lock().values().filter(is_neighbour).cloned().collect();
        for other in neighbours.iter().filter(|other| other.unsettled.load(SeqCst) && other.is_still_there()) {
            self.lock_alone(other)?;
        }
        self.lock_alone(project)
    }

    /// As [`Self::lock`], for long work that ends with the client of `call`.
    pub fn lock_for<'a>(&'a self, project: &'a Project, call: &Call) -> Answer<Locked<'a>> {
        let mut locked = self.lock(project)?;
        locked.cancellation = call.progress.cancellation.clone();
        Ok(locked)
    }

    fn wait_for<'a>(&'a self, project: &Project) -> Answer<PathLock<'a>> {
        let lock = self.locks.lock(&project.path);
        if self.stopping.load(SeqCst) || project.retired.load(SeqCst) {
            return Err(ApiError::new(ErrorCode::Daemon, "the daemon is stopping, or has just let go of a project")
                .hint("try again"));
        }
        Ok(lock)
    }

    /// The lock, for work on a project's records alone. Its directory need not be there.
    pub fn lock_records<'a>(&'a self, project: &'a Project) -> Answer<(PathLock<'a>, MutexGuard<'a, Working>)> {
        Ok((self.wait_for(project)?, project.working.lock()))
    }

    fn lock_alone<'a>(&'a self, project: &'a Project) -> Answer<Locked<'a>> {
        let lock = self.wait_for(project)?;
        let mut locked = self.enter(project, Some(lock))?;
        locked.settle()?;
        Ok(locked)
    }

    /// Runs `work` under the lock of the project that `place` is in, without making it one.
    pub fn with_lock<T>(&self, place: &Place, work: impl FnOnce(&mut Locked<'_>) -> Answer<T>) -> Answer<T> {
        let project = self.locate(place, false)?;
        work(&mut self.lock(&project)?)
    }

    /// As [`Self::with_lock`], for long work that ends with the client of `call`.
    pub fn with_lock_for<T>(
        &self,
        place: &Place,
        call: &Call,
        work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
    ) -> Answer<T> {
        let project = self.locate(place, false)?;
        work(&mut self.lock_for(&project, call)?)
    }

    /// The records of the project that `place` is in. This waits for the lock only if something is unfinished.
    pub fn read(&self, place: &Place) -> Answer<(Arc<Project>, Book<'_>)> {
        let project = self.locate(place, false)?;
        if (project.unsettled.load(SeqCst) || project.busy.load(SeqCst)) && project.id != NO_PROJECT {
            self.lock(&project)?;
        }
        let book = Book { store: &self.store, project: project.id };
        Ok((project, book))
    }
}
