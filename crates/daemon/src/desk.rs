//! What the daemon knows of a project's threads and clients that is never written down.

use std::collections::HashMap;
use std::sync::Arc;

use neuron_model::api::{ApiError, BindEditor, ErrorCode, Sender};
use neuron_model::lifecycle::Standing;
use neuron_model::{Bytes, MessageId, RelPath, Result, ThreadName, TreeId, Turn, TurnId};
use neuron_worktree::Stop;

use crate::Answer;
use crate::book::Book;
use crate::dispatch::Call;
use crate::editor::Editors;
use crate::jobs::Job;
use crate::lease::{ConnectionId, Held, Lease};
use crate::project::Project;
use crate::service::Service;
use crate::sessions::Session;

/// A sender, and the directory that it was in.
pub type Caller = Arc<(Sender, Bytes)>;

#[derive(Default)]
pub struct Desk {
    pub senders: HashMap<MessageId, Caller>,
    /// Whoever last asked for work in each thread, for work that has no sender of its own.
    pub stand_ins: HashMap<ThreadName, Caller>,
    pub jobs: HashMap<ThreadName, Arc<Job>>,
    /// Why a thread's provider could not be started.
    pub stalled: HashMap<ThreadName, ApiError>,
    pub checks: HashMap<ThreadName, Checking>,
    pub sessions: HashMap<ThreadName, Session>,
    pub attached: Editors,
    /// For each editor that only says so: its files with unsaved text, sorted.
    pub editors: HashMap<ConnectionId, Vec<RelPath>>,
    pub clerk: Option<Stop>,
    /// A message is queued whose environment would be lost with the daemon.
    pub has_queue: bool,
    /// A held turn is waiting for a save.
    pub has_vigil: bool,
}

#[derive(Clone, Copy)]
pub struct Checking {
    pub connection: ConnectionId,
    pub turn: TurnId,
    pub manifest: TreeId,
}

impl Desk {
    pub fn job_with(&self, ticket: &str) -> Answer<Arc<Job>> {
        let job = self.jobs.values().find(|job| job.ticket == ticket && !job.state.lock().cancelled);
        job.cloned()
            .ok_or_else(|| ApiError::new(ErrorCode::Usage, "that ticket is not one of a provider that is to run"))
    }

    pub fn job_of(&self, turn: TurnId) -> Option<Arc<Job>> {
        self.jobs.values().find(|job| job.state.lock().turn == Some(turn)).cloned()
    }

    /// Lets the thread go on, in the caller's environment where it has no other.
    pub fn stand_in(&mut self, thread: &ThreadName, caller: Caller) {
        self.stalled.remove(thread);
        self.stand_ins.insert(thread.clone(), caller);
    }

    pub fn is_unsaved(&self, path: &RelPath) -> bool {
        self.editors.values().any(|unsaved| unsaved.binary_search(path).is_ok())
    }

    pub fn has_editor(&self) -> bool {
        !self.editors.is_empty() || !self.attached.links.is_empty()
    }

    /// What has the thread's view, other than a turn.
    pub fn occupant(&self, thread: &ThreadName) -> Option<&'static str> {
        let session = self.sessions.contains_key(thread).then_some("an agent or a shell");
        session.or(self.checks.contains_key(thread).then_some("a check"))
    }

    pub fn occupied(&self) -> Vec<ThreadName> {
        self.checks.keys().chain(self.sessions.keys()).cloned().collect()
    }

    pub fn is_in_use(&self) -> bool {
        self.has_queue || !self.jobs.is_empty() || !self.occupied().is_empty()
    }
}

impl Book<'_> {
    /// `blocker` is the thread's running or held turn.
    pub fn standing(&self, project: &Project, name: &ThreadName, blocker: Option<&Turn>) -> Result<Standing> {
        let (is_torn, needs_choice) = (!self.agenda()?.recovery.is_empty(), self.mismatch(name)?.is_some());
        let desk = project.desk.lock();
        Ok(Standing {
            blocker: blocker.map(|turn| turn.phase),
            wants_repair: blocker.is_some_and(|turn| turn.attendance.wants_repair()),
            is_occupied: desk.jobs.contains_key(name) || desk.occupant(name).is_some(),
            is_torn,
            needs_choice,
            is_stalled: desk.stalled.contains_key(name),
            has_sender: desk.stand_ins.contains_key(name),
        })
    }
}

impl Service {
    pub fn bind_editor(self: &Arc<Self>, BindEditor { place, unsaved }: BindEditor, call: &mut Call) -> Answer<()> {
        let project = self.locate(&place, true)?;
        // An editor has other files open too.
        let mut unsaved: Vec<_> = unsaved.iter().filter_map(|path| project.relative(&place, path).ok()).collect();
        unsaved.sort();
        // Under the lock, so that once this is answered no operation that began without it is still writing.
        let _locked = self.lock(&project)?;
        self.attend(&project)?;
        let is_new = project.desk.lock().editors.insert(call.connection, unsaved).is_none();
        self.editor_stirred(&project);
        call.lease = is_new.then(|| Lease { project: project.clone(), held: Held::Editor });
        Ok(())
    }
}
