//! What all the projects of a store share, and finding the project that a directory is in.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use neuron_apply::{Direct, Seam};
use neuron_journal::{Journal, UNREGISTERED};
use neuron_model::api::{Advice, ApiError, ErrorCode, Place, ProjectDoc};
use neuron_model::{Cancellation, Policy, PolicyRequest, ProjectId, Result, Snapshot, Turn};
use neuron_store_db::{Batch, STORE, Store};
use neuron_workspace::Backend;
use neuron_worktree::{Root, is_checkout};

use super::host::{Host, NoHost};
use super::project::{Project, Registration};
use super::readers::Readers;
use super::registry::Registry;
use super::uploads::Uploads;
use crate::base::Answer;
use crate::base::locks::ProjectLocks;
use crate::base::notifier::Notifier;
use crate::base::paths::LinkResolver;
use crate::base::reservations::{Reservations, Resource};
use crate::base::settings::Settings;
use crate::network::relays::Relays;
use crate::providers::slots::JobSlots;
use crate::workspaces::Workspaces;
use crate::workspaces::backends::Backends;

/// What an engine is made of.
pub struct Options {
    pub store: Arc<Store>,
    /// Provides the workspaces that turns run in.
    pub backend: Arc<dyn Backend>,
    /// Provides another kind of workspace, for turns that ask for it and where `backend` is not available.
    pub fallback: Option<Arc<dyn Backend>>,
    pub host: Arc<dyn Host>,
    /// The person's `config.toml`. It is read whenever a setting is needed.
    pub settings: Option<PathBuf>,
    /// Stands around each write to a project, so that a test can make one fail.
    pub seam: Arc<dyn Seam + Send>,
}

impl Options {
    /// The options for a program that mounts nothing, runs no provider and uses the default settings.
    pub fn new(store: Arc<Store>, backend: Arc<dyn Backend>) -> Self {
        Self { store, backend, fallback: None, host: Arc::new(NoHost), settings: None, seam: Arc::new(Direct) }
    }
}

pub struct Core {
    options: Options,
    pub projects: Registry,
    pub locks: ProjectLocks,
    pub reservations: Reservations,
    pub readers: Readers,
    pub uploads: Uploads,
    pub job_slots: JobSlots,
    pub relays: Relays,
    pub notifier: Arc<Notifier>,
    pub links: LinkResolver,
    last_number: AtomicU64,
    is_stopping: AtomicBool,
    /// Ends the long work that no client has asked for.
    stopped: Cancellation,
}

/// The directories that neither snapshots nor turns may see.
fn private_dirs(store: &Store, host: &dyn Host) -> Vec<PathBuf> {
    let mut dirs = host.private_dirs();
    if !dirs.iter().any(|dir| dir == store.home()) {
        dirs.push(store.home().to_owned());
    }
    dirs
}

impl Core {
    pub fn new(options: Options) -> Self {
        let (for_clients, for_links) = (options.host.clone(), options.host.clone());
        Self {
            options,
            projects: Registry::default(),
            locks: ProjectLocks::default(),
            reservations: Reservations::default(),
            readers: Readers::default(),
            uploads: Uploads::default(),
            job_slots: JobSlots::default(),
            relays: Relays::default(),
            notifier: Arc::new(Notifier::new(move || for_clients.wake_clients())),
            links: LinkResolver::new(move || for_links.mount_points()),
            last_number: AtomicU64::new(0),
            is_stopping: AtomicBool::new(false),
            stopped: Cancellation::default(),
        }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.options.store
    }

    pub fn backends(&self) -> Backends {
        Backends { preferred: self.options.backend.clone(), fallback: self.options.fallback.clone() }
    }

    pub fn host(&self) -> &dyn Host {
        &*self.options.host
    }

    pub fn seam(&self) -> &dyn Seam {
        &*self.options.seam
    }

    pub fn settings(&self) -> Answer<Settings> {
        Settings::load(self.options.settings.as_deref())
    }

    pub fn policy(&self, project: &Project, request: &PolicyRequest) -> Answer<Policy> {
        let policy = self.settings()?.policy(request, |path| self.links.resolve(path) == project.path())?;
        Ok(Policy {
            hide: policy.hide.iter().flat_map(|entry| project.paths.meanings_of_hidden(entry)).collect(),
            ..policy
        })
    }

    pub fn journal(&self, project: &Project) -> Journal<'_> {
        Journal::new(self.store(), project.id)
    }

    /// The directories that neither snapshots nor turns may see.
    pub fn private_dirs(&self) -> Vec<PathBuf> {
        private_dirs(self.store(), self.host())
    }

    /// A number that this engine has not given out before.
    pub fn next_number(&self) -> u64 {
        self.last_number.fetch_add(1, SeqCst)
    }

    /// From now on, no project's lock is granted. Work that is under way goes on.
    pub fn refuse_new_work(&self) {
        self.is_stopping.store(true, SeqCst);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(SeqCst)
    }

    /// For a caller that has just got the project's lock.
    pub fn refuse_if_out_of_service(&self, project: &Project) -> Answer<()> {
        if self.is_stopping() || project.is_retired() {
            let error = ApiError::new(ErrorCode::Daemon, "the daemon is stopping, or has just let go of a project");
            return Err(error.advise(Advice::TryAgain));
        }
        Ok(())
    }

    /// Whether a capture, a merge or the holder of a reservation has released the project's lock, and is to take it again.
    pub fn has_work_without_lock(&self, project: &Project) -> bool {
        project.activity.is_ending_any_turn() || self.reservations.is_reserved(project.path(), Resource::Project)
    }

    /// What ends the long work that no client has asked for. It is cancelled when the engine shuts down.
    pub fn own_cancellation(&self) -> Cancellation {
        self.stopped.clone()
    }

    /// Makes a project in memory. It is not put into the registry.
    pub fn load_project(&self, registration: Registration) -> Arc<Project> {
        let Options { store, host, .. } = &self.options;
        let (store, host) = (store.clone(), host.clone());
        let workspaces = Workspaces::new(self.backends(), registration.id, move || private_dirs(&store, &*host));
        Arc::new(Project::new(registration, workspaces, self.notifier.clone(), self.links.clone()))
    }

    /// The project that `place` is in. If there is none, an unregistered one for the directory that would become it.
    pub fn find_project(&self, place: &Place) -> Answer<Arc<Project>> {
        let private = self.private_dirs();
        let is_reserved = |path: &Path| {
            private.iter().any(|dir| path.starts_with(dir)) || path.starts_with("/proc") || path.starts_with("/sys")
        };
        let can_be_project =
            |dir: &Path| dir.parent().is_some() && place.home.as_ref().is_none_or(|home| home.as_path() != dir);
        let mut cwd = place.cwd.as_path().to_owned();
        if cwd.is_absolute() && !is_reserved(&cwd) {
            cwd = self.links.resolve(&cwd);
        }
        if is_reserved(&cwd) || !cwd.is_absolute() || !can_be_project(&cwd) {
            let error = ApiError::new(ErrorCode::UnsuitableProject, format!("{} cannot be a project", place.cwd));
            return Err(error.advise(Advice::EnterProjectDirectory));
        }
        let known = self.projects.all();
        let mut top = cwd.as_path();
        for dir in cwd.ancestors().filter(|dir| can_be_project(dir)) {
            if let Some(project) = known.iter().rfind(|project| project.path() == dir && project.is_still_there()) {
                return Ok(project.clone());
            }
            if is_checkout(dir) {
                top = dir;
                break;
            }
        }
        let identity = Root::open(top, Vec::new())?.identity()?;
        Ok(self.load_project(Registration { id: UNREGISTERED, path: top.into(), identity, watched: false }))
    }

    /// As [`Self::find_project`], and the project is registered if it was not yet.
    pub fn find_or_create_project(&self, place: &Place) -> Answer<Arc<Project>> {
        let found = self.find_project(place)?;
        if found.is_registered() {
            return Ok(found);
        }
        let register = |id: ProjectId| -> Result<_> {
            let registration = Registration { id, ..found.registration() };
            let mut batch = Batch::default();
            batch.put(STORE, &id.0, &registration);
            self.store().commit_lazily(batch)?;
            Ok(self.load_project(registration))
        };
        Ok(self.projects.at_or_insert(found.path(), register)?)
    }

    pub fn describe_project(&self, project: &Project) -> Result<ProjectDoc> {
        Ok(ProjectDoc {
            id: project.id,
            path: project.path().into(),
            present: project.is_still_there(),
            watched: project.is_watched(),
            turns: self.journal(project).last_number::<Turn>()?,
            snapshots: self.journal(project).last_number::<Snapshot>()?,
        })
    }

    /// Opens the project's directory. Nothing private, and no editor's unsaved text, can be reached through it.
    pub fn open_root(&self, project: &Project) -> Answer<Root> {
        let of_editors = self.journal(project).binding()?.private.into_iter().map(|dir| dir.as_path().to_owned());
        let left_out = of_editors.filter(|dir| dir.starts_with(project.path())).chain(self.private_dirs()).collect();
        let root = Root::open(project.path(), left_out)?;
        if root.is(project.identity)? { Ok(root) } else { Err(project.moved_error()) }
    }
}
