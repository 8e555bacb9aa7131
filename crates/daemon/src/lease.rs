//! What lasts only as long as a client's connection.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use neuron_model::{ThreadName, TurnId};

use crate::project::Project;
use crate::service::Service;

/// Counts up per daemon.
pub type ConnectionId = u64;

#[derive(PartialEq)]
pub enum Held {
    Turn(TurnId),
    Check(ThreadName),
    Session(ThreadName),
    Editor,
}

pub struct Lease {
    pub project: Arc<Project>,
    pub held: Held,
}

impl Lease {
    /// The project, if this is the lease of a turn or a session.
    pub fn working_in(&self) -> Option<Arc<Project>> {
        matches!(self.held, Held::Turn(_) | Held::Session(_)).then(|| self.project.clone())
    }

    pub fn is_live(&self, connection: ConnectionId) -> bool {
        match &self.held {
            Held::Turn(turn) => self.project.running.lock().contains_key(turn),
            Held::Check(thread) => {
                self.project.desk.lock().checks.get(thread).is_some_and(|check| check.connection == connection)
            }
            Held::Session(thread) => {
                self.project.desk.lock().sessions.get(thread).is_some_and(|session| session.connection == connection)
            }
            Held::Editor => true,
        }
    }

    /// Gives up what can be given up at once. Returns whether [`Self::clear_away`] has anything to do.
    pub fn end(&self, service: &Service, connection: ConnectionId) -> bool {
        match &self.held {
            Held::Turn(turn) => self.project.orphan(*turn),
            Held::Check(_) => self.is_live(connection),
            Held::Session(thread) => self.is_live(connection) && self.project.orphan_session(thread),
            Held::Editor => {
                let mut desk = self.project.desk.lock();
                drop((desk.editors.remove(&connection), desk.attached.links.remove(&connection), desk));
                service.editor_stirred(&self.project);
                false
            }
        }
    }

    pub fn clear_away(self, service: &Service) {
        let mut locked = service.lock(&self.project);
        if let Held::Check(thread) = &self.held {
            // Nobody has vouched that its writers are gone.
            locked.iter_mut().for_each(|locked| drop(locked.working.views.remove(thread)));
            self.project.desk.lock().checks.remove(thread);
        }
    }
}

impl Project {
    /// If the turn is still running, gives it up for the next holder of the project's lock to make a draft of.
    pub fn orphan(&self, turn: TurnId) -> bool {
        let was_running = self.running.lock().remove(&turn).is_some();
        self.unsettled.fetch_or(was_running, SeqCst);
        was_running
    }

    /// Likewise for a session, whether it has a turn or an interlude.
    pub fn orphan_session(&self, thread: &ThreadName) -> bool {
        let Some(session) = self.desk.lock().sessions.remove(thread) else { return false };
        session.turn.inspect(|turn| _ = self.orphan(*turn));
        self.unsettled.store(true, SeqCst);
        true
    }
}
