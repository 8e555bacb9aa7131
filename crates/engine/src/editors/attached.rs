//! The editors that are connected to one project, and asking them.
//!
//! Nothing here takes the project's lock, so an editor's answer is taken at once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use neuron_model::api::{EditorAnswer, EditorRequest, EditorTask, Place};
use neuron_model::{Bytes, RelPath, Time};
use parking_lot::Mutex;

use crate::base::context::{ClientId, EditorChannel};
use crate::base::notifier::ProjectNotifier;

/// How long an editor has to begin a task. It declines one that it cannot do at once.
pub const PROMPTLY: Duration = Duration::from_secs(1);

pub struct Editors {
    state: Mutex<State>,
    notifier: Arc<ProjectNotifier>,
}

#[derive(Default)]
struct State {
    attached: HashMap<ClientId, Editor>,
    /// For each editor that only reports its unsaved files, and takes no tasks: those files.
    reported_unsaved: HashMap<ClientId, BTreeSet<RelPath>>,
    /// See [`Editors::changes`].
    changes: u64,
    /// The id of the latest request to an editor. 0 is for requests that want no answer.
    last_request: u64,
}

/// An editor that takes tasks.
pub struct Editor {
    name: String,
    place: Place,
    loaded: HashSet<RelPath>,
    channel: EditorChannel,
    /// The socket on which the editor takes remote UIs.
    ui_socket: Option<Bytes>,
    /// The requests that somebody is waiting for, each with its answer once that has come.
    awaited: HashMap<u64, Option<EditorAnswer>>,
}

impl Editor {
    pub fn new(
        name: String,
        place: Place,
        loaded: HashSet<RelPath>,
        channel: EditorChannel,
        ui_socket: Option<Bytes>,
    ) -> Self {
        Self { name, place, loaded, channel, ui_socket, awaited: HashMap::new() }
    }

    fn tell(&self, task: EditorTask) {
        // An editor that has gone needs no telling.
        let _ = (self.channel)(EditorRequest { id: 0, expires: 0, task });
    }
}

impl Editors {
    pub fn new(notifier: Arc<ProjectNotifier>) -> Self {
        Self { state: Mutex::default(), notifier }
    }

    /// Changes the state in a way that may clear a held turn's way.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.changes += 1;
        drop(state);
        self.notifier.notify();
    }

    /// A number that grows whenever something that an editor had in the way may have gone.
    pub fn changes(&self) -> u64 {
        self.state.lock().changes
    }

    /// Returns whether [`Self::changes`] grew past `seen` within `timeout`.
    pub fn has_changed_within(&self, seen: u64, timeout: Duration) -> bool {
        self.notifier.wait_for(timeout, || (self.changes() != seen).then_some(())).is_some()
    }

    /// Replaces any earlier connection of an editor with the same name.
    pub fn attach(&self, client: ClientId, editor: Editor) {
        self.change(|state| {
            state.attached.retain(|_, other| other.name != editor.name);
            state.attached.insert(client, editor);
        });
    }

    pub fn set_loaded(&self, client: ClientId, loaded: HashSet<RelPath>) {
        self.change(|state| {
            if let Some(editor) = state.attached.get_mut(&client) {
                editor.loaded = loaded;
            }
        });
    }

    pub fn report_unsaved(&self, client: ClientId, unsaved: BTreeSet<RelPath>) {
        self.change(|state| drop(state.reported_unsaved.insert(client, unsaved)));
    }

    pub fn disconnect(&self, client: ClientId) {
        let state = self.state.lock();
        let is_editor = state.attached.contains_key(&client) || state.reported_unsaved.contains_key(&client);
        drop(state);
        if is_editor {
            self.change(|state| {
                state.attached.remove(&client);
                state.reported_unsaved.remove(&client);
            });
        }
    }

    pub fn disconnect_all(&self) {
        self.change(|state| {
            state.attached.clear();
            state.reported_unsaved.clear();
        });
    }

    /// Tells each editor whether it is the one that has the project.
    pub fn announce_owner(&self, owner: Option<&str>) {
        self.change(|state| {
            for editor in state.attached.values() {
                editor.tell(EditorTask::Role { owner: owner == Some(&editor.name) });
            }
        });
    }

    pub fn any_connected(&self) -> bool {
        let state = self.state.lock();
        !state.attached.is_empty() || !state.reported_unsaved.is_empty()
    }

    pub fn client_named(&self, name: &str) -> Option<ClientId> {
        self.state.lock().attached.iter().find(|(_, editor)| editor.name == name).map(|(client, _)| *client)
    }

    /// Where the client's editor stands. `None` if it has not attached to this project.
    pub fn place_of(&self, client: ClientId) -> Option<Place> {
        self.state.lock().attached.get(&client).map(|editor| editor.place.clone())
    }

    pub fn ui_socket_of(&self, client: ClientId) -> Option<Bytes> {
        self.state.lock().attached.get(&client)?.ui_socket.clone()
    }

    pub fn loaded_by(&self, client: ClientId) -> BTreeSet<RelPath> {
        self.state.lock().attached.get(&client).iter().flat_map(|editor| editor.loaded.iter().cloned()).collect()
    }

    /// The attached editors that have `path` loaded.
    pub fn having_loaded(&self, path: &RelPath) -> Vec<ClientId> {
        let state = self.state.lock();
        state.attached.iter().filter(|(_, editor)| editor.loaded.contains(path)).map(|(client, _)| *client).collect()
    }

    pub fn is_reported_unsaved(&self, path: &RelPath) -> bool {
        self.state.lock().reported_unsaved.values().any(|unsaved| unsaved.contains(path))
    }

    /// The files that editors have reported as unsaved. `None` if no editor reports.
    pub fn reported_unsaved(&self) -> Option<BTreeSet<RelPath>> {
        let reports = &self.state.lock().reported_unsaved;
        (!reports.is_empty()).then(|| reports.values().flatten().cloned().collect())
    }

    /// Gives an editor a task that wants no answer.
    pub fn tell(&self, client: ClientId, task: EditorTask) {
        if let Some(editor) = self.state.lock().attached.get(&client) {
            editor.tell(task);
        }
    }

    /// `None` if the editor does not answer within `timeout`, or disconnects.
    pub fn ask(&self, client: ClientId, task: EditorTask, timeout: Duration) -> Option<EditorAnswer> {
        let expires = Time::from(SystemTime::now()).plus(PROMPTLY).0 / 1_000_000;
        let mut state = self.state.lock();
        state.last_request += 1;
        let id = state.last_request;
        let editor = state.attached.get_mut(&client)?;
        (editor.channel)(EditorRequest { id, expires, task }).ok()?;
        editor.awaited.insert(id, None);
        drop(state);

        let is_unanswered = |editor: &Editor| matches!(editor.awaited.get(&id), Some(None));
        let is_over = || !self.state.lock().attached.get(&client).is_some_and(is_unanswered);
        self.notifier.wait_for(timeout, || is_over().then_some(()));
        self.state.lock().attached.get_mut(&client)?.awaited.remove(&id)?
    }

    pub fn take_answer(&self, client: ClientId, id: u64, answer: EditorAnswer) {
        let mut state = self.state.lock();
        match state.attached.get_mut(&client).and_then(|editor| editor.awaited.get_mut(&id)) {
            Some(awaited) => *awaited = Some(answer),
            // The answer is late, and shows that the editor is back.
            None => state.changes += 1,
        }
        drop(state);
        self.notifier.notify();
    }
}
