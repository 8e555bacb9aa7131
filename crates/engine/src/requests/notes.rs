//! Requests about the text that clients keep for the person.

use std::collections::BTreeMap;

use neuron_model::api::*;

use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::usage;
use crate::engine::Engine;

const LONGEST_KEY: usize = 8 << 10;

fn validate_key(key: &str) -> Answer<()> {
    if key.len() > LONGEST_KEY { Err(usage("a note's key has at most 8 KiB")) } else { Ok(()) }
}

fn notes_at(engine: &Engine, place: &Place) -> Answer<BTreeMap<String, NoteDoc>> {
    Ok(engine.notes.all(engine.store(), engine.core.find_project(place)?.id)?)
}

pub fn list(engine: &Engine, request: ListNotes, _: &Context) -> Answer<BTreeMap<String, Private<String>>> {
    Ok(notes_at(engine, &request.place)?.into_iter().map(|(key, note)| (key, note.text)).collect())
}

/// The notes that are not as the client knows them. A note that is gone is `None`.
pub fn list_changes(
    engine: &Engine,
    request: ListNoteChanges,
    _: &Context,
) -> Answer<BTreeMap<String, Option<NoteDoc>>> {
    let ListNoteChanges { place, mut known } = request;
    let mut changes = BTreeMap::new();
    for (key, note) in notes_at(engine, &place)? {
        if known.remove(&key) != Some(note.version) {
            changes.insert(key, Some(note));
        }
    }
    changes.extend(known.into_keys().map(|gone| (gone, None)));
    Ok(changes)
}

pub fn put(engine: &Engine, PutNote { place, key, text }: PutNote, _: &Context) -> Answer<()> {
    validate_key(&key)?;
    Ok(engine.notes.put(engine.store(), engine.core.find_or_create_project(&place)?.id, &key, text)?)
}

pub fn replace(
    engine: &Engine,
    ReplaceNote { place, key, expected, text }: ReplaceNote,
    _: &Context,
) -> Answer<ReplacementDoc> {
    validate_key(&key)?;
    Ok(engine.notes.replace(engine.store(), engine.core.find_or_create_project(&place)?.id, &key, expected, text)?)
}
