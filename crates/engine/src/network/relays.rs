//! The relays that are running, and what they have reported. None of it is recorded until a turn is captured.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use neuron_model::api::{ForwardedPort, HostAnswer, RelayNews};
use neuron_model::{Contacts, Destination, ProjectId, ThreadName, TurnId};
use parking_lot::Mutex;

use crate::base::context::ClientId;

/// A client that has read a project's questions this recently is taken to show the next one too.
const STILL_WATCHING: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Relay {
    pub client: ClientId,
    pub project: ProjectId,
    pub thread: ThreadName,
    /// The turn that the relay was opened for. A session has gone on to others since.
    pub turn: TurnId,
    /// The version of the allowed hosts that the relay is using.
    pub version: u64,
    pub ports: Vec<ForwardedPort>,
    pub connected: Vec<Destination>,
    /// The host that the relay is asking about.
    pub question: Option<Destination>,
    pub answer: Option<HostAnswer>,
}

#[derive(Default)]
pub struct Relays(Mutex<State>);

#[derive(Default)]
struct State {
    relays: BTreeMap<u64, Relay>,
    /// Grows whenever a host is allowed or removed.
    version: u64,
    /// What each thread has tried to reach since its last turn ended.
    contacts: HashMap<(ProjectId, ThreadName), Contacts>,
    /// When each project's questions were last read.
    watched: HashMap<ProjectId, Instant>,
}

impl Relays {
    pub fn open(&self, id: u64, client: ClientId, project: ProjectId, thread: ThreadName, turn: TurnId) {
        let mut state = self.0.lock();
        let (version, (ports, connected, question, answer)) = (state.version, Default::default());
        state.relays.insert(id, Relay { client, project, thread, turn, version, ports, connected, question, answer });
    }

    /// Returns whether the client had a relay.
    pub fn close_all_of(&self, client: ClientId) -> bool {
        self.0.lock().relays.extract_if(.., |_, relay| relay.client == client).count() > 0
    }

    /// `None` if the relay has been closed.
    pub fn with<T>(&self, id: u64, work: impl FnOnce(&mut Relay) -> T) -> Option<T> {
        self.0.lock().relays.get_mut(&id).map(work)
    }

    pub fn of_project(&self, project: ProjectId) -> Vec<Relay> {
        self.0.lock().relays.values().filter(|relay| relay.project == project).cloned().collect()
    }

    pub fn version(&self) -> u64 {
        self.0.lock().version
    }

    pub fn hosts_changed(&self) {
        self.0.lock().version += 1;
    }

    /// Whether every relay is using the hosts as they are now.
    pub fn are_up_to_date(&self) -> bool {
        let state = self.0.lock();
        state.relays.values().all(|relay| relay.version == state.version)
    }

    /// Gives `answer` to each relay whose question `is_meant`. Returns whether there was one.
    pub fn answer(&self, answer: HostAnswer, is_meant: impl Fn(ProjectId, &Destination) -> bool) -> bool {
        let mut was_asked = false;
        for relay in self.0.lock().relays.values_mut() {
            if relay.question.take_if(|host| is_meant(relay.project, host)).is_some() {
                (relay.answer, was_asked) = (Some(answer), true);
            }
        }
        was_asked
    }

    pub fn note_watcher(&self, project: ProjectId) {
        self.0.lock().watched.insert(project, Instant::now());
    }

    pub fn is_watched(&self, project: ProjectId) -> bool {
        self.0.lock().watched.get(&project).is_some_and(|time| time.elapsed() < STILL_WATCHING)
    }

    pub fn note(&self, id: u64, news: RelayNews) {
        let State { relays, contacts, .. } = &mut *self.0.lock();
        let Some(relay) = relays.get_mut(&id) else { return };
        let contacts = contacts.entry((relay.project, relay.thread.clone())).or_default();
        match news {
            RelayNews::Reached(host) => contacts.add([host], []),
            RelayNews::Refused(host) => contacts.add([], [host]),
            RelayNews::Connected(hosts) => relay.connected = hosts,
            RelayNews::Ports(ports) => relay.ports = ports,
        }
    }

    /// Adds what the thread has tried to reach to `own`.
    pub fn copy_contacts(&self, project: ProjectId, thread: &ThreadName, own: &mut Contacts) {
        if let Some(Contacts { reached, refused }) = self.0.lock().contacts.get(&(project, thread.clone())).cloned() {
            own.add(reached, refused);
        }
    }

    /// Starts the thread's contacts afresh. A connection that is still open counts for the next turn too.
    pub fn reset_contacts(&self, project: ProjectId, thread: &ThreadName) {
        let State { relays, contacts, .. } = &mut *self.0.lock();
        contacts.remove(&(project, thread.clone()));
        for relay in relays.values().filter(|relay| relay.project == project && relay.thread == *thread) {
            contacts.entry((project, thread.clone())).or_default().add(relay.connected.clone(), []);
        }
    }

    /// Forgets what the thread's earlier commands have tried to reach.
    pub fn forget_contacts(&self, project: ProjectId, thread: &ThreadName) {
        self.0.lock().contacts.remove(&(project, thread.clone()));
    }
}
