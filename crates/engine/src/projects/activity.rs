//! Who is working in a project's workspaces: its running turns, its sessions and its checks. None of it is recorded.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use neuron_gc::Reference;
use neuron_model::api::{Advice, ApiError, Begin, ErrorCode};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{Cancellation, MergedCheck, Policy, RelPath, ThreadName, TreeId, Turn, TurnId};
use parking_lot::Mutex;

use crate::base::Answer;
use crate::base::context::ClientId;
use crate::base::errors::thread_busy;
use crate::workspaces::Writers;

/// Who ends a running turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// The turn is leased to this client, which stops its processes. It becomes a draft if the client goes.
    Client(ClientId),
    /// The turn is an open workspace, which any process may write and any client may end.
    Anybody,
}

impl Runner {
    /// What is known of the turn's processes once this runner has ended the turn.
    pub fn writers(self) -> Writers {
        match self {
            Self::Client(_) => Writers::Stopped,
            Self::Anybody => Writers::Unknown,
        }
    }
}

/// One run of an agent or a shell, in which turns end and begin while its processes live on.
#[derive(Clone)]
pub struct Session {
    pub client: ClientId,
    /// `None` in an interlude.
    pub turn: Option<TurnId>,
    /// The request with which the session's first turn began.
    pub begin: Begin,
    pub placeholders: Vec<RelPath>,
    pub policy: PublishMode,
    /// The policy of the session's newest turn, which its interludes get.
    pub named_policy: Policy,
}

#[derive(Clone, Copy)]
pub struct RunningCheck {
    pub client: ClientId,
    pub turn: TurnId,
    /// The content that the check is run on.
    pub manifest: TreeId,
    /// The manifest that the workspace shows.
    pub shown: TreeId,
    /// Set if the check runs on `manifest` merged with the project.
    pub merged: Option<MergedCheck>,
}

/// A turn's capture or merge, which may release the project's lock.
pub struct Ending {
    pub thread: ThreadName,
    /// When it began to wait for git, if that is what it waits for.
    pub waits_for_git_since: Option<Instant>,
    /// The content that must not be collected meanwhile.
    pub needs: Vec<Reference>,
}

#[derive(Default)]
pub struct Activity(Mutex<State>);

#[derive(Default)]
struct State {
    /// The turns whose commands may still be running.
    turns: HashMap<TurnId, (ThreadName, Runner)>,
    /// Those of `turns` that the person has cancelled.
    cancelled: HashSet<TurnId>,
    sessions: HashMap<ThreadName, Session>,
    checks: HashMap<ThreadName, RunningCheck>,
    /// What cancels the capture and the first merge of each thread's latest turn.
    captures: HashMap<ThreadName, Cancellation>,
    /// The captures and merges that may have released the project's lock. Two requests may be merging one held turn, so each
    /// has a number of its own.
    endings: HashMap<u64, Ending>,
    /// The connected client that began each thread's latest leased turn.
    clients: HashMap<ThreadName, ClientId>,
    /// Whether work has been given up that the next holder of the project's lock must make a draft of.
    has_abandoned_work: bool,
}

impl State {
    fn abandon_turn(&mut self, turn: TurnId) {
        self.cancelled.remove(&turn);
        if let Some((thread, _)) = self.turns.remove(&turn) {
            self.clients.remove(&thread);
            self.has_abandoned_work = true;
        }
    }

    fn abandon_session(&mut self, thread: &ThreadName) {
        let Some(session) = self.sessions.remove(thread) else { return };
        if let Some(turn) = session.turn {
            self.abandon_turn(turn);
        }
        self.clients.remove(thread);
        self.has_abandoned_work = true;
    }

    fn is_ending_turn(&self, thread: &ThreadName) -> bool {
        self.endings.values().any(|ending| ending.thread == *thread)
    }

    fn occupant(&self, thread: &ThreadName) -> Option<&'static str> {
        if self.sessions.contains_key(thread) {
            Some("an agent or a shell")
        } else if self.checks.contains_key(thread) {
            Some("a check")
        } else if self.is_ending_turn(thread) {
            Some("a capture or a merge")
        } else {
            None
        }
    }

    fn turns_of(&self, client: ClientId) -> Vec<TurnId> {
        let leased = self.turns.iter().filter(|(_, (_, runner))| *runner == Runner::Client(client));
        leased.map(|(turn, _)| *turn).collect()
    }

    fn sessions_of(&self, client: ClientId) -> Vec<ThreadName> {
        self.sessions.iter().filter(|(_, session)| session.client == client).map(|(thread, _)| thread.clone()).collect()
    }
}

impl Activity {
    pub fn turn_began(&self, turn: TurnId, thread: &ThreadName, runner: Runner) {
        let mut state = self.0.lock();
        state.turns.insert(turn, (thread.clone(), runner));
        if let Runner::Client(client) = runner {
            state.clients.insert(thread.clone(), client);
        }
    }

    pub fn client_left(&self, client: ClientId) {
        self.0.lock().clients.retain(|_, own| *own != client);
    }

    /// Returns who was running the turn, or `None` if nobody was.
    pub fn turn_stopped(&self, turn: TurnId) -> Option<Runner> {
        let mut state = self.0.lock();
        state.cancelled.remove(&turn);
        state.turns.remove(&turn).map(|(_, runner)| runner)
    }

    /// Notes that whoever runs the turn is to stop it.
    pub fn cancel_turn(&self, turn: TurnId) {
        self.0.lock().cancelled.insert(turn);
    }

    pub fn has_cancelled_turn(&self, thread: &ThreadName) -> bool {
        let state = self.0.lock();
        state.cancelled.iter().filter_map(|turn| state.turns.get(turn)).any(|(own, _)| own == thread)
    }

    /// `None` if the turn's command is not running.
    pub fn runner_of(&self, turn: TurnId) -> Option<Runner> {
        self.0.lock().turns.get(&turn).map(|(_, runner)| *runner)
    }

    pub fn any_running_turn(&self) -> Option<TurnId> {
        self.0.lock().turns.keys().next().copied()
    }

    /// Adds a session, or replaces the one that its thread has.
    pub fn put_session(&self, session: Session) {
        self.0.lock().sessions.insert(session.begin.thread.clone(), session);
    }

    pub fn session_in(&self, thread: &ThreadName) -> Option<Session> {
        self.0.lock().sessions.get(thread).cloned()
    }

    /// Changes the thread's session, if it still has one.
    pub fn update_session(&self, thread: &ThreadName, change: impl FnOnce(&mut Session)) {
        if let Some(session) = self.0.lock().sessions.get_mut(thread) {
            change(session);
        }
    }

    pub fn session_closed(&self, thread: &ThreadName) {
        self.0.lock().sessions.remove(thread);
    }

    pub fn check_began(&self, thread: &ThreadName, check: RunningCheck) {
        self.0.lock().checks.insert(thread.clone(), check);
    }

    pub fn check_in(&self, thread: &ThreadName) -> Option<RunningCheck> {
        self.0.lock().checks.get(thread).copied()
    }

    pub fn check_ended(&self, thread: &ThreadName) {
        self.0.lock().checks.remove(thread);
    }

    /// The threads in which the client is running a check.
    pub fn checks_of(&self, client: ClientId) -> Vec<ThreadName> {
        let state = self.0.lock();
        state.checks.iter().filter(|(_, check)| check.client == client).map(|(thread, _)| thread.clone()).collect()
    }

    pub fn end_checks_of(&self, client: ClientId) {
        self.0.lock().checks.retain(|_, check| check.client != client);
    }

    /// Whether the client has a leased turn or a session here.
    pub fn has_work_of(&self, client: ClientId) -> bool {
        let state = self.0.lock();
        !state.turns_of(client).is_empty() || !state.sessions_of(client).is_empty()
    }

    /// Gives up a turn if it is still running.
    pub fn abandon_turn(&self, turn: TurnId) {
        self.0.lock().abandon_turn(turn);
    }

    /// Gives up a session, with its turn or its interlude.
    pub fn abandon_session(&self, thread: &ThreadName) {
        self.0.lock().abandon_session(thread);
    }

    /// Gives up the client's turns and sessions.
    pub fn abandon_work_of(&self, client: ClientId) {
        let mut state = self.0.lock();
        for turn in state.turns_of(client) {
            state.abandon_turn(turn);
        }
        for thread in state.sessions_of(client) {
            state.abandon_session(&thread);
        }
    }

    /// Gives up every turn and session.
    pub fn abandon_all(&self) {
        let mut state = self.0.lock();
        state.has_abandoned_work |= !state.turns.is_empty() || !state.sessions.is_empty();
        state.turns.clear();
        state.sessions.clear();
    }

    pub fn has_abandoned_work(&self) -> bool {
        self.0.lock().has_abandoned_work
    }

    /// Says that the work that has been given up so far is about to be made drafts.
    pub fn begin_recovery(&self) {
        self.0.lock().has_abandoned_work = false;
    }

    /// What cancels the capture and the first merge of the thread's latest turn.
    pub fn capture_cancellation(&self, thread: &ThreadName) -> Cancellation {
        self.0.lock().captures.entry(thread.clone()).or_default().clone()
    }

    /// A cancellation of the thread's last turn does not apply to its next.
    pub fn reset_capture_cancellation(&self, thread: &ThreadName) {
        self.0.lock().captures.remove(thread);
    }

    pub fn cancel_captures(&self) {
        self.0.lock().captures.values().for_each(Cancellation::cancel);
    }

    /// Says that a capture or a merge is about to release the project's lock.
    pub fn ending_began(&self, number: u64, ending: Ending) {
        self.0.lock().endings.insert(number, ending);
    }

    /// Says that the capture or merge has the project's lock again.
    pub fn ending_resumed(&self, number: u64) {
        self.0.lock().endings.remove(&number);
    }

    pub fn is_ending_turn(&self, thread: &ThreadName) -> bool {
        self.0.lock().is_ending_turn(thread)
    }

    pub fn is_ending_any_turn(&self) -> bool {
        !self.0.lock().endings.is_empty()
    }

    /// The content that each capture or merge needs.
    pub fn content_of_endings(&self) -> Vec<(ThreadName, Vec<Reference>)> {
        self.0.lock().endings.values().map(|ending| (ending.thread.clone(), ending.needs.clone())).collect()
    }

    /// When the newest capture began to wait for git, of those for which no client is waiting.
    pub fn unattended_wait_for_git(&self) -> Option<Instant> {
        let state = self.0.lock();
        let unattended = state.endings.values().filter(|ending| !state.clients.contains_key(&ending.thread));
        unattended.filter_map(|ending| ending.waits_for_git_since).max()
    }

    /// Refuses to change a running turn that is being captured or merged, since that will write the turn's record.
    pub fn refuse_if_ending(&self, turn: &Turn) -> Answer<()> {
        if turn.phase.is_running() && self.is_ending_turn(&turn.thread) {
            return Err(thread_busy(turn));
        }
        Ok(())
    }

    /// Whether a session, a check or a capture has the thread's workspace.
    pub fn is_occupied(&self, thread: &ThreadName) -> bool {
        self.0.lock().occupant(thread).is_some()
    }

    /// The threads whose workspace a session, a check or a capture has.
    pub fn occupied_threads(&self) -> Vec<ThreadName> {
        let state = self.0.lock();
        state
            .checks
            .keys()
            .chain(state.sessions.keys())
            .chain(state.endings.values().map(|ending| &ending.thread))
            .cloned()
            .collect()
    }

    pub fn refuse_if_occupied(&self, thread: &ThreadName) -> Answer<()> {
        let Some(occupant) = self.0.lock().occupant(thread) else { return Ok(()) };
        let error = ApiError::new(ErrorCode::ThreadBusy, format!("{occupant} is running in thread {thread}"));
        Err(error.advise(Advice::WaitOrUseAnotherThread))
    }

    /// Whether a turn, a check or a session may be writing the thread's workspace.
    pub fn is_using(&self, thread: &ThreadName) -> bool {
        self.is_occupied(thread) || self.0.lock().turns.values().any(|(own, _)| own == thread)
    }

    pub fn is_idle(&self) -> bool {
        let state = self.0.lock();
        state.turns.is_empty() && state.sessions.is_empty() && state.checks.is_empty() && state.endings.is_empty()
    }
}
