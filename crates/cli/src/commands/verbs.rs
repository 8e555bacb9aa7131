//! The verbs that write the project, alone or as `plan` and `apply`.

use neuron_model::api::{self, ApiError, ApplyPlan, Document, ErrorCode, MakePlan, Perform, PlanRequest, Show, Verify};
use neuron_model::{OpId, PlanState};

use crate::args::{RewindMode, Verb};
use crate::client::Client;
use crate::context::{Context, bytes};
use crate::moment::pin_down;
use crate::render::{self, Impact};
use crate::{Answer, exit};

fn plan_request(context: &Context, verb: Verb) -> Answer<PlanRequest> {
    let thread = context.thread();
    Ok(match verb {
        Verb::Accept { turn, exclude, exclude_hunk, include, commits, .. } => PlanRequest::Accept {
            turn: turn.map(|id| id.parse()).transpose()?,
            thread,
            exclude: bytes(&exclude),
            exclude_hunks: exclude_hunk,
            include: bytes(&include),
            commits,
        },
        Verb::Undo(how) => PlanRequest::Undo { thread, merge: how.merge },
        Verb::Redo(how) => PlanRequest::Redo { thread, merge: how.merge },
        Verb::Revert { id, how } => PlanRequest::Revert { id, merge: how.merge },
        Verb::Reapply { turn, how } => PlanRequest::Reapply { turn: turn.parse()?, merge: how.merge },
        Verb::Rewind { turn, after, mode, how } => {
            let mode = match mode {
                RewindMode::Both => api::RewindMode::Both,
                RewindMode::Code => api::RewindMode::Code,
                RewindMode::Conversation => api::RewindMode::Conversation,
            };
            PlanRequest::Rewind { turn: turn.parse()?, after, merge: how.merge, mode }
        }
        Verb::Align(how) => PlanRequest::Align { thread, merge: how.merge },
        Verb::Restore { rev, paths, .. } => PlanRequest::Restore { rev: pin_down(rev)?, paths: bytes(&paths), thread },
        Verb::Finish { operation, .. } => PlanRequest::Finish { operation: operation.parse()? },
        Verb::Rollback { operation, .. } => PlanRequest::Rollback { operation: operation.parse()? },
    })
}

/// Prints a plan or an operation, and returns the exit status for it.
fn conclude(context: &Context, outcome: &Document) -> u8 {
    context.out.print(outcome);
    exit::for_outcome(outcome)
}

pub fn plan(context: &Context, verb: Verb) -> Answer<u8> {
    let request = MakePlan { place: context.place(), wish: plan_request(context, verb)? };
    Ok(conclude(context, &Document::Plan(context.client()?.call(request)?)))
}

pub fn perform(context: &Context, verb: Verb) -> Answer<u8> {
    let asks_first = verb.asks_first();
    if asks_first {
        context.require_person()?;
    }
    let place = context.place();
    let request = plan_request(context, verb)?;
    let mut client = context.client()?;
    if !asks_first {
        return Ok(conclude(context, &call_perform(&mut client, Perform { place, wish: request })?));
    }
    let plan = client.call(MakePlan { place, wish: request })?;
    if plan.state != PlanState::Ready {
        return Ok(conclude(context, &Document::Plan(plan)));
    }
    context.out.note(&Impact(&plan));
    if render::confirm() { apply(context, &mut client, plan.id.to_string(), None) } else { Ok(exit::NEEDS_DECISION) }
}

fn outcome_unknown() -> ApiError {
    ApiError::new(ErrorCode::RecoveryRequired, "the daemon went away, perhaps while it was writing the project")
        .hint("`neuron-store log -n 1` settles the operation and shows how it ended")
}

/// Plans and applies in one request. If the connection breaks meanwhile, the error says that the outcome is unknown.
pub fn call_perform(client: &mut Client, request: Perform) -> Answer<Document> {
    client.call(request).map_err(|error| if client.is_lost() { outcome_unknown() } else { error })
}

pub fn apply(context: &Context, client: &mut Client, plan: String, key: Option<String>) -> Answer<u8> {
    let outcome = match client.call(ApplyPlan { place: context.place(), plan: plan.clone(), key }) {
        // The next daemon settles the operation before it answers, so asking is enough.
        Err(lost) if client.is_lost() => {
            let show = |id| context.client()?.call(Show { place: context.place(), id });
            match show(plan).map_err(|_| outcome_unknown())? {
                Document::Plan(plan) => show(plan.operation.ok_or(lost)?.to_string()).map_err(|_| outcome_unknown())?,
                _ => return Err(lost),
            }
        }
        outcome => outcome?,
    };
    Ok(conclude(context, &outcome))
}

pub fn verify(context: &Context, operation: OpId) -> Answer<u8> {
    let operation = context.client()?.call(Verify { place: context.place(), operation })?;
    context.out.print(&operation);
    Ok(if operation.mismatched.is_empty() { exit::DONE } else { exit::NEEDS_DECISION })
}
