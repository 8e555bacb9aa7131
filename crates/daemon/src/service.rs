//! What all requests share.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use neuron_fusefs::HistoryMount;
use neuron_model::api::{Build, DaemonDoc, DaemonStop};
use neuron_model::{At, Cancellation, Entry, ProjectId, Result};
use neuron_store_db::{STORE, Store};
use neuron_worktree::Progress;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};

use crate::bell::Bell;
use crate::lock::PathLocks;
use crate::project::{Project, Registration};
use crate::review::Reviews;
use crate::{Layout, this_build};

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
    pub stopping: AtomicBool,
    /// Ends the daemon's own long work when it stops.
    pub stopped: Cancellation,
    /// Changes whenever a request begins or ends.
    pub activity: watch::Sender<()>,
    build: Build,
    pub projects: Mutex<BTreeMap<ProjectId, Arc<Project>>>,
    history_mounts: Mutex<HashMap<PathBuf, (ProjectId, HistoryMount)>>,
    /// What requests that hold no lock are reading.
    pub held: Mutex<Vec<Weak<[Entry]>>>,
    pub locks: PathLocks,
}

impl Service {
    pub fn new(store: Arc<Store>, layout: Layout) -> Result<Arc<Self>> {
        let registered = store.newest::<Registration>(STORE).collect::<Result<Vec<_>>>()?;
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
            stopped: Cancellation::default(),
            activity: watch::Sender::default(),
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

    /// For a scan that no client has asked for.
    pub fn own_progress(&self) -> Progress {
        Progress { cancellation: self.stopped.clone(), ..Progress::default() }
    }

    /// What neither snapshots nor turns may see.
    pub fn private(&self) -> Vec<PathBuf> {
        self.layout.private().into_iter().chain(self.live_mounts().keys().cloned()).collect()
    }

    /// The history mounts, less those that somebody has unmounted behind our back.
    pub fn live_mounts(&self) -> MutexGuard<'_, HashMap<PathBuf, (ProjectId, HistoryMount)>> {
        let mut mounts = self.history_mounts.lock();
        mounts.retain(|_, (_, mount)| mount.is_alive());
        mounts
    }

    pub fn describe(&self) -> DaemonDoc {
        let socket = Some(self.layout.socket().as_path().into());
        let git = neuron_worktree::git::find_program().map(|program| program.as_path().into());
        DaemonDoc { running: !self.should_leave(), pid: Some(std::process::id()), socket, build: Some(self.build), git }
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
    pub fn is_in_use(&self) -> bool {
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

    /// Cancels scans and long captures, waits for operations under way, turns running turns into drafts, and unmounts.
    pub fn shut_down(&self) {
        self.stopping.store(true, SeqCst);
        self.stopped.cancel();
        for project in self.all_projects() {
            project.captures.lock().values().for_each(Cancellation::cancel);
        }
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
}
