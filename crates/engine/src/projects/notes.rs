//! Text that clients keep for the person, such as what they have typed and not yet sent. A note is only in the store's
//! index, so no turn or revision reaches it, and it never expires.

use std::collections::BTreeMap;

use neuron_model::api::{NoteDoc, Private, ReplacementDoc};
use neuron_model::{BlobId, ProjectId, Result};
use neuron_store_db::{Batch, Record, Store, Table};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A note's key and its text.
#[derive(Serialize, Deserialize)]
pub struct Note(String, Private<String>);

impl Record for Note {
    const TABLE: Table = Table::Notes;
    type Key = str;
}

#[derive(Default)]
pub struct Notes {
    /// Held from comparing a note to writing it. The project's lock is not used, so typing never waits for an operation.
    writing: Mutex<()>,
}

fn describe(text: Private<String>) -> NoteDoc {
    NoteDoc { version: BlobId::of(text.0.as_bytes()), text }
}

fn write(store: &Store, project: ProjectId, key: &str, text: Option<Private<String>>) -> Result<()> {
    let mut batch = Batch::default();
    match text {
        Some(text) => batch.put(project, key, &Note(key.into(), text)),
        None => batch.delete::<Note>(project, key),
    }
    store.commit(batch)
}

impl Notes {
    pub fn all(&self, store: &Store, project: ProjectId) -> Result<BTreeMap<String, NoteDoc>> {
        store.newest(project).map(|note| note.map(|Note(key, text)| (key, describe(text)))).collect()
    }

    /// Without a `text`, the note is deleted.
    pub fn put(&self, store: &Store, project: ProjectId, key: &str, text: Option<Private<String>>) -> Result<()> {
        let _writing = self.writing.lock();
        write(store, project, key, text)
    }

    /// As [`Self::put`], but only if the note has the `expected` version.
    pub fn replace(
        &self,
        store: &Store,
        project: ProjectId,
        key: &str,
        expected: Option<BlobId>,
        text: Option<Private<String>>,
    ) -> Result<ReplacementDoc> {
        let _writing = self.writing.lock();
        let current = store.get::<Note>(project, key)?.map(|Note(_, text)| describe(text));
        if current.as_ref().map(|note| note.version) != expected {
            return Ok(ReplacementDoc { replaced: false, note: current });
        }
        write(store, project, key, text.clone())?;
        Ok(ReplacementDoc { replaced: true, note: text.map(describe) })
    }
}
