//! What the holder of a project's lock may use.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use neuron_journal::Journal;
use neuron_model::{Cancellation, Content, OpId, Operation, Result, ThreadName};
use neuron_planner::edit_tree;
use neuron_store_db::Store;
use neuron_workspace::{CaptureLimit, Workspace};
use neuron_worktree::{Limits, Live, Progress, Root, Scan, Scanner};
use parking_lot::MutexGuard;

use super::core::Core;
use super::heads::Heads;
use super::project::{Files, Project};
use crate::base::Answer;
use crate::base::context::ClientId;
use crate::base::errors::thread_busy;
use crate::base::locks::ProjectLock;
use crate::editors::buffers::Buffers;

/// Whatever reads the project for a decision, writes it, or changes its history takes one of these. None of it waits for
/// a person, and it waits for another program only in [`Self::released`].
pub struct Locked<'a> {
    pub core: &'a Core,
    pub project: &'a Project,
    pub journal: Journal<'a>,
    pub root: &'a Root,
    pub files: MutexGuard<'a, Files>,
    pub heads: Heads,
    /// `None` for work in the background.
    pub requester: Option<Requester>,
    lock: &'a ProjectLock<'a>,
    cancellation: Cancellation,
    limits: OnceLock<Limits>,
}

/// The client whose request holds the lock.
#[derive(Clone, Copy)]
pub struct Requester {
    pub client: ClientId,
    /// Whether the client had a turn, a session or a check running when it made the request.
    pub is_ending_work: bool,
}

impl<'a> Locked<'a> {
    pub fn new(core: &'a Core, project: &'a Project, lock: &'a ProjectLock<'a>, root: &'a Root) -> Self {
        let (journal, files, cancellation) = (core.journal(project), project.files(lock), core.own_cancellation());
        let (heads, requester) = (Heads::default(), None);
        Self { core, project, journal, root, files, heads, requester, lock, cancellation, limits: OnceLock::new() }
    }

    /// Releases the project's lock, runs `wait`, and takes the lock again. What was read before may then be out of date.
    pub fn released<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        let (lock, project) = (self.lock, self.project);
        project.keeping_writing_flag(|| MutexGuard::unlocked(&mut self.files, || lock.released(wait)))
    }

    pub fn store(&self) -> &'a Store {
        self.journal.store()
    }

    /// The number of the project's newest operation, or 0. It is remembered, because looking for it makes the index read
    /// that operation's whole record, which is large after a dependency directory has landed.
    pub fn last_operation(&self) -> Result<u64> {
        self.files.last_operation.get().map_or_else(|| self.journal.last_number::<Operation>(), Ok)
    }

    /// Says which operation is now the journal's newest. `None` has it looked for again.
    pub fn note_last_operation(&self, id: Option<OpId>) {
        self.files.last_operation.set(id.map(|id| id.0));
    }

    /// What ends the long reads and the git runs that are made now.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Runs `work` so that `cancellation` ends its long reads and its git runs.
    pub fn cancelled_by<T>(&mut self, cancellation: &Cancellation, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.cancellation, cancellation.clone());
        let outcome = work(self);
        self.cancellation = outer;
        outcome
    }

    /// The limits in the settings, which are read once for each request.
    pub fn limits(&self) -> Limits {
        *self.limits.get_or_init(|| self.core.settings().unwrap_or_default().limits.rules())
    }

    /// The project's files as they are from now on, for one merge or plan.
    pub fn live(&self) -> Live<'a> {
        Live::with_limits(self.root, self.store(), self.limits()).cancelled_by(self.cancellation.clone())
    }

    /// The editors' buffers as they are from now on, for one merge or plan.
    pub fn buffers(&self) -> Result<Buffers<'a>> {
        Buffers::new(&self.project.editors, self.journal, &self.core.reservations, self.project.path())
    }

    /// Takes a snapshot by walking the whole project.
    pub fn scan(&mut self, progress: &Progress) -> Result<Scan> {
        self.scan_with(Scanner::scan, progress)
    }

    /// Takes a snapshot by looking only at what has changed since the last, where that is known.
    pub fn scan_changes(&mut self, progress: &Progress) -> Result<Scan> {
        self.scan_with(Scanner::scan_changes, progress)
    }

    fn scan_with(
        &mut self,
        scan: fn(&mut Scanner, &Store, &Root, &Progress) -> Result<Scan>,
        progress: &Progress,
    ) -> Result<Scan> {
        self.files.scanner.limits = self.limits();
        let scan = scan(&mut self.files.scanner, self.journal.store(), self.root, progress);
        // Whoever shows the progress stops doing so at 0.
        progress.files.store(0, SeqCst);
        self.without_unfinished_saves(scan?)
    }

    /// An editor saves an operation's files one by one, while the lock is released. Until the operation has its outcome,
    /// snapshots have those files as they were before, so that none has half of it.
    fn without_unfinished_saves(&self, scan: Scan) -> Result<Scan> {
        let mut edits = Vec::new();
        for (path, before) in self.core.reservations.saved_over(self.project.path()) {
            let is_tracked = self.store().entry(scan.listing.tree, &path)?.is_some_and(|entry| entry.leaf().is_some());
            if is_tracked {
                edits.push((path, before.into()));
            }
        }
        if edits.is_empty() {
            return Ok(scan);
        }
        let manifest = edit_tree(self.store(), Some(scan.listing.tree), &edits)?;
        scan.with_manifest(self.store(), manifest, SystemTime::now().into())
    }

    /// The thread's workspace, with the limit that the settings give to its captures.
    pub fn workspace(&mut self, thread: &ThreadName) -> Result<Arc<dyn Workspace>> {
        let workspace = self.files.workspaces.get(thread)?;
        workspace.limit_captures(CaptureLimit { bytes: self.limits().new_bytes, ..CaptureLimit::default() });
        Ok(workspace)
    }

    /// Refuses if a turn, a check or a session may be writing the thread's workspace.
    pub fn refuse_unless_idle(&self, thread: &ThreadName) -> Answer<()> {
        self.project.activity.refuse_if_occupied(thread)?;
        match self.journal.blocker(thread)? {
            Some(turn) if turn.phase.is_running() => Err(thread_busy(&turn)),
            _ => Ok(()),
        }
    }
}
