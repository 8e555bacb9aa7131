//! Requests that approve one exact plan, ask what became of an approval, or cancel it.

use std::sync::Arc;

use neuron_journal::Claim;
use neuron_model::api::*;
use neuron_model::{Operation, OperationState, Plan, PlanId, PlanState, ProjectFiles};

use super::retrying::{Kept, Pass, try_to_apply, until_done, with_buffers_of_kept};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::not_found;
use crate::engine::Engine;
use crate::plans::apply::{earlier_operation, paths_changed, refuse_if_outdated};
use crate::plans::asking::with_answers;
use crate::plans::resources;
use crate::plans::verbs::GitKnowledge;
use crate::projects::locked::Locked;
use crate::projects::project::Project;

/// The idempotency key of an approval. No command line can hold a NUL, so it is nobody's own key.
fn approval_key(plan: PlanId) -> String {
    format!("\0{plan}")
}

/// An approval names a plan and nothing else, so what is written can only be what was reviewed. A plan's hash covers
/// its project.
fn project_of_plan(engine: &Engine, plan: PlanId) -> Answer<Arc<Project>> {
    for project in engine.core.projects.all() {
        if engine.core.journal(&project).get::<Plan>(&plan)?.is_some() {
            return Ok(project);
        }
    }
    Err(not_found(format!("no project has a plan {plan}")))
}

fn approval(plan: &Plan, outcome: Outcome) -> ApprovalDoc {
    ApprovalDoc {
        plan: plan.id,
        outcome,
        replayed: false,
        operation: None,
        reasons: plan.reasons.clone(),
        refusal: None,
    }
}

fn approval_applied(plan: &Plan, operation: Operation) -> ApprovalDoc {
    let outcome = match operation.state {
        OperationState::Committed => Outcome::Applied,
        OperationState::RolledBack => Outcome::RolledBack,
        OperationState::RecoveryRequired | OperationState::Applying => Outcome::RecoveryRequired,
    };
    ApprovalDoc { reasons: operation.reasons.clone(), operation: Some(operation.into()), ..approval(plan, outcome) }
}

fn approval_refused(plan: &Plan, error: ApiError) -> Answer<ApprovalDoc> {
    let outcome = match error.code {
        ErrorCode::Stale => Outcome::Stale,
        ErrorCode::Expired => Outcome::Expired,
        ErrorCode::RecoveryRequired => Outcome::RecoveryRequired,
        _ => return Err(error),
    };
    Ok(ApprovalDoc { refusal: Some(error), ..approval(plan, outcome) })
}

/// All that can be said of approving a plan without looking at its paths. Unlike `apply`, an approval that was rolled
/// back is used up.
fn approval_so_far(
    engine: &Engine,
    locked: &Locked<'_>,
    id: PlanId,
    answers: &GitKnowledge,
) -> Answer<Kept<ApprovalDoc>> {
    let journal = locked.journal;
    let plan: Plan = journal.require(&id)?;
    let claimed =
        journal.get::<Claim>(&approval_key(id))?.map(|claim| journal.require(&claim.operation)).transpose()?;
    Ok(Kept::Answered(match (earlier_operation(journal, &plan, None)?.or(claimed), plan.state) {
        (Some(operation), _) => ApprovalDoc { replayed: true, ..approval_applied(&plan, operation) },
        (None, PlanState::Blocked) => approval(&plan, Outcome::Blocked),
        (None, PlanState::Empty) => approval(&plan, Outcome::Empty),
        (None, PlanState::Ready) if engine.cancelled_plans.contains(id) => {
            approval(&plan, Outcome::CancelledBeforeWrite)
        }
        (None, PlanState::Ready) => match refuse_if_outdated(locked, &plan, answers.comparison(locked)) {
            Ok(()) => return Ok(Kept::not_refused(plan, answers.comparison(locked))),
            Err(error) => approval_refused(&plan, error)?,
        },
    }))
}

pub fn approve(
    engine: &Engine,
    ApproveAndApply { plan: id }: ApproveAndApply,
    context: &Context,
) -> Answer<ApprovalDoc> {
    let project = project_of_plan(engine, id)?;
    let needs = resources::of_kept_plan(engine.core.journal(&project), &id.to_string());
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (kept, buffers) =
            with_buffers_of_kept(locked, needs, |locked| approval_so_far(engine, locked, id, answers))?;
        kept.into_pass(|plan| {
            Ok(try_to_apply(locked, buffers, plan.clone(), Some(&approval_key(id)))?.map(|applied| match applied {
                Ok(operation) => Ok(approval_applied(&plan, operation)),
                Err(error) => approval_refused(&plan, error),
            }))
        })
    })
}

pub fn approval_status(engine: &Engine, PlanStatus { plan: id }: PlanStatus, context: &Context) -> Answer<ApprovalDoc> {
    let project = project_of_plan(engine, id)?;
    let needs = resources::of_kept_plan(engine.core.journal(&project), &id.to_string());
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (kept, _) = with_answers(locked, needs, &[], |locked, _| approval_so_far(engine, locked, id, answers))?;
        kept.into_pass(|plan| Ok(Pass::Done(approval_by_paths(locked, &plan))))
    })
}

fn approval_by_paths(locked: &Locked<'_>, plan: &Plan) -> Answer<ApprovalDoc> {
    let (live, mut changed) = (locked.live(), Vec::new());
    for action in plan.actions.iter().filter(|action| !plan.history.unsaved.contains(&action.path)) {
        if !live.look(&action.path)?.is(action.expected.as_ref()) {
            changed.push(action.path.clone());
        }
    }
    if changed.is_empty() {
        Ok(approval(plan, Outcome::Unclaimed))
    } else {
        approval_refused(plan, paths_changed(changed))
    }
}

pub fn cancel(engine: &Engine, CancelPlan { plan }: CancelPlan, context: &Context) -> Answer<ApprovalDoc> {
    // The plan is marked before the lock is waited for, so that an approval which is waiting too finds the mark.
    engine.cancelled_plans.insert(plan);
    approval_status(engine, PlanStatus { plan }, context)
}
