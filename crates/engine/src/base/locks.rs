//! The project locks, and the order of all the engine's locks.
//!
//! # Lock order
//!
//! A thread that holds one of these takes only those that come later.
//!
//! 1. The store's sweep lock. A collection has it alone. `du` and work that stores content outside a project's lock share
//!    it, through `Store::pause_sweeps`. `fsck` shares it for one record at a time, and while it rebuilds the index.
//! 2. One project lock, from this module. It is held by whatever reads the project for a decision, writes the project, or
//!    edits its journal. Two projects of which one lies in the other exclude each other.
//! 3. That project's scanner and workspaces, which are locked only together with the project's lock.
//! 4. The locks inside a workspace, and those of the host.
//! 5. The mutex of one of `Registry`, `Reservations`, `Activity`, `Editors`, `Providers`, `Readers`, `Relays`, `Reviews`
//!    and `Notes`. Each is private to its type, and is never held while another is taken or anything is waited for.
//! 6. The mutex of one `Job`.
//!
//! # Waiting for another program
//!
//! No project's lock is held while git runs or an editor is asked. The holder releases it, with [`ProjectLock::released`].
//! Only an engine that is stopping, and so serves nobody else, keeps the lock while git runs for a capture.
//!
//! - After a question, the holder reads the project and the journal again. A turn keeps its thread busy meanwhile.
//! - An operation cannot begin again, so it first [reserves](super::reservations) what it is changing.

use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct ProjectLocks {
    /// The directories of the projects that are locked.
    locked: Mutex<Vec<PathBuf>>,
    released: Condvar,
}

/// Dropping this releases the lock, and does nothing else.
pub struct ProjectLock<'a> {
    locks: &'a ProjectLocks,
    path: PathBuf,
}

/// Whether one of the two directories is, or lies in, the other.
pub fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl ProjectLocks {
    pub fn lock(&self, path: &Path) -> ProjectLock<'_> {
        self.acquire(path);
        ProjectLock { locks: self, path: path.to_owned() }
    }

    fn acquire(&self, path: &Path) {
        tracing::debug!(project = %path.display(), "waits for the lock");
        let mut locked = self.locked.lock();
        self.released.wait_while(&mut locked, |locked| locked.iter().any(|other| overlap(path, other)));
        tracing::debug!(project = %path.display(), "holds the lock");
        locked.push(path.to_owned());
    }

    fn release(&self, path: &Path) {
        tracing::debug!(project = %path.display(), "releases the lock");
        self.locked.lock().retain(|other| other != path);
        self.released.notify_all();
    }
}

impl ProjectLock<'_> {
    /// Releases the lock, runs `wait`, and takes the lock again. `wait` must not panic.
    pub fn released<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.locks.release(&self.path);
        let outcome = wait();
        self.locks.acquire(&self.path);
        outcome
    }
}

impl Drop for ProjectLock<'_> {
    fn drop(&mut self) {
        self.locks.release(&self.path);
    }
}
