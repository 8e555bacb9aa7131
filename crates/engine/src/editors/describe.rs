//! What an agent may know of the editor. The editor is asked each time, so it need not report typing.

use neuron_model::api::{BufferNote, EditorAnswer, EditorDoc, EditorTask, Place, Presence, WriteState};

use super::attached::{Editors, PROMPTLY};
use super::buffers::Owner;
use crate::base::paths::ProjectPaths;

/// A modeline can put any text where the file type is.
fn is_filetype(name: &str) -> bool {
    name.len() <= 32 && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}

pub fn describe(editors: &Editors, owner: &Owner, paths: &ProjectPaths, place: &Place) -> EditorDoc {
    let reported = editors.reported_unsaved();
    let presence = match owner {
        Owner::Nobody if reported.is_none() => Presence::Unbound,
        Owner::Nobody | Owner::Connected { .. } => Presence::Connected,
        Owner::Lost { .. } => Presence::Lost,
    };
    let mut unsaved = reported.unwrap_or_default();
    let editor = owner.name().map(Into::into);
    let mut document = EditorDoc { bound: presence != Presence::Unbound, presence, editor, ..EditorDoc::default() };

    if let &Owner::Connected { client, .. } = owner {
        if let Some(EditorAnswer::Describe { active, buffers }) = editors.ask(client, EditorTask::Describe {}, PROMPTLY)
        {
            for BufferNote { path, state, buffer, revision, filetype } in buffers {
                let Ok(path) = path.map(|path| paths.relative(place, &path)).transpose() else { continue };
                if state != WriteState::Saved {
                    unsaved.extend(path.clone());
                }
                let filetype = filetype.filter(|name| is_filetype(name));
                document.buffers.push(BufferNote { path, state, buffer, revision, filetype });
            }
            document.active =
                active.filter(|active| document.buffers.iter().any(|note| note.buffer == Some(active.buffer)));
            document.outside_project = active.is_some() && document.active.is_none();
        } else {
            let state = WriteState::Unknown;
            let unknown = |path| BufferNote { path: Some(path), state, buffer: None, revision: None, filetype: None };
            document.presence = Presence::Unresponsive;
            document.buffers = editors.loaded_by(client).into_iter().map(unknown).collect();
        }
    }
    EditorDoc { unsaved: unsaved.into_iter().collect(), ..document }
}
