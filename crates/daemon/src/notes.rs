//! What clients keep for the person, such as drafts. It is in the index alone, so no turn or revision reaches it, and it
//! never expires.

use std::collections::BTreeMap;

use neuron_model::api::{
    ApiError, ErrorCode, ListNoteChanges, ListNotes, NoteDoc, Private, PutNote, ReplaceNote, ReplacementDoc,
};
use neuron_model::{BlobId, ProjectId, Result};
use neuron_store_db::{Batch, Record, Table};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::service::Service;

const LONGEST_KEY: usize = 8 << 10;

/// Held from comparing a note to writing it. The project's lock is not used, so that typing never waits for an operation.
static WRITING: Mutex<()> = Mutex::new(());

#[derive(Serialize, Deserialize)]
struct Note(String, Private<String>);

impl Record for Note {
    const TABLE: Table = Table::Notes;
    type Key = str;
}

fn describe(text: Private<String>) -> NoteDoc {
    NoteDoc { version: BlobId::of(text.0.as_bytes()), text }
}

fn check_key(key: &str) -> Answer<()> {
    if key.len() > LONGEST_KEY {
        return Err(ApiError::new(ErrorCode::Usage, "a note's key has at most 8 KiB"));
    }
    Ok(())
}

impl Service {
    pub fn list_notes(&self, ListNotes { place }: ListNotes) -> Answer<BTreeMap<String, Private<String>>> {
        let notes = self.store.newest(self.locate(&place, false)?.id);
        Ok(notes.map(|note| note.map(|Note(key, text)| (key, text))).collect::<Result<_>>()?)
    }

    pub fn list_note_changes(&self, request: ListNoteChanges) -> Answer<BTreeMap<String, Option<NoteDoc>>> {
        let ListNoteChanges { place, mut known } = request;
        let mut changes = BTreeMap::new();
        for (key, text) in self.list_notes(ListNotes { place })? {
            let note = describe(text);
            if known.remove(&key) != Some(note.version) {
                changes.insert(key, Some(note));
            }
        }
        changes.extend(known.into_keys().map(|gone| (gone, None)));
        Ok(changes)
    }

    pub fn put_note(&self, PutNote { place, key, text }: PutNote) -> Answer<()> {
        check_key(&key)?;
        let project = self.locate(&place, true)?.id;
        let _writing = WRITING.lock();
        Ok(self.write_note(project, &key, text)?)
    }

    pub fn replace_note(&self, ReplaceNote { place, key, expected, text }: ReplaceNote) -> Answer<ReplacementDoc> {
        check_key(&key)?;
        let project = self.locate(&place, true)?.id;
        let _writing = WRITING.lock();
        let current = self.store.get::<Note>(project, key.as_str())?.map(|Note(_, text)| describe(text));
        if current.as_ref().map(|note| note.version) != expected {
            return Ok(ReplacementDoc { replaced: false, note: current });
        }
        self.write_note(project, &key, text.clone())?;
        Ok(ReplacementDoc { replaced: true, note: text.map(describe) })
    }

    fn write_note(&self, project: ProjectId, key: &str, text: Option<Private<String>>) -> Result<()> {
        let mut batch = Batch::default();
        match text {
            Some(text) => batch.put(project, key, &Note(key.into(), text)),
            None => batch.delete::<Note>(project, key),
        }
        self.store.commit(batch)
    }
}
