//! Requests that make plans and apply them.

mod attempts;

use std::sync::Arc;

use neuron_journal::{Claim, Durability};
use neuron_model::api::*;
use neuron_model::{OpId, Operation, OperationState, Plan, PlanId, PlanState, ProjectFiles, ReasonCode};

use self::attempts::{Attempt, try_to_apply, until_done};
use crate::access::with_lock_at;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, not_found};
use crate::base::reservations::Resource;
use crate::editors::buffers::Buffers;
use crate::engine::Engine;
use crate::plans::apply::{Freshness, earlier_operation, paths_changed, refuse_if_outdated};
use crate::plans::asking::with_answers;
use crate::plans::describe::{describe, offer};
use crate::plans::resources;
use crate::plans::verbs::{self, GitKnowledge, GitNeed, Planned};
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

pub fn make(engine: &Engine, MakePlan { place, wish }: MakePlan, context: &Context) -> Answer<PlanDoc> {
    let project = project_for(engine, &place, &wish)?;
    let needs = resources::of_request(engine.core.journal(&project), &wish);
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (planned, _) = with_answers(locked, needs, &[], |locked, buffers| {
            verbs::plan(locked, buffers, &place, wish.clone(), answers, &context.progress)
        })?;
        Ok(match planned {
            Planned::Plan(plan) => {
                engine.cancelled_plans.remove(plan.id);
                Attempt::Done(Ok(offer(locked, *plan)?))
            }
            Planned::NeedsGit(need) => Attempt::NeedsGit(need),
        })
    })
}

/// Makes a plan, and applies it if it is ready.
pub fn perform(engine: &Engine, Perform { place, wish }: Perform, context: &Context) -> Answer<Document> {
    let project = project_for(engine, &place, &wish)?;
    let needs = resources::of_request(engine.core.journal(&project), &wish);
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (planned, buffers) = with_answers(locked, needs, &[], |locked, buffers| {
            verbs::plan(locked, buffers, &place, wish.clone(), answers, &context.progress)
        })?;
        let plan = match planned {
            Planned::Plan(plan) => *plan,
            Planned::NeedsGit(need) => return Ok(Attempt::NeedsGit(need)),
        };
        if plan.state == PlanState::Ready {
            return Ok(
                try_to_apply(locked, buffers, plan, None)?.map(|applied| Ok(Document::Operation(applied?.into())))
            );
        }
        let is_blocked_by_editor = plan.reasons.iter().any(|reason| reason.code == ReasonCode::Editor);
        let answer = Ok(Document::Plan(offer(locked, plan)?));
        Ok(match buffers.unavailable() {
            Some(why) if is_blocked_by_editor => Attempt::EditorInTheWay(why, answer),
            _ => Attempt::Done(answer),
        })
    })
}

/// What a look at a kept plan has found.
enum Kept<T> {
    /// The request has this answer, and writes nothing.
    Answered(T),
    NeedsGit(GitNeed),
    /// Nothing speaks against the plan but, perhaps, its paths and the editors.
    Ready(Box<Plan>),
}

/// Has `look` look at a kept plan, and reads the buffers of one that is ready.
fn with_buffers_of_kept<'a, T>(
    locked: &mut Locked<'a>,
    needs: &[Resource],
    look: impl Fn(&Locked<'a>) -> Answer<Kept<T>>,
) -> Answer<(Kept<T>, Buffers<'a>)> {
    with_answers(locked, needs, &[], |locked, buffers| {
        let kept = look(locked)?;
        if let Kept::Ready(plan) = &kept {
            for action in &plan.actions {
                buffers.state_of(&action.path);
            }
        }
        Ok(kept)
    })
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
            Ok(match refuse_if_outdated(locked, &plan, answers.comparison())? {
                Freshness::Current => Kept::Ready(Box::new(plan)),
                Freshness::DependsOnGit => Kept::NeedsGit(GitNeed::Comparison(plan.history.git)),
            })
        })?;
        Ok(match kept {
            Kept::Answered(document) => Attempt::Done(Ok(document)),
            Kept::NeedsGit(need) => Attempt::NeedsGit(need),
            Kept::Ready(plan) => {
                try_to_apply(locked, buffers, *plan, key)?.map(|applied| Ok(Document::Operation(applied?.into())))
            }
        })
    })
}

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
        (None, PlanState::Ready) => match refuse_if_outdated(locked, &plan, answers.comparison()) {
            Ok(Freshness::Current) => return Ok(Kept::Ready(Box::new(plan))),
            Ok(Freshness::DependsOnGit) => return Ok(Kept::NeedsGit(GitNeed::Comparison(plan.history.git))),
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
        Ok(match kept {
            Kept::Answered(approval) => Attempt::Done(Ok(approval)),
            Kept::NeedsGit(need) => Attempt::NeedsGit(need),
            Kept::Ready(plan) => {
                try_to_apply(locked, buffers, (*plan).clone(), Some(&approval_key(id)))?.map(|applied| match applied {
                    Ok(operation) => Ok(approval_applied(&plan, operation)),
                    Err(error) => approval_refused(&plan, error),
                })
            }
        })
    })
}

pub fn approval_status(engine: &Engine, PlanStatus { plan: id }: PlanStatus, context: &Context) -> Answer<ApprovalDoc> {
    let project = project_of_plan(engine, id)?;
    let needs = resources::of_kept_plan(engine.core.journal(&project), &id.to_string());
    until_done(&engine.core, &project, context, needs, |locked, needs, answers| {
        let (kept, _) = with_answers(locked, needs, &[], |locked, _| approval_so_far(engine, locked, id, answers))?;
        Ok(match kept {
            Kept::Answered(approval) => Attempt::Done(Ok(approval)),
            Kept::NeedsGit(need) => Attempt::NeedsGit(need),
            Kept::Ready(plan) => Attempt::Done(approval_by_paths(locked, &plan)),
        })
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
