//! The verbs that write the project, alone or as `plan` and `apply`.

use neuron_model::api::{self, ApiError, ApplyPlan, Document, ErrorCode, MakePlan, Perform, PlanRequest, Show, Verify};
use neuron_model::{OpId, PlanState, ReasonCode};

use super::deciding::{by_hunk, meant};
use crate::args::{RewindMode, Verb};
use crate::client::Client;
use crate::context::{Context, bytes};
use crate::moment::pin_down;
use crate::render::{self, Conflicts, Extent, Impact, Merging, VerbOutcome};
use crate::{Answer, conflicts, exit};

/// `None` if the person was asked, and has chosen nothing.
fn plan_request(context: &Context, client: &mut Client, verb: Verb) -> Answer<Option<PlanRequest>> {
    let thread = context.thread();
    Ok(Some(match verb {
        Verb::Accept { turn, patch, exclude, exclude_hunk: mut exclude_hunks, include, commits, .. } => {
            let mut exclude = bytes(&exclude);
            let turn = match turn {
                _ if patch => Some(meant::waiting_turn(context, client, turn)?),
                Some(id) => Some(id.parse()?),
                None if include.is_empty() && !commits => meant::waiting_elsewhere(context, client, "accept")?,
                None => None,
            };
            if let Some(turn) = turn.filter(|_| patch) {
                let Some(left_out) = by_hunk::choose(context, client, turn)? else {
                    render::to_stderr(&format!("Nothing was written, and {turn} still waits.\n"));
                    return Ok(None);
                };
                exclude.extend(left_out.paths);
                exclude_hunks.extend(left_out.hunks);
            }
            PlanRequest::Accept { turn, thread, exclude, exclude_hunks, include: bytes(&include), commits }
        }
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
    }))
}

/// Finds out what would get past a plan that is blocked: merging, or settling conflicts.
fn explain(context: &Context, client: &mut Client, request: Option<PlanRequest>, document: Document) -> VerbOutcome {
    let (mut merging, mut found) = (None, Conflicts::default());
    if let (Document::Plan(plan), Some(request), false) = (&document, request, context.out.json) {
        let has = |code| plan.reasons.iter().any(|reason| reason.code == code);
        if has(ReasonCode::Changed)
            && let Some(request) = with_merging(request.clone())
            && let Ok(plan) = client.call(MakePlan { place: context.place(), wish: request.clone() })
        {
            merging = Some(Merging { request, plan });
        }
        if let (PlanRequest::Accept { .. }, true, [mark]) = (request, has(ReasonCode::Conflict), &plan.turns[..]) {
            found = conflicts::read(client, &context.place(), mark.turn, Extent::SUMMARY).unwrap_or_default();
        }
    }
    VerbOutcome { document, merging, conflicts: found }
}

/// `None` for a verb that has no `--merge`.
fn with_merging(mut request: PlanRequest) -> Option<PlanRequest> {
    use PlanRequest::*;
    match &mut request {
        Undo { merge, .. }
        | Redo { merge, .. }
        | Revert { merge, .. }
        | Reapply { merge, .. }
        | Rewind { merge, .. }
        | Align { merge, .. } => *merge = true,
        _ => return None,
    }
    Some(request)
}

/// Prints a plan or an operation, and returns the exit status for it.
fn conclude(context: &Context, outcome: &VerbOutcome) -> u8 {
    context.out.print_as(&outcome.document, outcome);
    exit::for_outcome(&outcome.document)
}

pub fn plan(context: &Context, verb: Verb) -> Answer<u8> {
    let mut client = context.client()?;
    let Some(request) = plan_request(context, &mut client, verb)? else { return Ok(exit::NEEDS_DECISION) };
    let plan = client.call(MakePlan { place: context.place(), wish: request.clone() })?;
    Ok(conclude(context, &explain(context, &mut client, Some(request), Document::Plan(plan))))
}

pub fn perform(context: &Context, verb: Verb) -> Answer<u8> {
    let asks_first = verb.asks_first();
    if asks_first {
        context.require_person()?;
    }
    let mut client = context.client()?;
    let Some(request) = plan_request(context, &mut client, verb)? else { return Ok(exit::NEEDS_DECISION) };
    if !asks_first {
        return Ok(conclude(context, &carry_out(context, &mut client, request)?));
    }
    let plan = client.call(MakePlan { place: context.place(), wish: request.clone() })?;
    if plan.state != PlanState::Ready {
        return Ok(conclude(context, &explain(context, &mut client, Some(request), Document::Plan(plan))));
    }
    context.out.note(&Impact(&plan));
    if render::confirm() { apply(context, &mut client, plan.id.to_string(), None) } else { Ok(exit::NEEDS_DECISION) }
}

fn outcome_unknown() -> ApiError {
    ApiError::new(ErrorCode::RecoveryRequired, "the daemon went away, perhaps while it was writing the project")
        .hint("`neuron-store log -n 1` settles the operation and shows how it ended")
}

/// Plans and applies in one request. If the connection breaks meanwhile, the error says that the outcome is unknown.
pub fn carry_out(context: &Context, client: &mut Client, request: PlanRequest) -> Answer<VerbOutcome> {
    let outcome = client.call(Perform { place: context.place(), wish: request.clone() });
    let document = outcome.map_err(|error| if client.is_lost() { outcome_unknown() } else { error })?;
    Ok(explain(context, client, Some(request), document))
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
    Ok(conclude(context, &explain(context, client, None, outcome)))
}

pub fn verify(context: &Context, operation: OpId) -> Answer<u8> {
    let operation = context.client()?.call(Verify { place: context.place(), operation })?;
    context.out.print(&operation);
    Ok(if operation.mismatched.is_empty() { exit::DONE } else { exit::NEEDS_DECISION })
}
