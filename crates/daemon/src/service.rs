//! What all requests share, and how a request finds its project.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use neuron_fusefs::HistoryMount;
use neuron_model::api::{ApiError, Build, DaemonDoc, DaemonStop, ErrorCode, Place};
use neuron_model::{At, Bytes, Entry, ProjectId, Result};
use neuron_store_db::{Batch, Store};
use neuron_worktree::Root;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use crate::bell::Bell;
use crate::book::Book;
use crate::lock::{PathLock, PathLocks, overlap};
use crate::project::{Locked, NO_PROJECT, Project, Registration, Working};
use crate::review::Reviews;
use crate::{Answer, Layout, this_build};

pub struct Service {
    pub store: Arc<Store>,
    pub layout: Layout,
    pub clients: AtomicUsize,
    /// Numbers mount points, connections and jobs, so that none is used twice.
    pub serial: AtomicU64,
    /// Where this binary is.
    pub program: PathBuf,
    pub bell: Bell,
    pub reviews: Reviews,
    pub leave: Notify,
    stopping: AtomicBool,
    build: Build,
    pub projects: Mutex<BTreeMap<ProjectId, Arc<Project>>>,
    history_mounts: Mutex<HashMap<PathBuf, (ProjectId, HistoryMount)>>,
    /// What requests that hold no lock are reading.
    pub held: Mutex<Vec<Weak<[Entry]>>>,
    pub locks: PathLocks,
}

impl Service {
    pub fn new(store: Arc<Store>, layout: Layout) -> Result<Arc<Self>> {
        let registered = store.newest::<Registration>(NO_PROJECT).collect::<Result<Vec<_>>>()?;
        let watched: Vec<_> = registered.iter().filter(|project| project.watched).map(|project| project.id).collect();
        let projects = registered.into_iter().map(|project| (project.id, Project::new(project)));
        let service = Arc::new(Self {
            history_mounts: Mutex::default(),
            held: Mutex::default(),
            store,
            layout,
            clients: AtomicUsize::new(0),
            serial: AtomicU64::new(0),
            program: std::env::current_exe().at("find", "/proc/self/exe")?,
            bell: Bell::default(),
            reviews: Reviews::default(),
            leave: Notify::new(),
            stopping: AtomicBool::new(false),
            build: this_build(),
            projects: Mutex::new(projects.collect()),
            locks: PathLocks::default(),
        });
        for project in service.all_projects().iter().filter(|project| watched.contains(&project.id)) {
            service.start_watching(project)?;
        }
        service.all_projects().iter().try_for_each(|project| service.attend_if_wanted(project))?;
        Ok(service)
    }

    pub fn all_projects(&self) -> Vec<Arc<Project>> {
        self.projects.lock().values().cloned().collect()
    }

    /// What neither snapshots nor turns may see.
    pub fn private(&self) -> Vec<PathBuf> {
        [&self.layout.store, &self.layout.runtime].into_iter().chain(self.live_mounts().keys()).cloned().collect()
    }

    /// The history mounts, less those that somebody has unmounted behind our back.
    pub fn live_mounts(&self) -> MutexGuard<'_, HashMap<PathBuf, (ProjectId, HistoryMount)>> {
        let mut mounts = self.history_mounts.lock();
        mounts.retain(|_, (_, mount)| mount.is_alive());
        mounts
    }

    pub fn describe(&self) -> DaemonDoc {
        let socket = Some(self.layout.socket().as_path().into());
        DaemonDoc { running: !self.should_leave(), pid: Some(std::process::id()), socket, build: Some(self.build) }
    }

    pub fn stop(&self, request: DaemonStop) -> bool {
        let leaving = !request.only_if_idle || (self.clients.load(SeqCst) == 1 && !self.is_in_use());
        self.stopping.fetch_or(leaving, SeqCst);
        leaving
    }

    /// A broken store is mended by opening it again, which the next daemon does.
    pub fn should_leave(&self) -> bool {
        self.stopping.load(SeqCst) || self.store.is_broken()
    }

    /// Whether leaving would take something away from somebody.
    fn is_in_use(&self) -> bool {
        self.all_projects().iter().any(|project| project.desk.lock().is_in_use())
            || self.all_projects().iter().any(|project| !project.running.lock().is_empty())
            || !self.live_mounts().is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.is_in_use()
            || self
                .all_projects()
                .iter()
                .any(|project| project.watcher.lock().is_some() || project.desk.lock().has_vigil)
    }

    /// Waits for operations under way, turns running turns into drafts, and unmounts.
    pub fn shut_down(&self) {
        self.stopping.store(true, SeqCst);
        for project in self.all_projects() {
            let _lock = self.locks.lock(&project.path);
            let sessions = std::mem::take(&mut project.desk.lock().sessions);
            if !std::mem::take(&mut *project.running.lock()).is_empty() || !sessions.is_empty() {
                // What cannot be captured now is in a checkpoint, for the next daemon.
                let _ = self.enter(&project, None).map(|mut locked| locked.settle_turns());
            }
            project.working.lock().views.clear();
            let jobs: Vec<_> = project.desk.lock().jobs.values().cloned().collect();
            jobs.iter().for_each(|job| self.keep_output(&project, job));
        }
        self.history_mounts.lock().clear();
        self.store.quiesce();
    }

    /// The project that `place` is in. It has no id unless it was one already, or `create` is set.
    pub fn locate(&self, place: &Place, create: bool) -> Answer<Arc<Project>> {
        let (typed, private) = (place.cwd.as_path(), self.private());
        // Resolving a path in one of our own mounts would be a system call on it.
        let is_reserved = |path: &Path| {
            private
                .iter()
                .map(PathBuf::as_path)
                .chain(["/proc", "/sys"].map(Path::new))
                .any(|dir| path.starts_with(dir))
        };
        let real = (typed.is_absolute() && !is_reserved(typed)).then(|| typed.canonicalize().ok()).flatten();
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
            } else if dir.join(".git").symlink_metadata().is_ok() {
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
        if let Some(project) =
            projects.values().find(|project| project.path == top && project.identity == registration.identity)
        {
            return Ok(project.clone());
        }
        registration.id = ProjectId(projects.keys().last().map_or(0, |last| last.0) + 1);
        let mut batch = Batch::default();
        batch.put(NO_PROJECT, &registration.id.0, &registration);
        self.store.commit_lazily(batch)?;
        let project = Project::new(registration);
        projects.insert(project.id, project.clone());
        Ok(project)
    }

    fn enter<'a>(&'a self, project: &'a Project, lock: Option<PathLock<'a>>) -> Answer<Locked<'a>> {
        let book = Book { store: &self.store, project: project.id };
        let editors = book.binding()?.private.into_iter().map(|dir| dir.as_path().to_owned());
        let left_out = editors.filter(|dir| dir.starts_with(&project.path)).chain(self.private()).collect();
        let root = Root::open(&project.path, left_out)?;
        if root.identity()? != project.identity {
            let message = format!("another directory has taken the place of {}", Bytes::from(project.path.as_path()));
            return Err(ApiError::new(ErrorCode::UnsuitableProject, message));
        }
        Ok(Locked {
            service: self,
            project,
            book,
            root,
            working: project.working.lock(),
            sight: Mutex::default(),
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
