//! The plans that bring an interrupted operation to an end.

use neuron_journal::{Durability, Handover};
use neuron_model::{Action, Found, OpId, Operation, OperationState, ProjectFiles, Route, StackMove, Verb};
use neuron_planner::OnDivergence;

use crate::base::Answer;
use crate::base::reservations::Resource;
use crate::editors::buffers::Buffers;
use crate::editors::handover::{EditsFound, find_edits};
use crate::editors::routing::route;
use crate::plans::apply::apply;
use crate::plans::asking::with_answers;
use crate::plans::planning::{PlanParts, complete, inverse, repeat};
use crate::projects::locked::Locked;

#[derive(Clone, Copy)]
pub enum Settlement {
    Finish,
    RollBack,
}

pub fn settle(locked: &Locked<'_>, buffers: &Buffers<'_>, id: OpId, settlement: Settlement) -> Answer<PlanParts> {
    settle_operation(locked, buffers, &locked.journal.find(&id)?, settlement)
}

fn settle_operation(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    operation: &Operation,
    settlement: Settlement,
) -> Answer<PlanParts> {
    let mut parts = PlanParts::nothing_to_do(&operation.history.thread);
    if operation.state != OperationState::RecoveryRequired {
        return Ok(parts);
    }
    let wanted = match settlement {
        // What an editor is known to have made is not made again.
        Settlement::Finish => operation.actions_where(|receipt| receipt.route != Route::Editor),
        Settlement::RollBack => inverse(&operation.actions()),
    };
    let (live, mut actions) = (locked.live(), Vec::new());
    for action in wanted {
        // Between a file and a directory there is a moment with nothing, and on some filesystems between two files as
        // well. A path that is empty for that reason was not emptied by the person.
        let has_gap =
            action.expects_dir() != action.targets_dir() || operation.emptied.binary_search(&action.path).is_ok();
        let is_in_gap = has_gap && live.look(&action.path)? == Found::Absent;
        actions.push(if is_in_gap { Action { expected: None, ..action } } else { action });
    }
    parts.outline = repeat(locked, buffers, actions, OnDivergence::Skip)?;
    parts.history.stack = StackMove::Settle(operation.id);
    Ok(parts)
}

/// Settles an operation whose editor did not answer, if that very editor now shows every buffer exactly as it was
/// before, or exactly as it was to be. Anything else is for the person to decide.
pub fn settle_by_buffers(locked: &mut Locked<'_>, id: OpId) -> Answer<()> {
    let (found, buffers) = with_answers(locked, &[Resource::Project], &[], |locked, buffers| {
        let Some(handover) = locked.journal.get::<Handover>(&id)? else { return Ok(None) };
        let mut operation: Operation = locked.journal.require(&id)?;
        let edits = find_edits(buffers, &mut operation, &handover);
        let (verb, parts) = match edits {
            EditsFound::Unclear => return Ok(None),
            // The editor is asked before any path is touched, so there is nothing to put back.
            EditsFound::None => {
                let mut parts = PlanParts::nothing_to_do(&operation.history.thread);
                parts.history.stack = StackMove::Settle(id);
                (Verb::Rollback, parts)
            }
            EditsFound::All => (Verb::Finish, settle_operation(locked, buffers, &operation, Settlement::Finish)?),
        };
        let confirmed = (edits == EditsFound::All).then_some(operation);
        Ok(Some((confirmed, complete(locked, buffers, verb, parts)?)))
    })?;
    let Some((confirmed, plan)) = found else { return Ok(()) };
    if let Some(operation) = confirmed {
        locked.journal.put(Durability::Lazy, |edit| edit.put_operation(&operation))?;
    }
    if plan.reasons.is_empty() && plan.skipped.is_empty() {
        let routes = route(&buffers, &plan).map_err(|unroutable| unroutable.error)?;
        apply(locked, buffers, routes, plan, None)?;
    }
    Ok(())
}
