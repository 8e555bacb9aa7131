//! Gives an operation's edits to the editor, and finds out afterwards what became of them if its answer was lost.

use std::time::Duration;

use neuron_apply::EditorOutcome;
use neuron_gc::Reference;
use neuron_journal::{Durability, Handover};
use neuron_model::api::{EditorAnswer, EditorTask};
use neuron_model::{BlobId, Found, Leaf, Operation, Receipt, RelPath, Result, Route};
use neuron_store_db::Trust;
use neuron_worktree::{ReadMode, Root};

use super::buffers::{BufferState, Buffers, Owner, text_of};
use super::routing::{BufferChange, Routes};
use crate::base::context::ClientId;
use crate::base::reservations::{Awaited, Reservation};

/// How long an editor has for an edit that it has begun.
const FOR_EDIT: Duration = Duration::from_secs(3);
/// How long an editor has to write a file, with all its hooks.
const FOR_SAVE: Duration = Duration::from_secs(10);

fn receipt<'a>(operation: &'a mut Operation, path: &RelPath) -> &'a mut Receipt {
    let at = operation.receipts.partition_point(|receipt| receipt.action.path < *path);
    &mut operation.receipts[at]
}

/// Records which edits are for the editor. This comes before the operation is journalled, which makes it durable.
pub fn prepare(buffers: &Buffers<'_>, operation: &mut Operation, routes: &Routes) -> Result<()> {
    let Some(editor) = buffers.owner().name().filter(|_| !routes.changes.is_empty()) else { return Ok(()) };
    for change in &routes.changes {
        let receipt = receipt(operation, &change.edit.path);
        receipt.route = Route::Unconfirmed;
        receipt.saved = change.is_clean;
    }
    let hashes = routes.changes.iter().map(|change| (change.edit.path.clone(), change.hashes)).collect();
    let handover = Handover { editor: editor.into(), buffers: hashes };
    buffers.journal.put(Durability::Lazy, |edit| edit.put_handover(operation.id, &handover))
}

/// Has the editor make the edits, and save the buffers that were clean. Corrects the receipts by what it did.
///
/// The caller holds the project's lock, and the `reservation` of all that the operation changes. `ask_editor` asks as
/// [`Editors::ask`](super::attached::Editors::ask) does, with that lock released.
pub fn hand_over(
    buffers: &Buffers<'_>,
    root: &Root,
    operation: &mut Operation,
    routes: &Routes,
    reservation: &Reservation<'_>,
    ask_editor: impl Fn(ClientId, EditorTask, Duration) -> Option<EditorAnswer>,
) -> EditorOutcome {
    let changes = &routes.changes;
    let ask = |task, timeout| {
        let &Owner::Connected { client, .. } = buffers.owner() else { return None };
        reservation.note_wait(Awaited::Editor(client));
        ask_editor(client, task, timeout)
    };
    let edits = changes.iter().map(|change| change.edit.clone()).collect();
    let edited = match ask(EditorTask::Edit { buffers: edits }, FOR_EDIT) {
        Some(EditorAnswer::Declined {} | EditorAnswer::Edit { edited: 0 }) => {
            return EditorOutcome::Refused(changes[0].edit.path.clone());
        }
        Some(EditorAnswer::Edit { edited }) => edited.min(changes.len()),
        _ => return EditorOutcome::Torn,
    };
    let mut editor_answers = true;
    for BufferChange { edit, is_clean, .. } in &changes[..edited] {
        let receipt = receipt(operation, &edit.path);
        let store_file = || {
            let into_store = ReadMode::Into(buffers.journal.store(), Trust::Nothing);
            root.look(&edit.path, into_store).unwrap_or(Found::Opaque)
        };
        let mut written = None;
        // Nothing may be written over that the store does not have.
        if *is_clean && editor_answers && store_file().is(receipt.action.expected.as_ref()) {
            reservation.note_save(&edit.path, receipt.action.expected.clone());
            match ask(EditorTask::Save { path: edit.path.clone() }, FOR_SAVE) {
                Some(EditorAnswer::Save { saved: true }) => written = store_file().leaf(),
                Some(_) => {}
                None => editor_answers = false,
            }
        }
        reservation.keep(written.iter().filter_map(Leaf::entry).map(Reference::Other));
        // An editor that has gone may have taken a clean buffer's change with it, and `finish` is still to make that.
        if editor_answers || !is_clean {
            receipt.route = Route::Editor;
            receipt.saved = written.is_some();
            // One of the editor's hooks may have written something else.
            if written.is_some() {
                receipt.action.target = written;
            }
        }
    }
    if editor_answers && edited == changes.len() { EditorOutcome::Landed } else { EditorOutcome::Torn }
}

/// Tells each editor which of its clean buffers were written on the disk.
pub fn tell_reloads(buffers: &Buffers<'_>, routes: Routes) {
    for (editor, paths) in buffers.clean_elsewhere() {
        buffers.editors.tell(editor, EditorTask::Reload { paths });
    }
    if let &Owner::Connected { client, .. } = buffers.owner()
        && !routes.reloads.is_empty()
    {
        buffers.editors.tell(client, EditorTask::Reload { paths: routes.reloads });
    }
}

/// What an editor shows of the edits that an interrupted operation gave it.
#[derive(Clone, Copy, PartialEq)]
pub enum EditsFound {
    /// Every buffer is exactly as it was before.
    None,
    /// Every buffer is exactly as it was to be.
    All,
    /// Only the person can tell.
    Unclear,
}

/// Compares the buffers with an interrupted operation whose editor did not answer, if that very editor has the project.
/// The operation's receipts are changed to say that the edits were made, which is true only of [`EditsFound::All`].
pub fn find_edits(buffers: &Buffers<'_>, operation: &mut Operation, handover: &Handover) -> EditsFound {
    let is_unconfirmed = operation.receipts.iter().any(|receipt| receipt.route == Route::Unconfirmed);
    if !is_unconfirmed || buffers.owner().name() != Some(&handover.editor) {
        return EditsFound::Unclear;
    }
    let mut found = Vec::new();
    for (path, [before, after]) in &handover.buffers {
        let receipt = receipt(operation, path);
        if receipt.route == Route::Editor {
            found.push(EditsFound::All);
            continue;
        }
        let BufferState::Loaded(buffer) = buffers.state_of(path) else { return EditsFound::Unclear };
        found.push(match text_of(&buffer).map(|text| BlobId::of(&text)) {
            Some(shown) if shown == *before => EditsFound::None,
            Some(shown) if shown == *after => EditsFound::All,
            _ => EditsFound::Unclear,
        });
        receipt.route = Route::Editor;
        receipt.saved = !buffer.modified;
    }
    let is_unanimous = |verdict: &EditsFound| found.iter().all(|own| own == verdict);
    [EditsFound::None, EditsFound::All].into_iter().find(is_unanimous).unwrap_or(EditsFound::Unclear)
}
