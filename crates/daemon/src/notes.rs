//! What clients keep for the person, such as drafts. It is in the index alone, so no turn or revision reaches it, and it
//! never expires.

use std::collections::BTreeMap;

use neuron_model::Result;
use neuron_model::api::{ApiError, ErrorCode, ListNotes, Private, PutNote};
use neuron_store_db::{Batch, Record, Table};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::service::Service;

const LONGEST_KEY: usize = 8 << 10;

#[derive(Serialize, Deserialize)]
struct Note(String, Private<String>);

impl Record for Note {
    const TABLE: Table = Table::Notes;
    type Key = str;
}

impl Service {
    pub fn list_notes(&self, ListNotes { place }: ListNotes) -> Answer<BTreeMap<String, Private<String>>> {
        let notes = self.store.newest(self.locate(&place, false)?.id);
        Ok(notes.map(|note| note.map(|Note(key, text)| (key, text))).collect::<Result<_>>()?)
    }

    /// It takes no lock: typing must not wait for an operation.
    pub fn put_note(&self, PutNote { place, key, text }: PutNote) -> Answer<()> {
        if key.len() > LONGEST_KEY {
            return Err(ApiError::new(ErrorCode::Usage, "a note's key has at most 8 KiB"));
        }
        let (project, mut batch) = (self.locate(&place, true)?.id, Batch::default());
        match text {
            Some(text) => batch.put(project, key.as_str(), &Note(key.clone(), text)),
            None => batch.delete::<Note>(project, key.as_str()),
        }
        Ok(self.store.commit(batch)?)
    }
}
