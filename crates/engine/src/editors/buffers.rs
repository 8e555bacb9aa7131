//! The editors' buffers as one merge or plan sees them. Each is read once, so that planning and writing agree.
//!
//! No editor is asked under the project's lock. A buffer that has not been read counts as unknown, and is noted for
//! [`Buffers::read_missing`], after which the merge or plan is made again.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use neuron_journal::Journal;
use neuron_model::api::{Advice, Buffer, EditorAnswer, EditorTask};
use neuron_model::{BlobId, RelPath, Result};
use neuron_planner::buffer_bytes;
use parking_lot::Mutex;

use super::attached::{Editors, PROMPTLY};
use crate::base::Answer;
use crate::base::context::ClientId;
use crate::base::errors::invalid_state;
use crate::base::reservations::{Awaited, Reservation, Reservations, Resource};

/// The editor that has the project.
#[derive(Clone, serde::Serialize)]
pub enum Owner {
    Nobody,
    Connected {
        name: String,
        client: ClientId,
    },
    /// The editor has lost its connection, so nobody knows what it has loaded since.
    Lost {
        name: String,
    },
}

impl Owner {
    pub fn find(journal: Journal<'_>, editors: &Editors) -> Result<Self> {
        let Some(name) = journal.binding()?.owner else { return Ok(Self::Nobody) };
        Ok(match editors.client_named(&name) {
            Some(client) => Self::Connected { name, client },
            None => Self::Lost { name },
        })
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Nobody => None,
            Self::Connected { name, .. } | Self::Lost { name } => Some(name),
        }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Lost { .. })
    }
}

/// What the editors have of one file.
#[derive(Clone)]
pub enum BufferState {
    /// The project's editor does not have the file loaded, and no other editor has unsaved text for it.
    Unloaded,
    Loaded(Arc<Buffer>),
    /// The file has unsaved text in an editor that does not have the project, or an editor cannot say what is in its buffer.
    Unknown,
}

/// Why the project's editor could not be used just now.
#[derive(Clone, Copy, PartialEq)]
pub enum Unavailable {
    /// The editor has lost its connection, or did not answer.
    Absent,
    /// The person is in the middle of something, such as typing.
    InUse,
}

impl Unavailable {
    /// How long it is worth waiting for that to pass.
    pub fn time_to_pass(self) -> Duration {
        Duration::from_secs(if self == Self::InUse { 10 } else { 2 })
    }
}

/// The person's side of a conflict, when that is in a buffer.
pub struct Unsaved {
    pub text: Vec<u8>,
    /// Stands for this text in this revision of the buffer, on this connection.
    pub seen: BlobId,
}

pub struct Buffers<'a> {
    pub(super) editors: &'a Editors,
    pub(super) journal: Journal<'a>,
    reservations: &'a Reservations,
    project: &'a Path,
    owner: Owner,
    read: Mutex<Readings>,
}

#[derive(Default)]
struct Readings {
    buffers: HashMap<RelPath, BufferState>,
    /// The loaded files that were asked about, and have not been read.
    missing: BTreeSet<RelPath>,
    /// The paths that were asked about, and that another request's operation is changing.
    reserved: BTreeSet<RelPath>,
    /// The editor gave a buffer, and said that it could make no edit now.
    cannot_edit: bool,
    /// An editor gave no buffer when it was asked. No editor is asked again.
    cannot_read: Option<Unavailable>,
    /// The files that each editor other than the project's has loaded without unsaved text.
    clean_elsewhere: HashMap<ClientId, Vec<RelPath>>,
}

/// What the buffer would be saved as, if the editor gave its lines.
pub fn text_of(buffer: &Buffer) -> Option<Vec<u8>> {
    buffer.lines.as_ref().map(|lines| buffer_bytes(&lines.0, buffer.format))
}

impl<'a> Buffers<'a> {
    pub fn new(
        editors: &'a Editors,
        journal: Journal<'a>,
        reservations: &'a Reservations,
        project: &'a Path,
    ) -> Result<Self> {
        let owner = Owner::find(journal, editors)?;
        Ok(Self { editors, journal, reservations, project, owner, read: Mutex::default() })
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Why the editor's buffers could not be read. `None` if it has given all that it was asked for.
    pub fn unavailable(&self) -> Option<Unavailable> {
        if self.owner.is_lost() { Some(Unavailable::Absent) } else { self.read.lock().cannot_read }
    }

    /// Whether the editor has said that it could make no edit now.
    pub(super) fn cannot_edit(&self) -> bool {
        self.read.lock().cannot_edit
    }

    pub(super) fn clean_elsewhere(&self) -> HashMap<ClientId, Vec<RelPath>> {
        self.read.lock().clean_elsewhere.clone()
    }

    pub fn state_of(&self, path: &RelPath) -> BufferState {
        let is_reserved = self.reservations.is_reserved(self.project, Resource::Path(path.clone()));
        let is_loaded = !self.editors.having_loaded(path).is_empty();
        let mut read = self.read.lock();
        if is_reserved {
            read.reserved.insert(path.clone());
            BufferState::Unknown
        } else if let Some(known) = read.buffers.get(path) {
            known.clone()
        } else if is_loaded {
            read.missing.insert(path.clone());
            BufferState::Unknown
        } else {
            BufferState::Unloaded
        }
    }

    /// Notes that the buffers of these paths will be asked about.
    pub fn expect_reads(&self, paths: &[&RelPath]) {
        let loaded: Vec<_> = paths.iter().filter(|path| !self.editors.having_loaded(path).is_empty()).collect();
        self.read.lock().missing.extend(loaded.into_iter().map(|&path| path.clone()));
    }

    /// Whether every answer of [`Self::state_of`] so far was final.
    pub fn is_complete(&self) -> bool {
        let read = self.read.lock();
        read.missing.is_empty() && read.reserved.is_empty()
    }

    /// What must be free of other requests for the answers to be had, and to stay true.
    pub fn resources(&self) -> Vec<Resource> {
        let read = self.read.lock();
        let editors = (!read.missing.is_empty() || !read.buffers.is_empty()).then_some(Resource::Editors);
        read.reserved.iter().cloned().map(Resource::Path).chain(editors).collect()
    }

    /// Asks the editors for the buffers that have not been read. The caller does not hold the project's lock.
    pub fn read_missing(&self, reservation: &Reservation<'_>) {
        // The caller has found these paths free. The next run notes again any that are not.
        self.read.lock().reserved.clear();
        let missing = std::mem::take(&mut self.read.lock().missing);
        for path in missing {
            let state = self.read_from_each(&path, reservation).unwrap_or(BufferState::Unknown);
            self.read.lock().buffers.insert(path, state);
        }
    }

    /// `None` if the state is unknown.
    fn read_from_each(&self, path: &RelPath, reservation: &Reservation<'_>) -> Option<BufferState> {
        let mut state = BufferState::Unloaded;
        for editor in self.editors.having_loaded(path) {
            if self.read.lock().cannot_read.is_some() {
                return None;
            }
            reservation.note_wait(Awaited::Editor(editor));
            let answer = self.editors.ask(editor, EditorTask::Read { path: path.clone() }, PROMPTLY);
            let is_owner = matches!(self.owner, Owner::Connected { client, .. } if client == editor);
            let mut read = self.read.lock();
            match answer {
                Some(EditorAnswer::Read { buffer: None, .. }) => {}
                Some(EditorAnswer::Read { buffer: Some(buffer), ready }) if is_owner => {
                    read.cannot_edit |= !ready;
                    state = BufferState::Loaded(Arc::new(buffer));
                }
                Some(EditorAnswer::Read { buffer: Some(buffer), .. }) if buffer.modified => return None,
                Some(EditorAnswer::Read { .. }) => read.clean_elsewhere.entry(editor).or_default().push(path.clone()),
                answer => {
                    read.cannot_read = Some(if answer.is_some() { Unavailable::InUse } else { Unavailable::Absent });
                    return None;
                }
            }
        }
        Some(state)
    }

    /// Whether the file has unsaved text, or may have. The disk then does not show what is left to do there.
    pub fn may_be_unsaved(&self, path: &RelPath) -> bool {
        match self.state_of(path) {
            BufferState::Unloaded => self.owner.is_lost(),
            BufferState::Loaded(buffer) => buffer.modified,
            BufferState::Unknown => true,
        }
    }

    /// The file's unsaved text, if it has any.
    pub fn unsaved(&self, path: &RelPath) -> Answer<Option<Unsaved>> {
        let buffer = match self.state_of(path) {
            BufferState::Loaded(buffer) if buffer.modified => buffer,
            _ => return Ok(None),
        };
        let too_large = || invalid_state(format!("{path} has over 2 MiB of unsaved text")).advise(Advice::SaveFirst);
        let text = text_of(&buffer).ok_or_else(too_large)?;
        let identity = (std::process::id(), &self.owner, &buffer.revision, BlobId::of(&text));
        Ok(Some(Unsaved { seen: BlobId::of(&serde_json::to_vec(&identity).unwrap_or_default()), text }))
    }
}
