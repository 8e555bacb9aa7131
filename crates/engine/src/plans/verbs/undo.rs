//! The plans that take one turn or operation out of the project or put it back: undo, redo, revert and reapply.

use neuron_journal::{Journal, event_of, expired};
use neuron_model::api::Advice;
use neuron_model::lifecycle::Phase;
use neuron_model::{
    Action, History, OpId, Operation, OperationState, Result, StackMove, Switch, ThreadName, Turn, TurnId, TurnMove,
};
use neuron_planner::OnDivergence;

use super::accept::history_of_publishing;
use crate::base::Answer;
use crate::base::errors::wrong_state;
use crate::editors::buffers::Buffers;
use crate::plans::planning::{PlanParts, inverse, inverse_in_git, repeat, repeat_in_git};
use crate::projects::locked::Locked;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// Undo, or revert.
    Back,
    /// Redo, or reapply.
    Forward,
}

/// Moves one step along the thread's undo stack.
pub fn step(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    name: &ThreadName,
    direction: Direction,
    on_divergence: OnDivergence,
) -> Answer<PlanParts> {
    let thread = locked.journal.thread(name)?;
    let (stack, index) = match direction {
        Direction::Back => (StackMove::Back, thread.cursor.checked_sub(1)),
        Direction::Forward => (StackMove::Forward, Some(thread.cursor)),
    };
    let Some(index) = index.filter(|&index| index < thread.depth) else { return Ok(PlanParts::nothing_to_do(name)) };
    let operation: Operation = locked.journal.find_unexpired(&locked.journal.undo_entry(name, index)?)?;
    let parts = take_back(locked, buffers, &operation, on_divergence)?;
    // An operation that moved the thread to its present branch is undone together with that move.
    let switch = operation.history.switch.filter(|switch| switch.to == thread.branch);
    let switch = switch.map(|switch| Switch { from: switch.to, to: switch.from, fork: None, ..switch });
    let history = History { stack, switch, thread_version: Some(thread.version), ..parts.history };
    Ok(PlanParts { history, ..parts })
}

pub fn revert_operation(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    id: OpId,
    on_divergence: OnDivergence,
) -> Answer<PlanParts> {
    let operation: Operation = locked.journal.find_unexpired(&id)?;
    let nothing_to_do = PlanParts::nothing_to_do(&operation.history.thread);
    if operation.state != OperationState::Committed {
        return Ok(nothing_to_do);
    }
    let parts = take_back(locked, buffers, &operation, on_divergence)?;
    let turns_are_back_already = parts.history.marks.is_empty() && !operation.history.marks.is_empty();
    Ok(if turns_are_back_already { nothing_to_do } else { parts })
}

fn take_back(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    operation: &Operation,
    on_divergence: OnDivergence,
) -> Result<PlanParts> {
    let mut marks = Vec::new();
    for mark in &operation.history.marks {
        let opposite = TurnMove { applied: !mark.applied, ..*mark };
        if locked.journal.require::<Turn>(&mark.turn)?.phase.on(event_of(&opposite)).is_some() {
            marks.push(opposite);
        }
    }
    let History { thread, subject, .. } = operation.history.clone();
    let history = History { thread, marks, subject, ..History::default() };
    let outline = repeat(locked, buffers, inverse(&locked.journal.net_actions(operation)?), on_divergence)?;
    let git = repeat_in_git(inverse_in_git(&operation.history.git));
    Ok(PlanParts { takes_back: vec![operation.id], git, ..PlanParts::new(outline, history) })
}

/// The operation that last moved a turn into or out of the project, and the actions that would put the turn in.
pub fn last_move_of(journal: Journal<'_>, turn: &Turn) -> Answer<Option<(OpId, Vec<Action>)>> {
    if turn.expired {
        return Err(expired(turn.id));
    }
    let Some(id) = turn.last_move else { return Ok(None) };
    let operation: Operation = journal.find_unexpired(&id)?;
    let put_it_in = operation.history.marks.iter().all(|mark| mark.applied);
    Ok(Some((id, if put_it_in { operation.actions() } else { inverse(&operation.actions()) })))
}

/// Reverts or reapplies a turn.
pub fn move_turn(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    id: TurnId,
    direction: Direction,
    on_divergence: OnDivergence,
) -> Answer<PlanParts> {
    let turn: Turn = locked.journal.find(&id)?;
    let actions = match (direction, turn.phase, last_move_of(locked.journal, &turn)?) {
        (Direction::Back, Phase::Applied, Some((_, actions))) => inverse(&actions),
        (Direction::Forward, Phase::Reverted, Some((_, actions))) => actions,
        (Direction::Forward, Phase::Held | Phase::Draft, _) => {
            return Err(wrong_state(&turn, "reverted").advise(Advice::AcceptInstead(id)));
        }
        (Direction::Forward, Phase::Rejected | Phase::Superseded | Phase::Continued { .. }, _) => {
            return Err(wrong_state(&turn, "reverted"));
        }
        _ => return Ok(PlanParts::nothing_to_do(&turn.thread)),
    };
    let marks = vec![TurnMove { turn: id, applied: direction == Direction::Forward }];
    let history = History { marks, ..history_of_publishing(&turn) };
    let outline = repeat(locked, buffers, actions, on_divergence)?;
    Ok(PlanParts::moving_turns(locked.journal, outline, history)?)
}
