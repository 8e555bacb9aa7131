//! A project in memory, and the guard through which it is changed.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Component, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use neuron_model::api::{ApiError, ErrorCode, Place};
use neuron_model::{Bytes, Cancellation, ProjectId, RelPath, Result, ThreadName, TurnId};
use neuron_store_db::{Record, Store, Table};
use neuron_worktree::{Identity, Limits, Live, Progress, Root, Scan, Scanner, Stop};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::book::Book;
use crate::desk::Desk;
use crate::editor::Sight;
use crate::lock::PathLock;
use crate::service::Service;
use crate::views::ThreadView;
use crate::{Answer, Settings, links};

/// Stands for a directory that is not yet a project. No record has it, and [`Book::edit`] refuses to make one.
pub const NO_PROJECT: ProjectId = ProjectId(u64::MAX);

#[derive(Serialize, Deserialize)]
pub struct Registration {
    pub id: ProjectId,
    pub path: Bytes,
    pub identity: Identity,
    pub watched: bool,
}

impl Record for Registration {
    const TABLE: Table = Table::Projects;
    type Key = u64;
}

pub struct Project {
    pub id: ProjectId,
    pub path: PathBuf,
    pub identity: Identity,
    /// The journal may hold something that nobody is finishing.
    pub unsettled: AtomicBool,
    /// Something is being applied or recovered. With this or the above, even a command that only looks takes the lock.
    pub busy: AtomicBool,
    /// The turns whose commands may still be running, each with whether a connection holds it.
    pub running: Mutex<HashMap<TurnId, bool>>,
    /// Cancels the capture of a thread's latest turn.
    pub captures: Mutex<HashMap<ThreadName, Cancellation>>,
    pub working: Mutex<Working>,
    /// Set while the person's saves are watched.
    pub watcher: Mutex<Option<Stop>>,
    /// It has been forgotten, or lives on at another path. Whoever was waiting for its lock must not go on.
    pub retired: AtomicBool,
    /// No other lock is taken while this one is held, but that of a job.
    pub desk: Mutex<Desk>,
}

/// What is kept warm between commands.
pub struct Working {
    pub scanner: Scanner,
    pub views: HashMap<ThreadName, ThreadView>,
}

impl Project {
    pub fn new(Registration { id, path, identity, .. }: Registration) -> Arc<Self> {
        Arc::new(Self {
            id,
            path: path.as_path().to_owned(),
            identity,
            unsettled: AtomicBool::new(true),
            busy: AtomicBool::new(false),
            running: Mutex::default(),
            captures: Mutex::default(),
            watcher: Mutex::default(),
            retired: AtomicBool::new(false),
            desk: Mutex::default(),
            working: Mutex::new(Working { scanner: Scanner::new(id), views: HashMap::new() }),
        })
    }

    pub fn refuse_if_occupied(&self, thread: &ThreadName) -> Answer<()> {
        let Some(occupant) = self.desk.lock().occupant(thread) else { return Ok(()) };
        let error = ApiError::new(ErrorCode::ThreadBusy, format!("{occupant} is running in thread {thread}"));
        Err(error.hint("wait for it, or use another --thread"))
    }

    /// Whether a turn, a check or a session may be writing the thread's view.
    pub fn is_using(&self, thread: &ThreadName, kept: &ThreadView) -> bool {
        kept.workspace.as_ref().is_some_and(|used| self.running.lock().contains_key(&used.turn.id))
            || self.desk.lock().occupant(thread).is_some()
    }

    pub fn is_still_there(&self) -> bool {
        Root::open(&self.path, Vec::new()).and_then(|root| root.is(self.identity)).unwrap_or(false)
    }

    /// A path as it was typed, as a path in the project. It need not exist, and links in the project are not followed.
    pub fn relative(&self, place: &Place, typed: &Bytes) -> Answer<RelPath> {
        let mut path = place.cwd.as_path().join(typed.as_path());
        if !path.starts_with(&self.path) || path.components().any(|part| part == Component::ParentDir) {
            path = links::resolve(&path, std::slice::from_ref(&self.path));
        }
        let inside = path.strip_prefix(&self.path).ok().filter(|_| !typed.is_empty());
        let inside = inside.map(|inside| inside.components().collect::<PathBuf>());
        inside.and_then(|inside| RelPath::new(inside.as_path()).ok()).ok_or_else(|| {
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

/// Holds the project's lock. Whatever reads the project for a decision, writes it, or changes its history is a method
/// of this, and none waits for a person.
pub struct Locked<'a> {
    pub service: &'a Service,
    pub project: &'a Project,
    pub book: Book<'a>,
    pub root: Root,
    pub working: MutexGuard<'a, Working>,
    pub sight: Mutex<Sight>,
    pub limits: OnceLock<Limits>,
    /// Ends the long reads and the git runs made under this lock. A daemon that stops always cancels them.
    pub cancellation: Cancellation,
    pub _lock: Option<PathLock<'a>>,
}

impl Drop for Locked<'_> {
    /// Whatever was done may have moved `latest`, freed a thread or made events.
    fn drop(&mut self) {
        self.service.refresh_mounts(1);
        self.project.nudge();
        self.service.bell.ring();
    }
}

impl<'a> Deref for Locked<'a> {
    type Target = Book<'a>;
    fn deref(&self) -> &Book<'a> {
        &self.book
    }
}

impl Locked<'_> {
    /// Walks the whole project.
    pub fn scan(&mut self, progress: &Progress) -> Result<Scan> {
        self.scan_with(Scanner::scan, progress)
    }

    /// Looks only at what the watcher has heard of.
    pub fn catch_up(&mut self, progress: &Progress) -> Result<Scan> {
        self.scan_with(Scanner::catch_up, progress)
    }

    fn scan_with(
        &mut self,
        scan: fn(&mut Scanner, &Store, &Root, &Progress) -> Result<Scan>,
        progress: &Progress,
    ) -> Result<Scan> {
        self.working.scanner.limits = self.limits();
        let scan = scan(&mut self.working.scanner, self.book.store, &self.root, progress);
        progress.files.store(0, SeqCst);
        scan
    }

    pub fn live(&self) -> Live<'_> {
        Live::with_limits(&self.root, self.store, self.limits()).cancelled_by(self.cancellation.clone())
    }

    /// The limits in the settings, which are read once for each time that the lock is held.
    pub fn limits(&self) -> Limits {
        let read = || Settings::load(self.service.layout.settings.as_deref()).unwrap_or_default().limits.rules();
        *self.limits.get_or_init(read)
    }
}
