//! The person's ways out of a held turn, other than accepting or rejecting it.

use std::collections::BTreeSet;
use std::sync::Arc;

use neuron_journal::{Durability, add_revision, merged_files};
use neuron_model::api::*;
use neuron_model::lifecycle::{Event, Phase, PublishMode, WaitEvent};
use neuron_model::{Exclusions, ProjectFiles, ReasonCode, Result, RevisionCause, Side, Turn};
use neuron_planner::{OnDivergence, edit_tree, merge_regions, reconcile};

use super::threads::messages::validate_text;
use crate::access::{with_lock_for, with_turn};
use crate::background::scheduler;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::wrong_state;
use crate::editors::buffers::Buffers;
use crate::editors::routing::fit_to_editors;
use crate::engine::Engine;
use crate::plans::exclusions::leave_out;
use crate::plans::merge_rules::MergeRules;
use crate::plans::planning::PlanParts;
use crate::plans::resources::thread_of_turn;
use crate::plans::verbs::accept::{Commits, accept, changes_for_filesystem};
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::providers::running::Caller;
use crate::turns::conflicts::{Conflict, LARGEST_SIDE, is_resolved, look_at_waiting};
use crate::turns::lifecycle::{advance, with_rescued_saves};
use crate::turns::resolve::{self, Author};

/// Lets the turn's repair run, in the environment of `caller`.
fn allow_repair(engine: &Engine, project: &Arc<Project>, turn: &Turn, caller: Caller) -> Result<()> {
    if let Some(message) = turn.origin.message {
        project.providers.forget_sender(message);
    }
    project.providers.resume(&turn.thread, caller);
    scheduler::ensure_running(&engine.core, project)
}

pub fn retry(engine: &Engine, request: Retry, context: &Context) -> Answer<TurnDoc> {
    let Retry { place, turn, policy, sender } = request;
    let project = engine.core.find_project(&place)?;
    with_lock_for(&engine.core, &project, context, &thread_of_turn(engine.core.journal(&project), turn), |locked| {
        locked.journal.refuse_if_partly_written()?;
        let turn: Turn = locked.journal.find(&turn)?;
        match turn.phase {
            Phase::Held => {}
            // A save has had the turn merged again already.
            Phase::Applied => return Ok(turn.into()),
            Phase::Draft => return Err(wrong_state(&turn, "held").advise(Advice::AcceptInstead(turn.id))),
            _ => return Err(wrong_state(&turn, "held")),
        }
        if let Some(sender) = sender
            && locked.journal.thread(&turn.thread)?.provider.is_some()
        {
            allow_repair(engine, &project, &turn, Caller::new(sender, &place)?)?;
        }
        locked.cancelled_by(context.cancellation(), |locked| merge_again(locked, turn, policy))
    })
}

/// Adds a revision with the files as they merge now, and wakes the turn.
fn merge_again(locked: &mut Locked<'_>, mut turn: Turn, policy: Option<PublishMode>) -> Answer<TurnDoc> {
    let (journal, live) = (locked.journal, locked.live());
    let captured = changes_for_filesystem(locked, &turn)?;
    live.prefetch(captured.iter().map(|delta| &delta.path))?;
    let rules = MergeRules::for_project(locked, &turn, &captured, &live)?;
    let deltas = rules.follow_renames(journal, &captured, journal.with_resolutions(&turn, &captured, &live)?, &live)?;
    let outline = reconcile(journal.store(), &live, &rules.apply_attributes(deltas, &live)?, OnDivergence::Merge)?;
    let merged = merged_files(&turn, &rules.with_new_names(&captured), &outline, &live)?;
    let manifest = edit_tree(journal.store(), Some(turn.result), &merged)?;
    add_revision(&mut turn, RevisionCause::Retry, merged.into_iter().map(|(path, _)| path).collect(), manifest);

    // A turn of the first store format has only this reason to tell that a review was asked for.
    let was_requested = turn.reasons.iter().any(|reason| reason.code == ReasonCode::Requested);
    let policy = policy.unwrap_or(if was_requested { PublishMode::Review } else { turn.policy });
    let last_operation = locked.last_operation()?;
    turn.attendance.on(WaitEvent::Retried);
    // The person may have mended what made the check fail, or the check may fail only now and then.
    turn.proposal.checks.retain(|run| run.merged.is_none() || run.exit_code == 0);
    for merged in turn.proposal.checks.iter_mut().filter_map(|run| run.merged.as_mut()) {
        merged.round = 0;
    }
    advance(locked, &mut turn, Event::Wake(policy))?;
    Ok(with_rescued_saves(journal, turn.into(), last_operation)?)
}

pub fn instruct(engine: &Engine, request: Instruct, context: &Context) -> Answer<TurnDoc> {
    let Instruct { place, turn, text, sender, exclude, exclude_hunks } = request;
    validate_text(&text)?;
    let (caller, project) = (Caller::new(sender, &place)?, engine.core.find_project(&place)?);
    with_lock_for(&engine.core, &project, context, &thread_of_turn(engine.core.journal(&project), turn), |locked| {
        let journal = locked.journal;
        let mut turn: Turn = journal.find(&turn)?;
        if turn.phase != Phase::Held {
            return Err(wrong_state(&turn, "held"));
        }
        turn.proposal.left_out = project.paths.exclusions(&place, &exclude, &exclude_hunks)?;
        // A path or a hunk that the turn does not have is refused now, and not when the provider is about to start.
        let (captured, live) =
            (journal.captured_changes(&turn)?, locked.live().cancelled_by(context.cancellation().clone()));
        let mut deltas = journal.with_resolutions(&turn, &captured, &live)?;
        leave_out(journal, &turn, &captured, &mut deltas, &turn.proposal.left_out)?;

        let mut thread = journal.thread(&turn.thread)?;
        thread.provider = Some(engine.core.settings()?.provider(thread.provider.as_deref())?.0.into());
        turn.attendance.on(WaitEvent::Instructed(text));
        allow_repair(engine, &project, &turn, caller)?;
        journal.put(Durability::Synced, |edit| {
            edit.put_thread(&turn.thread, &thread);
            edit.put_turn(&turn);
        })?;
        Ok(turn.into())
    })
}

pub fn read(engine: &Engine, request: ReadConflict, context: &Context) -> Answer<ConflictDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let path = locked.project.paths.relative(&request.place, &request.path)?;
        let (turn, conflict) = look_at_waiting(locked, request.turn, |locked, buffers, turn| {
            Conflict::read(locked, buffers, turn, &path)
        })?;
        conflict.describe(locked.journal, &turn)
    })
}

pub fn resolve(engine: &Engine, request: Resolve, context: &Context) -> Answer<TurnDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let path = locked.project.paths.relative(&request.place, &request.path)?;
        let (mut turn, conflict) = look_at_waiting(locked, request.turn, |locked, buffers, turn| {
            Conflict::read(locked, buffers, turn, &path)
        })?;
        if request.seen.is_some_and(|seen| seen != conflict.seen()) {
            let how = if conflict.unsaved.is_some() { "edited" } else { "saved" };
            return Err(ApiError::new(ErrorCode::Stale, format!("{path} was {how} again meanwhile")).paths(vec![path]));
        }
        let author = if request.by_driver { Author::Driver } else { Author::Person };
        resolve::resolve(locked.journal, &mut turn, vec![(conflict, request.choice)], author)?;
        Ok(turn.into())
    })
}

/// The conflicts that accepting the turn would meet now.
fn present_conflicts(locked: &mut Locked<'_>, buffers: &Buffers<'_>, turn: &Turn) -> Answer<ConflictsDoc> {
    let PlanParts { mut outline, mut history, .. } =
        accept(locked, buffers, Some(turn.id), &turn.thread, &Exclusions::default(), &[], Commits::ByPolicy)?;
    fit_to_editors(buffers, &mut outline, &mut history)?;
    let conflicts = outline.reasons.into_iter().filter(|reason| reason.code == ReasonCode::Conflict);
    let paths = BTreeSet::from_iter(conflicts.filter_map(|reason| reason.path));
    Ok(ConflictsDoc { paths: Vec::from_iter(paths), other_changes: history.other_changes })
}

pub fn list(engine: &Engine, request: ListConflicts, context: &Context) -> Answer<ConflictsDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        Ok(look_at_waiting(locked, request.turn, present_conflicts)?.1)
    })
}

pub fn resolve_all(
    engine: &Engine,
    ResolveAll { place, turn, side }: ResolveAll,
    context: &Context,
) -> Answer<TurnDoc> {
    with_turn(&engine.core, &place, context, turn, |locked| {
        let (mut turn, (conflicts, other_changes)) = look_at_waiting(locked, turn, |locked, buffers, turn| {
            let ConflictsDoc { paths, other_changes } = present_conflicts(locked, buffers, turn)?;
            let conflicts =
                if paths.is_empty() { Vec::new() } else { Conflict::read_each(locked, buffers, turn, &paths)? };
            Ok((conflicts, other_changes))
        })?;
        if !conflicts.is_empty() {
            let choice = if side == Side::Mine { Choice::Mine } else { Choice::Theirs };
            let choices = conflicts.into_iter().map(|conflict| (conflict, choice.clone()));
            turn.proposal.other_changes = other_changes;
            resolve::resolve(locked.journal, &mut turn, choices.collect(), Author::Person)?;
        }
        Ok(turn.into())
    })
}

pub fn list_resolutions(engine: &Engine, request: ListResolutions, context: &Context) -> Answer<ResolutionsDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        Ok(look_at_waiting(locked, request.turn, |locked, buffers, turn| resolutions(locked, buffers, turn))?.1)
    })
}

fn resolutions(locked: &Locked<'_>, buffers: &Buffers<'_>, turn: &Turn) -> Answer<ResolutionsDoc> {
    let revisions = turn.proposal.revisions.iter().filter(|revision| revision.cause == RevisionCause::Resolve);
    let paths: BTreeSet<_> = revisions.flat_map(|revision| revision.paths.clone()).collect();
    let (live, mut current, mut outdated) = (locked.live(), Vec::new(), Vec::new());
    for path in paths {
        if is_resolved(locked.journal, turn, &path, &live.look(&path)?, buffers.unsaved(&path)?.as_ref())? {
            current.push(path);
        } else {
            outdated.push(path);
        }
    }
    Ok(ResolutionsDoc { current, outdated })
}

pub fn merge_text(_: &Engine, request: MergeText, _: &Context) -> Answer<MergeDoc> {
    let sides = [&request.base, &request.mine, &request.theirs].map(|Private(text)| &text[..]);
    if sides.iter().any(|side| side.len() as u64 > LARGEST_SIDE) {
        return Err(ApiError::new(ErrorCode::Limit, "a text of over 8 MiB cannot be merged"));
    }
    Ok(MergeDoc { regions: merge_regions(sides) })
}
