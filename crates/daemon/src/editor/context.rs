//! What an agent may know of the editor. The editor is asked each time, so typing need not be reported.

use std::collections::BTreeSet;

use neuron_model::api::{BufferNote, EditorAnswer, EditorDoc, EditorTask, Presence, ReadEditor, WriteState};

use super::link::PROMPTLY;
use crate::Answer;
use crate::book::Book;
use crate::service::Service;

/// A modeline can put any text there.
fn is_filetype(name: &str) -> bool {
    name.len() <= 32 && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}

impl Service {
    pub fn read_editor(&self, ReadEditor { place }: ReadEditor) -> Answer<EditorDoc> {
        let project = self.locate(&place, false)?;
        let editor = Book { store: &self.store, project: project.id }.binding()?.owner;
        let desk = project.desk.lock();
        let mut unsaved: BTreeSet<_> = desk.editors.values().flatten().cloned().collect();
        let connection = editor.as_ref().and_then(|name| desk.attached.named(name));
        let presence = match () {
            () if editor.is_some() => Presence::Lost,
            () if desk.editors.is_empty() => Presence::Unbound,
            () => Presence::Connected,
        };
        drop(desk);

        let mut document = EditorDoc { bound: presence != Presence::Unbound, presence, editor, ..EditorDoc::default() };
        match connection.map(|connection| self.ask_editor(&project, connection, EditorTask::Describe {}, PROMPTLY)) {
            Some(Some(EditorAnswer::Describe { active, buffers })) => {
                document.presence = Presence::Connected;
                for BufferNote { path, state, buffer, revision, filetype } in buffers {
                    let Ok(path) = path.map(|path| project.relative(&place, &path)).transpose() else { continue };
                    unsaved.extend(path.clone().filter(|_| state != WriteState::Saved));
                    document.buffers.push(BufferNote {
                        path,
                        state,
                        buffer,
                        revision,
                        filetype: filetype.filter(|name| is_filetype(name)),
                    });
                }
                document.active =
                    active.filter(|active| document.buffers.iter().any(|note| note.buffer == Some(active.buffer)));
                document.outside_project = active.is_some() && document.active.is_none();
            }
            Some(_) => {
                let desk = project.desk.lock();
                let link = connection.and_then(|connection| desk.attached.links.get(&connection));
                let loaded: BTreeSet<_> = link.iter().flat_map(|link| link.loaded.clone()).collect();
                let unknown = |path| BufferNote {
                    path: Some(path),
                    state: WriteState::Unknown,
                    buffer: None,
                    revision: None,
                    filetype: None,
                };
                (document.presence, document.buffers) =
                    (Presence::Unresponsive, loaded.into_iter().map(unknown).collect());
            }
            None => {}
        }
        Ok(EditorDoc { unsaved: unsaved.into_iter().collect(), ..document })
    }
}
