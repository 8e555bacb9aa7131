//! Requests that list a project's records, add a snapshot to them, or pin one.

use neuron_journal::{Durability, expired, without_amended_saves};
use neuron_model::api::*;
use neuron_model::{Id, Message, OpId, Operation, Result, Snapshot, ThreadName, Turn};

use crate::access::{read, with_lock_at, with_lock_for, with_turn};
use crate::background::saves::record_snapshot;
use crate::background::threads::describe_stuck;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::usage;
use crate::engine::Engine;
use crate::plans::describe::describe;

pub fn snapshot(engine: &Engine, request: TakeSnapshot, context: &Context) -> Answer<SnapshotDoc> {
    with_lock_for(&engine.core, &*engine.core.find_or_create_project(&request.place)?, context, &[], |locked| {
        let listing = locked.scan(&context.progress)?.stable()?.listing;
        let snapshot = record_snapshot(locked, &listing, request.message)?;
        Ok(SnapshotDoc { unreadable: listing.unreadable(), ..snapshot.into() })
    })
}

pub fn status(engine: &Engine, request: Status, context: &Context) -> Answer<StatusDoc> {
    brief_status(engine, BriefStatus { place: request.place, drafts: usize::MAX }, context)
}

pub fn brief_status(engine: &Engine, request: BriefStatus, _: &Context) -> Answer<StatusDoc> {
    let (project, journal) = read(&engine.core, &request.place)?;
    let mut agenda = journal.agenda()?;
    let older_drafts = agenda.drafts.drain(..agenda.drafts.len().saturating_sub(request.drafts)).count();
    let operations =
        |ids: &[OpId]| ids.iter().map(|id| journal.require::<Operation>(id).map(Into::into)).collect::<Result<_>>();
    // No lock is held, so a turn on the agenda may have been forgotten a moment ago.
    let pending: Vec<Turn> =
        agenda.undecided_turns().iter().filter_map(|id| journal.get(id).transpose()).collect::<Result<_>>()?;
    Ok(StatusDoc {
        project: project.path().into(),
        older_drafts,
        stuck: describe_stuck(journal, &project, &pending)?,
        pending: pending.into_iter().map(Into::into).collect(),
        recovery: operations(&agenda.recovery)?,
        rescued: operations(&agenda.rescued)?,
    })
}

type Records<'a, R> = Box<dyn Iterator<Item = Result<R>> + 'a>;

/// The first `limit` of `records` that pass `wanted`, as documents. An error is never filtered out.
fn newest<R, D: From<R>>(
    records: impl Iterator<Item = Result<R>>,
    limit: usize,
    wanted: impl Fn(&R) -> bool,
) -> Result<Vec<D>> {
    records
        .filter(|record| record.as_ref().map_or(true, &wanted))
        .take(limit)
        .map(|record| record.map(D::from))
        .collect()
}

pub fn log(engine: &Engine, request: Log, _: &Context) -> Answer<LogDoc> {
    let Log { place, thread, limit, path } = request;
    let (project, journal) = read(&engine.core, &place)?;
    let limit = limit.unwrap_or(usize::MAX);
    let scope = path.map(|path| project.paths.relative(&place, &path)).transpose()?.filter(|scope| !scope.is_root());
    let is_in_thread = |own: &ThreadName| thread.as_ref().is_none_or(|wanted| wanted == own);
    let mut versions = scope.as_ref().map(|path| journal.versions(path)).transpose()?.unwrap_or_default();
    versions.truncate(limit);
    let (turns, operations): (Records<'_, Turn>, Records<'_, Operation>) = match &scope {
        Some(scope) => (Box::new(journal.turns_about(scope)?), Box::new(journal.operations_about(scope)?)),
        None => (Box::new(journal.all()), Box::new(journal.all())),
    };
    let turns = newest(turns, limit, |turn| {
        let mut paths = turn.changes.iter().flat_map(|change| change.from.iter().chain([&change.path]));
        is_in_thread(&turn.thread) && scope.as_ref().is_none_or(|scope| paths.any(|path| path.is_within(scope)))
    })?;
    let operations = newest(without_amended_saves(operations), limit, |operation| {
        let mut paths = operation.receipts.iter().map(|receipt| &receipt.action.path);
        is_in_thread(&operation.history.thread)
            && scope.as_ref().is_none_or(|scope| paths.any(|path| path.is_within(scope)))
    })?;
    // A snapshot belongs to no thread, and to no one path.
    let snapshots = if thread.is_none() && scope.is_none() {
        newest(journal.all(), limit, |_: &Snapshot| true)?
    } else {
        Vec::new()
    };
    Ok(LogDoc { versions, turns, operations, snapshots })
}

pub fn show(engine: &Engine, request: Show, _: &Context) -> Answer<Document> {
    let (_, journal) = read(&engine.core, &request.place)?;
    Ok(match request.id.parse()? {
        Id::Turn(id) => Document::Turn(journal.find::<Turn>(&id)?.into()),
        Id::Operation(id) => Document::Operation(journal.find::<Operation>(&id)?.into()),
        Id::Snapshot(id) => Document::Snapshot(journal.find::<Snapshot>(&id)?.into()),
        Id::Message(id) => Document::Message(journal.find::<Message>(&id)?.into()),
        Id::Plan(_) => Document::Plan(describe(journal.store(), journal.find_plan(&request.id)?)),
    })
}

/// A pinned turn or snapshot is kept whatever the rules of retention say.
pub fn pin(engine: &Engine, Pin { place, id, pinned }: Pin, context: &Context) -> Answer<Document> {
    match id.parse()? {
        Id::Turn(id) => with_turn(&engine.core, &place, context, id, |locked| {
            let turn = Turn { pinned, ..locked.journal.find(&id)? };
            locked.project.activity.refuse_if_ending(&turn)?;
            if turn.expired && pinned {
                return Err(expired(id));
            }
            locked.journal.save_turn(Durability::Synced, &turn)?;
            Ok(Document::Turn(turn.into()))
        }),
        Id::Snapshot(id) => with_lock_at(&engine.core, &place, context, &[], |locked| {
            let snapshot = Snapshot { pinned, ..locked.journal.find(&id)? };
            if snapshot.expired && pinned {
                return Err(expired(id));
            }
            locked.journal.put(Durability::Synced, |edit| edit.put_snapshot(&snapshot))?;
            Ok(Document::Snapshot(snapshot.into()))
        }),
        _ => Err(usage("only a turn or a snapshot can be pinned")),
    }
}
