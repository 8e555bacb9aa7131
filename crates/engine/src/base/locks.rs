//! The project locks, and the order of all the engine's locks.
//!
//! # Lock order
//!
//! A thread that holds one of these takes only those that come later.
//!
//! 1. The store's sweep lock. A collection has it alone. `fsck`, `du` and work that stores content outside a project's
//!    lock share it, through `Store::pause_sweeps`.
//! 2. One project lock, from this module. It is held from reading "the project now" to the end of the operation, and
//!    by every edit of the project's journal. Two projects of which one lies in the other exclude each other.
//! 3. That project's scanner and workspaces, which are locked only together with the project's lock.
//! 4. The locks inside a workspace, and those of the host.
//! 5. The mutex of one of `Registry`, `Activity`, `Editors`, `Providers`, `Readers`, `Relays`, `Reviews` and `Notes`.
//!    Each is private to its type, and is never held while another is taken or anything is waited for.
//! 6. The mutex of one `Job`.
//!
//! # Waiting for another program
//!
//! - A capture releases the project's lock while git runs, with [`ProjectLock::released`]. So does the start of a turn that has
//!   hidden files.
//! - A plan's questions for git are asked between two attempts to make the plan, with no lock.
//! - What only git can say about a repository's HEAD and configuration is cached before the lock is taken.
//! - An editor's edit and save are steps of an operation, which no other writer may see half done. So the lock stays
//!   held for them, within a deadline. The holder says so with [`ProjectLock::while_waiting`]. Requests that only read
//!   then go on without the lock, and a writer that the editor itself has started is refused.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::context::ClientId;

#[derive(Default)]
pub struct ProjectLocks {
    holders: Mutex<Vec<Holder>>,
    changed: Condvar,
}

struct Holder {
    path: PathBuf,
    /// The editor that the holder is waiting for.
    awaited: Option<ClientId>,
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

    /// As [`Self::lock`], but `None` as soon as the lock's holder waits for an editor.
    pub fn lock_unless_holder_waits(&self, path: &Path) -> Option<ProjectLock<'_>> {
        tracing::debug!(project = %path.display(), "waits for the lock, to read");
        let mut holders = self.holders.lock();
        while let Some(holder) = holders.iter().find(|other| overlap(path, &other.path)) {
            if holder.awaited.is_some() {
                return None;
            }
            self.changed.wait(&mut holders);
        }
        add_holder(&mut holders, path);
        Some(ProjectLock { locks: self, path: path.to_owned() })
    }

    /// The editor that the lock's holder is waiting for.
    pub fn awaited_editor(&self, path: &Path) -> Option<ClientId> {
        awaited_at(&self.holders.lock(), path)
    }

    /// Whether the lock's holder is waiting for an editor now, and goes on doing so for all of `time`.
    pub fn keeps_waiting(&self, path: &Path, time: Duration) -> bool {
        let is_waiting = |holders: &mut Vec<Holder>| awaited_at(holders, path).is_some();
        self.changed.wait_while_for(&mut self.holders.lock(), is_waiting, time).timed_out()
    }

    fn acquire(&self, path: &Path) {
        tracing::debug!(project = %path.display(), "waits for the lock");
        let mut holders = self.holders.lock();
        self.changed.wait_while(&mut holders, |holders| holders.iter().any(|other| overlap(path, &other.path)));
        add_holder(&mut holders, path);
    }

    fn release(&self, path: &Path) {
        tracing::debug!(project = %path.display(), "releases the lock");
        self.holders.lock().retain(|holder| holder.path != path);
        self.changed.notify_all();
    }
}

fn awaited_at(holders: &[Holder], path: &Path) -> Option<ClientId> {
    holders.iter().find(|holder| overlap(path, &holder.path))?.awaited
}

fn add_holder(holders: &mut Vec<Holder>, path: &Path) {
    tracing::debug!(project = %path.display(), "holds the lock");
    holders.push(Holder { path: path.to_owned(), awaited: None });
}

impl ProjectLock<'_> {
    /// Runs `wait`, which waits for `editor`. That editor may itself be waiting for a request.
    pub fn while_waiting<T>(&self, editor: ClientId, wait: impl FnOnce() -> T) -> T {
        self.set_awaited(Some(editor));
        let outcome = wait();
        self.set_awaited(None);
        outcome
    }

    /// Releases the lock, runs `wait`, and takes the lock again. `wait` must not panic.
    pub fn released<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.locks.release(&self.path);
        let outcome = wait();
        self.locks.acquire(&self.path);
        outcome
    }

    fn set_awaited(&self, editor: Option<ClientId>) {
        if let Some(holder) = self.locks.holders.lock().iter_mut().find(|holder| holder.path == self.path) {
            holder.awaited = editor;
        }
        self.locks.changed.notify_all();
    }
}

impl Drop for ProjectLock<'_> {
    fn drop(&mut self) {
        self.locks.release(&self.path);
    }
}
