//! The editors' buffers as one merge or plan sees them. Each is read once, so that planning and writing agree.
//!
//! An editor answers at once or declines, so the project's lock is never held while a person is waited for.

use std::collections::HashMap;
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
use crate::base::locks::ProjectLock;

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
    lock: &'a ProjectLock<'a>,
    owner: Owner,
    read: Mutex<Readings>,
}

#[derive(Default)]
struct Readings {
    buffers: HashMap<RelPath, BufferState>,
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
    pub fn new(editors: &'a Editors, journal: Journal<'a>, lock: &'a ProjectLock<'a>) -> Result<Self> {
        Ok(Self { editors, journal, lock, owner: Owner::find(journal, editors)?, read: Mutex::default() })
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

    /// Asks the editor that has the project. `None` if there is none, or it does not answer within `timeout`.
    pub(super) fn ask_owner(&self, task: EditorTask, timeout: Duration) -> Option<EditorAnswer> {
        let Owner::Connected { client, .. } = self.owner else { return None };
        self.ask(client, task, timeout)
    }

    fn ask(&self, client: ClientId, task: EditorTask, timeout: Duration) -> Option<EditorAnswer> {
        self.lock.while_waiting(client, || self.editors.ask(client, task, timeout))
    }

    pub(super) fn clean_elsewhere(&self) -> HashMap<ClientId, Vec<RelPath>> {
        self.read.lock().clean_elsewhere.clone()
    }

    pub fn state_of(&self, path: &RelPath) -> BufferState {
        if let Some(known) = self.read.lock().buffers.get(path) {
            return known.clone();
        }
        let having_loaded = self.editors.having_loaded(path);
        if having_loaded.is_empty() {
            return BufferState::Unloaded;
        }
        let state = self.read_from_each(&having_loaded, path).unwrap_or(BufferState::Unknown);
        self.read.lock().buffers.insert(path.clone(), state.clone());
        state
    }

    /// `None` if the state is unknown.
    fn read_from_each(&self, editors: &[ClientId], path: &RelPath) -> Option<BufferState> {
        let mut state = BufferState::Unloaded;
        for &editor in editors {
            if self.read.lock().cannot_read.is_some() {
                return None;
            }
            let answer = self.ask(editor, EditorTask::Read { path: path.clone() }, PROMPTLY);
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
