//! What all requests share, and how a request finds its project.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

use neuron_model::api::{ApiError, Build, DaemonDoc, DaemonStop, ErrorCode, Place};
use neuron_model::{Bytes, ProjectId, RelPath, Result};
use neuron_store_db::{Batch, Store};
use neuron_worktree::Root;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::book::Book;
use crate::lock::{PathLock, PathLocks, overlap};
use crate::project::{Locked, NO_PROJECT, Project, Registration};
use crate::{Answer, Layout, this_build};

pub struct Service {
    pub store: Arc<Store>,
    pub layout: Layout,
    pub clients: AtomicUsize,
    /// Numbers mount points, so that none is used twice.
    pub mounts: AtomicU64,
    pub leave: Notify,
    stopping: AtomicBool,
    build: Build,
    /// The latest project at each path.
    projects: Mutex<HashMap<PathBuf, Arc<Project>>>,
    locks: PathLocks,
}

impl Service {
    pub fn new(store: Arc<Store>, layout: Layout) -> Result<Self> {
        let registered = store.newest::<Registration>(NO_PROJECT).collect::<Result<Vec<_>>>()?;
        let projects = registered.into_iter().rev().map(Project::new).map(|project| (project.path.clone(), project));
        Ok(Self {
            store,
            layout,
            clients: AtomicUsize::new(0),
            mounts: AtomicU64::new(0),
            leave: Notify::new(),
            stopping: AtomicBool::new(false),
            build: this_build(),
            projects: Mutex::new(projects.collect()),
            locks: PathLocks::default(),
        })
    }

    /// What neither snapshots nor turns may see.
    pub fn private(&self) -> Vec<PathBuf> {
        vec![self.layout.store.clone(), self.layout.runtime.clone()]
    }

    pub fn describe(&self) -> DaemonDoc {
        let socket = Some(self.layout.socket().as_path().into());
        DaemonDoc { running: !self.should_leave(), pid: Some(std::process::id()), socket, build: Some(self.build) }
    }

    pub fn stop(&self, request: DaemonStop) -> bool {
        let leaving = !request.only_if_idle || (self.clients.load(SeqCst) == 1 && !self.has_running_turns());
        self.stopping.fetch_or(leaving, SeqCst);
        leaving
    }

    /// A broken store is mended by opening it again, which the next daemon does.
    pub fn should_leave(&self) -> bool {
        self.stopping.load(SeqCst) || self.store.is_broken()
    }

    pub fn has_running_turns(&self) -> bool {
        self.projects.lock().values().any(|project| !project.running.lock().is_empty())
    }

    /// Waits for operations under way, turns running turns into drafts, and unmounts.
    pub fn shut_down(&self) {
        self.stopping.store(true, SeqCst);
        let projects: Vec<_> = self.projects.lock().values().cloned().collect();
        for project in projects {
            let _lock = self.locks.lock(&project.path);
            if !std::mem::take(&mut *project.running.lock()).is_empty() {
                // What cannot be captured now is in a checkpoint, for the next daemon.
                let _ = self.enter(&project, None).map(|mut locked| locked.settle_turns());
            }
            project.working.lock().views.clear();
        }
        self.store.quiesce();
    }

    /// The project that `place` is in. It has no id unless it was one already, or `create` is set.
    pub fn locate(&self, place: &Place, create: bool) -> Answer<Arc<Project>> {
        let cwd = place.cwd.as_path();
        let counts =
            |dir: &Path| dir.parent().is_some() && place.home.as_ref().is_none_or(|home| home.as_path() != dir);
        let reserved =
            self.private().into_iter().chain(["/proc", "/sys"].map(PathBuf::from)).any(|dir| cwd.starts_with(dir));
        if reserved || !cwd.is_absolute() || !counts(cwd) {
            let error = ApiError::new(ErrorCode::UnsuitableProject, format!("{} cannot be a project", place.cwd));
            return Err(error.hint("change to the project's own directory, or name it with -C"));
        }
        let mut top = cwd;
        for dir in cwd.ancestors().filter(|dir| counts(dir)) {
            let known = self.projects.lock().get(dir).cloned();
            if let Some(project) = known.filter(|project| is_still_there(project)) {
                return Ok(project);
            } else if dir.join(".git").symlink_metadata().is_ok() {
                top = dir;
                break;
            }
        }
        let mut registration =
            Registration { id: NO_PROJECT, path: top.into(), identity: Root::open(top)?.identity()? };
        if !create {
            return Ok(Project::new(registration));
        }
        let mut projects = self.projects.lock();
        if let Some(project) = projects.get(top).filter(|project| project.identity == registration.identity) {
            return Ok(project.clone());
        }
        registration.id = ProjectId(projects.values().map(|project| project.id.0).max().unwrap_or(0) + 1);
        let mut batch = Batch::default();
        batch.put(NO_PROJECT, &registration.id.0, &registration);
        self.store.commit_lazily(batch)?;
        let project = Project::new(registration);
        projects.insert(top.to_owned(), project.clone());
        Ok(project)
    }

    fn enter<'a>(&'a self, project: &'a Project, lock: Option<PathLock<'a>>) -> Answer<Locked<'a>> {
        let root = Root::open(&project.path)?;
        if root.identity()? != project.identity {
            let message = format!("another directory has taken the place of {}", Bytes::from(project.path.as_path()));
            return Err(ApiError::new(ErrorCode::UnsuitableProject, message));
        }
        let book = Book { store: &self.store, project: project.id };
        Ok(Locked { service: self, project, book, root, working: project.working.lock(), _lock: lock })
    }

    /// Takes the project's lock, once whatever was interrupted in it, or in a project that overlaps it, is settled.
    pub fn lock<'a>(&'a self, project: &'a Project) -> Answer<Locked<'a>> {
        let is_neighbour = |other: &&Arc<Project>| other.id != project.id && overlap(&other.path, &project.path);
        let neighbours: Vec<_> = self.projects.lock().values().filter(is_neighbour).cloned().collect();
        for other in neighbours.iter().filter(|other| other.unsettled.load(SeqCst) && is_still_there(other)) {
            self.lock_alone(other)?;
        }
        self.lock_alone(project)
    }

    fn lock_alone<'a>(&'a self, project: &'a Project) -> Answer<Locked<'a>> {
        let lock = self.locks.lock(&project.path);
        if self.stopping.load(SeqCst) {
            return Err(ApiError::new(ErrorCode::Daemon, "the daemon is stopping").hint("try again"));
        }
        let mut locked = self.enter(project, Some(lock))?;
        locked.settle()?;
        Ok(locked)
    }

    /// Runs `work` under the lock of the project that `place` is in, without making it one.
    pub fn with_lock<T>(&self, place: &Place, work: impl FnOnce(&mut Locked<'_>) -> Answer<T>) -> Answer<T> {
        let project = self.locate(place, false)?;
        work(&mut self.lock(&project)?)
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

fn is_still_there(project: &Project) -> bool {
    Root::open(&project.path).and_then(|root| root.identity()).is_ok_and(|identity| identity == project.identity)
}

impl Project {
    /// A path as it was typed, as a path in the project. It need not exist, and links in the project are not followed.
    pub fn relative(&self, place: &Place, typed: &Bytes) -> Answer<RelPath> {
        let mut path = PathBuf::new();
        for part in place.cwd.as_path().join(typed.as_path()).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        let direct = path.strip_prefix(&self.path).ok();
        let through_link = || path.ancestors().find(|dir| dir.canonicalize().is_ok_and(|real| real == self.path));
        let inside = direct.or_else(|| path.strip_prefix(through_link()?).ok()).filter(|_| !typed.is_empty());
        inside.and_then(|inside| RelPath::new(inside).ok()).ok_or_else(|| {
            ApiError::new(
                ErrorCode::Usage,
                format!("'{typed}' is not in the project {}", Bytes::from(self.path.as_path())),
            )
        })
    }

    pub fn all_relative(&self, place: &Place, typed: &[Bytes]) -> Answer<Vec<RelPath>> {
        typed.iter().map(|path| self.relative(place, path)).collect()
    }
}
