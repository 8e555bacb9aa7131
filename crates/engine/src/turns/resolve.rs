//! Resolving conflicts. A resolution is recorded with the turn, and `accept` writes it.

use std::collections::HashSet;

use neuron_journal::{Durability, Journal, add_revision};
use neuron_model::api::{Advice, Choice};
use neuron_model::lifecycle::WaitEvent;
use neuron_model::{
    Content, Found, Leaf, Reason, ReasonCode, RelPath, Result, RevisionCause, Side, StoredDelta, Turn, WholeFile,
};
use neuron_planner::{Delta, Favour, edit_tree, merge_favouring, merge_text_favouring};
use neuron_store_db::Store;

use super::conflicts::{Conflict, text_of_side};
use crate::base::Answer;
use crate::base::errors::invalid_state;
use crate::editors::buffers::Unsaved;

/// Who has resolved a conflict.
#[derive(PartialEq)]
pub enum Author {
    Person,
    Driver,
}

/// Resolves each conflict by its choice. Those with saved files become one revision of the turn.
pub fn resolve(journal: Journal<'_>, turn: &mut Turn, choices: Vec<(Conflict, Choice)>, author: Author) -> Answer<()> {
    let store = journal.store();
    forget_conflicts(turn, &choices.iter().map(|(conflict, _)| conflict.delta.path.clone()).collect());
    let mut files = Vec::new();
    for (conflict, choice) in choices {
        let path = conflict.delta.path.clone();
        if author == Author::Driver {
            turn.proposal.by_driver.push(path.clone());
            turn.reasons.push(Reason::at(ReasonCode::MergeDriver, &path));
        }
        note_whole_file(store, turn, &conflict, &choice)?;
        if let Some(unsaved) = &conflict.unsaved {
            resolve_unsaved(journal, turn, &conflict.delta, unsaved, choice)?;
        } else {
            let resolved = chosen_file(store, &conflict, choice)?;
            files.push((path.clone(), resolved.clone()));
            turn.proposal.resolutions.push(StoredDelta { path, from: conflict.saved, to: resolved });
        }
    }
    if !files.is_empty() {
        let manifest = edit_tree(store, Some(turn.content()), &files)?;
        add_revision(turn, RevisionCause::Resolve, files.into_iter().map(|(path, _)| path).collect(), manifest);
        journal.save_turn(Durability::Synced, turn)?;
    }
    Ok(())
}

/// Takes all that the turn says of the conflicts at `paths` out of it.
fn forget_conflicts(turn: &mut Turn, paths: &HashSet<RelPath>) {
    turn.reasons.retain(|Reason { code, path }| {
        !matches!(code, ReasonCode::Conflict | ReasonCode::MergeDriver)
            || !path.as_ref().is_some_and(|path| paths.contains(path))
    });
    let proposal = &mut turn.proposal;
    proposal.resolutions.retain(|earlier| !paths.contains(&earlier.path));
    // The numbers of a file's hunks mean nothing once it is resolved.
    proposal.left_out.hunks.retain(|(path, _)| !paths.contains(path));
    proposal.by_driver.retain(|path| !paths.contains(path));
    proposal.resolvers.retain(|resolver| !paths.contains(&resolver.path));
    proposal.whole_files.retain(|file| !paths.contains(&file.path));
    turn.attendance.on(WaitEvent::Resolved);
}

/// The resolved text contains unsaved text, so it enters no manifest.
fn resolve_unsaved(
    journal: Journal<'_>,
    turn: &mut Turn,
    delta: &Delta,
    unsaved: &Unsaved,
    choice: Choice,
) -> Answer<()> {
    let path = &delta.path;
    let Some(theirs) = text_of_side(journal.store(), path, &delta.to)? else {
        let error = invalid_state(format!("{} deletes {path}, which has unsaved text", turn.id));
        return Err(error.advise(Advice::SaveOrExclude));
    };
    let base = text_of_side(journal.store(), path, &delta.from)?.unwrap_or_default();
    let favouring = |favour| merge_text_favouring([&base, &unsaved.text, &theirs], favour).into();
    let resolved = match choice {
        Choice::Mine => favouring(Favour::Ours),
        Choice::Theirs => favouring(Favour::Theirs),
        Choice::Content(bytes) => bytes,
    };
    let manifest = turn.content();
    add_revision(turn, RevisionCause::Resolve, vec![path.clone()], manifest);
    Ok(journal.write(Durability::Synced, |edit| {
        edit.put_turn(turn);
        edit.put_unsaved_resolution(turn.id, path, &unsaved.text, resolved)
    })?)
}

/// Notes whether `choice` takes a side's whole file, so that whoever shows the turn can say so.
fn note_whole_file(store: &Store, turn: &mut Turn, conflict: &Conflict, choice: &Choice) -> Answer<()> {
    let (files, path) = (&mut turn.proposal.whole_files, &conflict.delta.path);
    let side = match choice {
        Choice::Mine => Side::Mine,
        Choice::Theirs => Side::Theirs,
        Choice::Content(_) => return Ok(()),
    };
    if let Some(cause) = conflict.why_unmergeable(store)? {
        let at = files.partition_point(|file| file.path < *path);
        files.insert(at, WholeFile { path: path.clone(), cause, taken: Some(side) });
    }
    Ok(())
}

/// What `choice` makes of the conflict between the turn's change and the person's saved file.
fn chosen_file(store: &Store, conflict: &Conflict, choice: Choice) -> Result<Found> {
    let Delta { from, to, .. } = &conflict.delta;
    let [base, mine, theirs] = [from, &conflict.saved, to].map(|side| side.clone().leaf());
    let favouring = |favour| match from {
        _ if *from == Found::Opaque || conflict.never_merged.is_some() => {
            Ok(if favour == Favour::Ours { mine.clone() } else { theirs.clone() })
        }
        _ => merge_favouring(store, [&base, &mine, &theirs].map(Option::as_ref), favour),
    };
    Ok(Found::from(match choice {
        Choice::Mine => favouring(Favour::Ours)?,
        Choice::Theirs => favouring(Favour::Theirs)?,
        Choice::Content(bytes) => {
            let mut files = favouring(Favour::Ours)?.into_iter().chain(theirs.clone());
            let mode = files.find(|leaf| matches!(leaf, Leaf::File { .. })).map_or(0o644, |leaf| leaf.mode());
            Some(Leaf::File { blob: store.put(&bytes)?, size: bytes.len() as u64, mode })
        }
    }))
}
