//! The project as it was just before and just after a turn landed.

use neuron_journal::Journal;
use neuron_model::api::TrialState;
use neuron_model::{Operation, OperationState, TreeId, Turn};
use neuron_planner::edit_tree;

use crate::base::Answer;
use crate::base::errors::wrong_state;

/// No snapshot is taken when a turn lands. So this is the turn's base, with what operations have written from then on.
pub fn state_of(journal: Journal<'_>, turn: &Turn, state: TrialState) -> Answer<TreeId> {
    let last = match (state, turn.operation) {
        (TrialState::Base, _) => return Ok(turn.base),
        (TrialState::Proposed | TrialState::Saved, _) => return Ok(turn.content()),
        (_, None) => return Err(wrong_state(turn, "applied")),
        (TrialState::Before, Some(own)) => own.0 - 1,
        (TrialState::After, Some(own)) => own.0,
    };
    let mut since_start = Vec::new();
    for number in (1..=last).rev() {
        let operation: Operation = journal.require(&neuron_model::OpId(number))?;
        if operation.started < turn.started {
            break;
        }
        since_start.extend(
            Some(operation).filter(|operation| operation.state == OperationState::Committed && !operation.expired),
        );
    }
    let mut manifest = turn.base;
    for operation in since_start.iter().rev() {
        let tracked = operation.history.sources(&operation.actions()).into_iter();
        let edits: Vec<_> = tracked.map(|action| (action.path, action.target.into())).collect();
        manifest = edit_tree(journal.store(), Some(manifest), &edits)?;
    }
    Ok(manifest)
}
