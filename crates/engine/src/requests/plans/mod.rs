//! Requests that make plans and apply them.

pub mod approvals;
mod retrying;

use std::sync::Arc;

use neuron_journal::Durability;
use neuron_model::api::*;
use neuron_model::{OpId, Operation, OperationState, Plan, PlanState, ReasonCode};

use self::retrying::{Kept, Pass, try_to_apply, until_done, with_buffers_of_kept};
use crate::access::with_lock_at;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::invalid_state;
use crate::editors::buffers::Buffers;
use crate::engine::Engine;
use crate::plans::apply::{earlier_operation, refuse_if_outdated};
use crate::plans::asking::with_answers;
use crate::plans::describe::{describe, offer};
use crate::plans::resources;
use crate::plans::verbs::{self, Planned};
use crate::projects::locked::Locked;
use crate::projects::project::Project;

/// Only the person's own changes can write where there is no history yet, so they make the directory a project.
fn project_for(engine: &Engine, place: &Place, request: &PlanRequest) -> Answer<Arc<Project>> {
    use PlanRequest::{Autosave, Move, Remove, Save, Write};
    match request {
        Save { .. } | Autosave { .. } | Write { .. } | Move { .. } | Remove { .. } => {
            engine.core.find_or_create_project(place)
        }
        _ => engine.core.find_project(place),
    }
}

/// Makes the plan for `request`, and gives it to `then` with the buffers that it was made for.
fn with_new_plan<T>(
    engine: &Engine,
    place: &Place,
    request: &PlanRequest,
    context: &Context,
    then: impl Fn(&mut Locked<'_>, Buffers<'_>, Plan) -> Answer<Pass<T>>,
) -> Answer<T> {
    let project = project_for(engine, place, request)?;
    let needs = resources::of_request(engine.core.journal(&project), request);
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (planned, buffers) = with_answers(locked, needs, &[], |locked, buffers| {
            verbs::plan(locked, buffers, place, request.clone(), answers, &context.progress)
        })?;
        match planned {
            Planned::Plan(plan) => then(locked, buffers, *plan),
            Planned::NeedsGit(need) => Ok(Pass::NeedsGit(need)),
        }
    })
}

pub fn make(engine: &Engine, MakePlan { place, wish }: MakePlan, context: &Context) -> Answer<PlanDoc> {
    with_new_plan(engine, &place, &wish, context, |locked, _, plan| {
        engine.cancelled_plans.remove(plan.id);
        Ok(Pass::Done(Ok(offer(locked, plan)?)))
    })
}

/// Makes a plan, and applies it if it is ready.
pub fn perform(engine: &Engine, Perform { place, wish }: Perform, context: &Context) -> Answer<Document> {
    with_new_plan(engine, &place, &wish, context, |locked, buffers, plan| {
        if plan.state == PlanState::Ready {
            return Ok(try_to_apply(locked, buffers, plan, None)?.map(operation_document));
        }
        let is_blocked_by_editor = plan.reasons.iter().any(|reason| reason.code == ReasonCode::Editor);
        let answer = Ok(Document::Plan(offer(locked, plan)?));
        Ok(match buffers.unavailable() {
            Some(why) if is_blocked_by_editor => Pass::EditorInTheWay(why, answer),
            _ => Pass::Done(answer),
        })
    })
}

fn operation_document(applied: Answer<Operation>) -> Answer<Document> {
    Ok(Document::Operation(applied?.into()))
}

/// Applies a plan that was made earlier.
pub fn apply_kept(engine: &Engine, request: ApplyPlan, context: &Context) -> Answer<Document> {
    let (project, key) = (engine.core.find_project(&request.place)?, request.key.as_deref());
    let needs = resources::of_kept_plan(engine.core.journal(&project), &request.plan);
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (kept, buffers) = with_buffers_of_kept(locked, needs, |locked| {
            let plan = locked.journal.find_plan(&request.plan)?;
            if let Some(earlier) = earlier_operation(locked.journal, &plan, key)? {
                return Ok(Kept::Answered(Document::Operation(OperationDoc { replayed: true, ..earlier.into() })));
            }
            if plan.state != PlanState::Ready {
                return Ok(Kept::Answered(Document::Plan(describe(locked.store(), plan))));
            }
            refuse_if_outdated(locked, &plan, answers.comparison(locked))?;
            Ok(Kept::not_refused(plan, answers.comparison(locked)))
        })?;
        kept.into_pass(|plan| Ok(try_to_apply(locked, buffers, plan, key)?.map(operation_document)))
    })
}

fn amend(
    engine: &Engine,
    place: &Place,
    context: &Context,
    id: OpId,
    change: impl FnOnce(&Locked<'_>, &mut Operation) -> Answer<()>,
) -> Answer<OperationDoc> {
    let needs = resources::thread_of_operation(engine.core.journal(&*engine.core.find_project(place)?), id);
    with_lock_at(&engine.core, place, context, &needs, |locked| {
        let mut operation = locked.journal.find(&id)?;
        change(locked, &mut operation)?;
        locked.journal.put(Durability::Synced, |edit| edit.put_operation(&operation))?;
        Ok(operation.into())
    })
}

pub fn verify(engine: &Engine, request: Verify, context: &Context) -> Answer<OperationDoc> {
    amend(engine, &request.place, context, request.operation, |locked, operation| {
        if operation.state != OperationState::Committed {
            return Err(invalid_state(format!("{} did not commit, so there is nothing to verify", operation.id)));
        }
        operation.verification = Some(neuron_apply::verify_until(locked.root, operation, locked.cancellation())?);
        Ok(())
    })
}

pub fn dismiss(engine: &Engine, request: Dismiss, context: &Context) -> Answer<OperationDoc> {
    amend(engine, &request.place, context, request.operation, |_, operation| {
        operation.dismissed = true;
        Ok(())
    })
}
