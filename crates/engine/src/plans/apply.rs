//! Applying a plan. Each plan commits once, and whoever has lost an answer can ask again.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::SystemTime;

use neuron_apply::{ApplyError, CleanUp, HistoryWriter, Writer};
use neuron_journal::{Claim, Durability, Journal, event_of};
use neuron_model::api::{Advice, ApiError, ErrorCode};
use neuron_model::lifecycle::Phase;
use neuron_model::{Fault, History, OpId, Operation, OperationState, Plan, RelPath, Result, StackMove, Turn, Verb};
use neuron_store_db::Flaw;

use super::git_steps::complete_git_steps;
use super::{attempts, resources};
use crate::base::Answer;
use crate::base::reservations::{Awaited, Resource};
use crate::commits::writing::Repositories;
use crate::editors::buffers::Buffers;
use crate::editors::handover;
use crate::editors::routing::Routes;
use crate::projects::locked::Locked;
use crate::vcs::branches::has_switched_branch_since;

fn stale(why: impl Display) -> ApiError {
    ApiError::new(ErrorCode::Stale, format!("the plan is stale: {why}")).advise(Advice::NothingWrittenPlanAgain)
}

pub fn paths_changed(paths: Vec<RelPath>) -> ApiError {
    stale("these paths have changed").paths(paths)
}

pub fn writer<'a>(locked: &Locked<'a>) -> Writer<'a> {
    Writer { root: locked.root, store: locked.store(), project: locked.project.id, seam: locked.core.seam() }
}

/// The operation that has already answered a request to apply `plan`. A plan that was rolled back may be tried again,
/// but not with the same idempotency key.
pub fn earlier_operation(journal: Journal<'_>, plan: &Plan, key: Option<&str>) -> Answer<Option<Operation>> {
    if let Some(key) = key
        && let Some(claim) = journal.get::<Claim>(key)?
    {
        if claim.plan != plan.id {
            let message = format!("that key was used for plan {:.12} ({})", claim.plan, claim.operation);
            return Err(ApiError::new(ErrorCode::IdempotencyKeyConflict, message).advise(Advice::UseNewKey));
        }
        return Ok(Some(journal.require(&claim.operation)?));
    }
    let earlier = plan.operation.map(|id| journal.require::<Operation>(&id)).transpose()?;
    let earlier = earlier.filter(|operation| operation.state != OperationState::RolledBack);
    if let Some((key, operation)) = key.zip(earlier.as_ref()) {
        journal
            .put(Durability::Synced, |edit| edit.put_claim(key, &Claim { plan: plan.id, operation: operation.id }))?;
    }
    Ok(earlier)
}

/// Refuses a plan that was made earlier, if the history is no longer what it assumes. Its paths are compared only when
/// they are written. `git` is what git has said of the repositories, if it has been asked.
pub fn refuse_if_outdated(locked: &Locked<'_>, plan: &Plan, git: Option<Repositories>) -> Answer<()> {
    let (journal, history) = (locked.journal, &plan.history);
    match history.stack {
        StackMove::Settle(id) if !journal.agenda()?.recovery.contains(&id) => {
            return Err(stale(format!("{id} is settled")));
        }
        StackMove::Settle(_) => {}
        _ => journal.refuse_if_partly_written()?,
    }
    if plan.expired || plan.is_too_old(SystemTime::now().into()) {
        return Err(ApiError::new(ErrorCode::Expired, "the plan has expired").advise(Advice::PlanAgain));
    }
    for mark in &history.marks {
        let Turn { phase, proposal, .. } = journal.require(&mark.turn)?;
        let is_revised = history.landing.as_ref().is_some_and(|landing| landing.revision != proposal.revision());
        let can_move = phase.on(event_of(mark)).is_some() && !(plan.verb == Verb::Accept && phase == Phase::Reverted);
        if is_revised || !can_move {
            return Err(stale(format!("{} is no longer as it was", mark.turn)));
        }
    }
    if has_switched_branch_since(locked, history) {
        return Err(stale("git is on another branch"));
    }
    if git == Some(Repositories::Changed) {
        return Err(stale("the git repository has changed"));
    }
    let paths = plan.actions.iter().map(|action| &action.path);
    let unsaved: Vec<_> = paths.filter(|path| locked.project.editors.is_reported_unsaved(path)).cloned().collect();
    if !unsaved.is_empty() {
        return Err(stale("these paths have unsaved text in an editor").paths(unsaved));
    }
    if has_thread_moved_on(journal, plan.verb, history)? {
        return Err(stale(format!("thread {} has moved on", history.thread)));
    }
    Ok(())
}

fn has_thread_moved_on(journal: Journal<'_>, verb: Verb, history: &History) -> Result<bool> {
    if matches!(verb, Verb::Rewind | Verb::Align) && journal.blocker(&history.thread)?.is_some() {
        return Ok(true);
    }
    if let Some(first) = history.rewinds {
        let family = journal.family_from(&history.thread, first)?;
        let has_other_turns = !history.marks.is_empty() && family.applied().len() != history.marks.len();
        if family.has_running_or_held() || has_other_turns {
            return Ok(true);
        }
    }
    let version = journal.thread(&history.thread)?.version;
    Ok(history.thread_version.is_some_and(|assumed| assumed != version))
}

/// The one way in which a project is written. It takes the `buffers` that `routes` was made with, because they are out
/// of date afterwards. The caller has found that nobody else has the plan's [resources](resources::of_history).
///
/// The project's lock is released while the editor and git do their parts.
pub fn apply(
    locked: &mut Locked<'_>,
    buffers: Buffers<'_>,
    routes: Routes,
    mut plan: Plan,
    key: Option<&str>,
) -> Answer<Operation> {
    let journal = locked.journal;
    let mut targets = plan.actions.iter().filter_map(|action| Some((&action.path, action.new_leaf()?.hash()?)));
    if let Some((path, blob)) = targets.find(|(_, blob)| locked.store().flaw(*blob) == Some(Flaw::Purged)) {
        return Err(ApiError::from(Fault::Purged(blob)).paths(vec![path.clone()]));
    }
    let (id, actions) = (OpId(locked.last_operation()? + 1), plan.actions.iter().cloned());
    let mut operation = Operation::new(id, plan.id, plan.verb, plan.history.clone(), actions, SystemTime::now().into());
    operation.skipped.clone_from(&plan.skipped);
    handover::prepare(&buffers, &mut operation, &routes)?;
    plan.operation = Some(id);

    let record = |operation: &Operation, batch: &mut _| {
        journal.add_to(batch, |edit| {
            // The plan and the key are claimed in the batch that records the intent to write.
            if operation.state == OperationState::Applying {
                edit.put_plan(&plan);
                if let Some(key) = key {
                    edit.put_claim(key, &Claim { plan: plan.id, operation: id });
                }
            }
            edit.record_outcome(operation)
        })
    };
    locked.note_last_operation(None);
    let project = locked.project;
    let applied = project.writing(|| {
        let applied = if routes.changes.is_empty() {
            let applied = neuron_apply::execute(writer(locked), &mut operation, &record);
            locked.note_last_operation(applied.is_ok().then_some(id));
            applied
        } else {
            execute_with_editor(locked, &buffers, &routes, &mut operation, &record)
        };
        if !matches!(applied, Ok(CleanUp::Done) | Err(ApplyError::Stale(_))) {
            project.request_recovery();
        }
        handover::tell_reloads(&buffers, routes);
        if applied.is_ok() {
            match complete_git_steps(locked) {
                Ok(Some(completed)) if completed.id == id => operation = completed,
                Ok(_) => {}
                Err(fault) => {
                    tracing::warn!("what {id} did in git is not recorded yet: {fault}");
                    project.request_recovery();
                }
            }
        }
        applied
    });
    match applied {
        Ok(_) => {
            // The operation has happened, so a failure here must not be taken for its own.
            if let Err(fault) = reject_other_tries(locked, &operation) {
                tracing::warn!("the other tries were not rejected after {id}: {fault}");
            }
            if let Err(fault) = drop_landed_dependencies(locked, &operation.history) {
                tracing::warn!("the dependencies of {id} stay scratch until the next turn: {fault}");
            }
            Ok(operation)
        }
        Err(ApplyError::Stale(paths)) => Err(paths_changed(paths)),
        Err(ApplyError::Fault(fault)) => Err(fault.into()),
        Err(ApplyError::Unsettled(fault)) if operation.state == OperationState::RolledBack => Err(fault.into()),
        Err(ApplyError::Unsettled(fault)) => {
            let message = format!("{id} has written to the project, and its outcome could not be recorded: {fault}");
            Err(ApiError::new(ErrorCode::RecoveryRequired, message).advise(Advice::MendCauseThenRecover))
        }
    }
}

/// Later operations may begin and end while this one waits for the editor. They share no resource with it, so the outcome
/// is the same in either order.
fn execute_with_editor(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    routes: &Routes,
    operation: &mut Operation,
    record: HistoryWriter<'_>,
) -> Result<CleanUp, ApplyError> {
    let mut reserved = resources::of_operation(locked.journal, operation).map_err(ApplyError::Fault)?;
    reserved.push(Resource::Editors);
    let reservation = locked.reserve(&reserved, Awaited::Answer);
    reservation.note_operation(operation);
    let (writer, editors, locked) = (writer(locked), &locked.project.editors, RefCell::new(locked));
    let ask = |editor, task, timeout| locked.borrow_mut().released(|| editors.ask(editor, task, timeout));
    let hand_over =
        |operation: &mut Operation| handover::hand_over(buffers, writer.root, operation, routes, &reservation, ask);
    neuron_apply::execute_with_editor(writer, operation, record, &hand_over)
}

fn reject_other_tries(locked: &Locked<'_>, operation: &Operation) -> Result<()> {
    if operation.verb == Verb::Accept
        && operation.state == OperationState::Committed
        && let Some(id) = operation.history.subject
        && let Some(attempt) = locked.journal.require::<Turn>(&id)?.origin.attempt
    {
        attempts::reject_others(locked, attempt)?;
    }
    Ok(())
}

/// A thread borrows a dependency directory once that has landed. Its own copy is large, so that goes now.
fn drop_landed_dependencies(locked: &Locked<'_>, History { thread, dependencies, .. }: &History) -> Result<()> {
    if dependencies.is_empty() || locked.project.activity.is_using(thread) {
        return Ok(());
    }
    let mut landed = locked.journal.thread(thread)?.unwanted;
    landed.retain(|path| dependencies.contains(path));
    locked.files.workspaces.drop_scratch_early(thread, &landed)
}
