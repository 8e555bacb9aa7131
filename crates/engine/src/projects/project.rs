//! A project in memory.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neuron_journal::UNREGISTERED;
use neuron_model::api::{Advice, ApiError, ErrorCode};
use neuron_model::{Bytes, ProjectId};
use neuron_store_db::{Record, Table};
use neuron_worktree::{Identity, ListenerHandle, Root, Scanner};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use crate::base::locks::ProjectLock;
use crate::base::notifier::{Notifier, ProjectNotifier};
use crate::base::paths::{LinkResolver, ProjectPaths};
use crate::editors::attached::Editors;
use crate::providers::running::Providers;
use crate::workspaces::Workspaces;

/// The record that makes a directory a project.
#[derive(Serialize, Deserialize)]
pub struct Registration {
    pub id: ProjectId,
    pub path: Bytes,
    pub identity: Identity,
    /// Whether the person's saves are snapshotted.
    pub watched: bool,
}

impl Record for Registration {
    const TABLE: Table = Table::Projects;
    type Key = u64;
}

/// Each public part guards its own state, and can be used without the project's lock.
pub struct Project {
    pub id: ProjectId,
    pub paths: ProjectPaths,
    pub identity: Identity,
    pub activity: Activity,
    pub editors: Editors,
    pub providers: Providers,
    pub notifier: Arc<ProjectNotifier>,
    files: Mutex<Files>,
    /// Whether the journal may hold an operation or a turn that nobody is finishing.
    may_need_recovery: AtomicBool,
    /// Whether an operation is being applied or recovered. It stays set if the holder of the lock panics.
    is_writing: AtomicBool,
    /// Whether the project has been forgotten, or lives on at another path.
    is_retired: AtomicBool,
    /// Whether a held turn waits for the person to save a file.
    waits_for_save: AtomicBool,
    /// Set while the person's saves are snapshotted. Dropping it stops that.
    save_watcher: Mutex<Option<ListenerHandle>>,
}

/// The state that only the holder of the project's lock may use.
pub struct Files {
    pub scanner: Scanner,
    pub workspaces: Workspaces,
    /// How many operations have changed a repository. What git said while this was lower may no longer be true.
    pub git_steps_made: u64,
    /// The number of the newest operation, where that is known without the journal.
    pub(super) last_operation: Cell<Option<u64>>,
}

impl Project {
    pub fn new(
        registration: Registration,
        workspaces: Workspaces,
        notifier: Arc<Notifier>,
        links: LinkResolver,
    ) -> Self {
        let notifier = Arc::new(ProjectNotifier::new(notifier));
        Self {
            id: registration.id,
            paths: ProjectPaths::new(registration.path.as_path().to_owned(), links),
            identity: registration.identity,
            activity: Activity::default(),
            editors: Editors::new(notifier.clone()),
            providers: Providers::default(),
            notifier,
            files: Mutex::new(Files {
                scanner: Scanner::new(registration.id),
                workspaces,
                git_steps_made: 0,
                last_operation: Cell::new(None),
            }),
            may_need_recovery: AtomicBool::new(true),
            is_writing: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
            waits_for_save: AtomicBool::new(false),
            save_watcher: Mutex::default(),
        }
    }

    pub fn path(&self) -> &Path {
        self.paths.root()
    }

    /// A directory that is only looked at is not registered, and has no history.
    pub fn is_registered(&self) -> bool {
        self.id != UNREGISTERED
    }

    pub fn registration(&self) -> Registration {
        Registration { id: self.id, path: self.path().into(), identity: self.identity, watched: self.is_watched() }
    }

    /// Whether the project's directory is still at its path.
    pub fn is_still_there(&self) -> bool {
        is_at(self.path(), self.identity)
    }

    /// The error for a project whose directory has been moved, removed or replaced.
    pub fn moved_error(&self) -> ApiError {
        let (id, path) = (self.id, Bytes::from(self.path()));
        let message = format!("the directory of project {id} is no longer at {path}: it was moved or replaced");
        ApiError::new(ErrorCode::UnsuitableProject, message).advise(Advice::AttachProject(id))
    }

    pub fn files<'a>(&'a self, _held: &'a ProjectLock<'_>) -> MutexGuard<'a, Files> {
        self.files.lock()
    }

    /// Whether the records may not tell the truth until the holder of the lock has ended, or recovery has run.
    pub fn may_be_inconsistent(&self) -> bool {
        self.may_need_recovery.load(SeqCst) || self.is_writing.load(SeqCst) || self.activity.has_abandoned_work()
    }

    /// Has the next holder of the lock look for unfinished operations and turns.
    pub fn request_recovery(&self) {
        self.may_need_recovery.store(true, SeqCst);
    }

    /// Runs `recover`, which must call [`Self::request_recovery`] if it leaves anything to try again.
    pub fn recovering<T>(&self, recover: impl FnOnce() -> T) -> T {
        self.writing(|| {
            // Cleared first, so that a client that goes meanwhile is not missed.
            self.may_need_recovery.store(false, SeqCst);
            self.activity.begin_recovery();
            recover()
        })
    }

    /// Runs `write`, during which requests that read the records wait for the project's lock.
    pub fn writing<T>(&self, write: impl FnOnce() -> T) -> T {
        self.is_writing.store(true, SeqCst);
        let outcome = write();
        self.is_writing.store(false, SeqCst);
        outcome
    }

    /// Runs `wait`, in which another request has the lock and may itself write, and then says again whether this one does.
    pub(super) fn keeping_writing_flag<T>(&self, wait: impl FnOnce() -> T) -> T {
        let was_writing = self.is_writing.load(SeqCst);
        let outcome = wait();
        self.is_writing.fetch_or(was_writing, SeqCst);
        outcome
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(SeqCst)
    }

    /// Takes the project out of service. Whoever is waiting for its lock will be refused.
    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
        self.stop_background_work();
        self.editors.disconnect_all();
    }

    pub fn stop_background_work(&self) {
        self.set_save_watcher(None);
        self.notifier.stop_scheduler();
    }

    pub fn set_waits_for_save(&self, waits: bool) {
        self.waits_for_save.store(waits, SeqCst);
    }

    pub fn set_save_watcher(&self, watcher: Option<ListenerHandle>) {
        *self.save_watcher.lock() = watcher;
    }

    pub fn is_watched(&self) -> bool {
        self.save_watcher.lock().is_some()
    }

    /// Whether ending this process would cut somebody's work off.
    pub fn is_in_use(&self) -> bool {
        !self.activity.is_idle() || self.providers.is_in_use()
    }

    /// Whether something is to happen when the person saves a file.
    pub fn waits_for_saves(&self) -> bool {
        self.is_watched() || self.waits_for_save.load(SeqCst)
    }
}

/// Whether the directory at `path` is the one that had this identity.
pub fn is_at(path: &Path, identity: Identity) -> bool {
    Root::open(path, Vec::new()).and_then(|root| root.is(identity)).unwrap_or(false)
}
