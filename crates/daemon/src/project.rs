//! A project in memory, and the guard through which it is changed.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neuron_model::{Bytes, ProjectId, Result, ThreadName, TurnId};
use neuron_store_db::{Record, Table};
use neuron_worktree::{Identity, Live, Progress, Root, Scan, Scanner};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::book::Book;
use crate::lock::PathLock;
use crate::service::Service;
use crate::views::ThreadView;

/// The table of projects belongs to no project. This id also stands for a directory that is not yet one.
pub const NO_PROJECT: ProjectId = ProjectId(0);

#[derive(Serialize, Deserialize)]
pub struct Registration {
    pub id: ProjectId,
    pub path: Bytes,
    pub identity: Identity,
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
    pub working: Mutex<Working>,
}

/// What is kept warm between commands.
pub struct Working {
    pub scanner: Scanner,
    pub views: HashMap<ThreadName, ThreadView>,
}

impl Project {
    pub fn new(Registration { id, path, identity }: Registration) -> Arc<Self> {
        Arc::new(Self {
            id,
            path: path.as_path().to_owned(),
            identity,
            unsettled: AtomicBool::new(true),
            busy: AtomicBool::new(false),
            running: Mutex::default(),
            working: Mutex::new(Working { scanner: Scanner::new(id), views: HashMap::new() }),
        })
    }
}

/// Ties a turn to a connection.
pub struct Lease {
    pub project: Arc<Project>,
    pub turn: TurnId,
}

impl Lease {
    /// If the turn is still running, gives it up for the next holder of the project's lock to make a draft of.
    pub fn end(self) -> Option<Arc<Project>> {
        self.project.running.lock().remove(&self.turn)?;
        self.project.unsettled.store(true, SeqCst);
        Some(self.project)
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
    pub _lock: Option<PathLock<'a>>,
}

impl<'a> Deref for Locked<'a> {
    type Target = Book<'a>;
    fn deref(&self) -> &Book<'a> {
        &self.book
    }
}

impl Locked<'_> {
    pub fn scan(&mut self, progress: &Progress) -> Result<Scan> {
        let scan = self.working.scanner.scan(self.book.store, &self.root, &self.service.private(), progress);
        progress.files.store(0, SeqCst);
        scan
    }

    pub fn live(&self) -> Live<'_> {
        Live::new(&self.root, self.store)
    }
}
