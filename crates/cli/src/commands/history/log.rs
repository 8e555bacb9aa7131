//! `log` and `show`.

use std::io::{Write, stdout};
use std::path::Path;

use neuron_model::api::{Diff, Document, Log, LogDoc, Show};
use neuron_model::{Reason, ReasonCode};
use serde_json::json;

use super::diff::{whole_patch, write_patch};
use crate::client::Client;
use crate::commands::deciding::meant::{is_waiting, turn_to_read};
use crate::context::Context;
use crate::render::{self, Details, Extent, LogEntry, Printer};
use crate::{Answer, conflicts, exit};

pub fn log(context: &Context, limit: Option<usize>, path: Option<&Path>, with_patches: bool) -> Answer<u8> {
    let (mut client, path) = (context.client()?, path.map(Into::into));
    let request = Log { place: context.place(), thread: context.named_thread.clone(), limit, path };
    let log = client.call(request.clone())?;
    let diff = |id| Diff { paths: Vec::from_iter(request.path.clone()), ..Diff::of(context.place(), id) };
    match (with_patches, context.out.json) {
        (false, _) => context.out.page(&log),
        (true, true) => render::print_json(with_each_patch(&mut client, &log, diff)?),
        (true, false) => {
            let mut pager = context.out.pager();
            for entry in LogEntry::all(&log) {
                if pager.write_all(Printer::for_stream(&stdout()).render(&entry).as_bytes()).is_err() {
                    break;
                }
                if let Some(id) = entry.id_of_patch() {
                    write_patch(&mut client, diff(id), &mut pager)?;
                    let _ = writeln!(pager);
                }
            }
        }
    }
    Ok(exit::DONE)
}

/// The log as JSON, in which each turn and operation has its `patch`. That is null once it has expired.
fn with_each_patch(client: &mut Client, log: &LogDoc, diff: impl Fn(String) -> Diff) -> Answer<serde_json::Value> {
    let mut document = json!(log);
    let turns = log.turns.iter().map(|turn| ("turns", turn.id.to_string(), turn.restorable)).enumerate();
    let operations = log.operations.iter().map(|done| ("operations", done.id.to_string(), done.restorable)).enumerate();
    for (at, (list, id, is_kept)) in turns.chain(operations) {
        document[list][at]["patch"] = json!(is_kept.then(|| whole_patch(client, diff(id))).transpose()?);
    }
    Ok(document)
}

pub fn show(context: &Context, named: Option<String>) -> Answer<u8> {
    let (mut client, place) = (context.client()?, context.place());
    let id = named.map_or_else(|| turn_to_read(context, &mut client, "show").map(|id| id.to_string()), Ok)?;
    match client.call(Show { place: place.clone(), id })? {
        Document::Turn(mut turn) if is_waiting(&turn) && !context.out.json => {
            // The project may have changed since the turn was last merged. If it cannot be read now, the record will do.
            let found = conflicts::read(&mut client, &place, turn.id, Extent::DETAILS).unwrap_or_default();
            if found.turn.is_some() {
                turn.reasons.retain(|reason| reason.code != ReasonCode::Conflict || reason.path.is_none());
                turn.reasons.extend(found.list.paths.iter().map(|path| Reason::at(ReasonCode::Conflict, path)));
                turn.other_changes.clone_from(&found.list.other_changes);
            }
            context.out.page_as(&turn, &Details(&turn, &found));
        }
        document => context.out.page(&document),
    }
    Ok(exit::DONE)
}
