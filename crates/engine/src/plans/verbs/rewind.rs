//! The plans that move many turns at once: rewinding a thread, and making the files match its branch.

use std::collections::HashSet;

use neuron_journal::Journal;
use neuron_model::api::RewindMode;
use neuron_model::lifecycle::Phase;
use neuron_model::{Action, History, Operation, OperationState, Result, Switch, ThreadName, Turn, TurnId, TurnMove};
use neuron_planner::{OnDivergence, Outline, WithUnsavedEdits};
use neuron_worktree::Live;

use super::undo::last_move_of;
use crate::base::Answer;
use crate::editors::buffers::Buffers;
use crate::plans::planning::{PlanParts, inverse};
use crate::projects::locked::Locked;

/// Where a rewind goes back to.
pub enum Point {
    Before(Turn),
    After(Turn),
}

/// Each turn's actions, in the order in which the turns were last moved.
pub fn actions_in_order<'a>(
    journal: Journal<'_>,
    turns: impl Iterator<Item = &'a Turn>,
) -> Answer<Vec<(TurnId, Vec<Action>)>> {
    let mut moves = Vec::new();
    for turn in turns {
        if let Some((operation, actions)) = last_move_of(journal, turn)? {
            moves.push((operation, turn.id, actions));
        }
    }
    moves.sort_by_key(|(operation, ..)| *operation);
    Ok(moves.into_iter().map(|(_, turn, actions)| (turn, actions)).collect())
}

/// Takes back each of `steps`, from the last to the first.
fn take_all_back(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    live: &Live<'_>,
    steps: &[Vec<Action>],
    on_divergence: OnDivergence,
) -> Result<Outline> {
    live.prefetch(steps.iter().flatten().map(|action| &action.path))?;
    let unsaved: Vec<_> = steps.iter().flatten().filter(|action| buffers.may_be_unsaved(&action.path)).collect();
    let present = WithUnsavedEdits::after(locked.store(), live, unsaved.into_iter().cloned().map(Into::into))?;
    neuron_planner::rewind(locked.store(), &present, steps, on_divergence)
}

pub fn rewind(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    point: Point,
    on_divergence: OnDivergence,
    mode: RewindMode,
) -> Answer<PlanParts> {
    let journal = locked.journal;
    let (first, turn) = match point {
        Point::Before(turn) => (turn.id, turn),
        Point::After(turn) => (TurnId(turn.id.0 + 1), turn),
    };
    let name = &turn.thread;
    let (thread, family) = (journal.thread(name)?, journal.family_from(name, first)?);
    if journal.blocker(name)?.is_some() || family.has_running_or_held() {
        return Ok(PlanParts::busy(name));
    }
    let mut history = History {
        thread: name.clone(),
        thread_version: Some(thread.version),
        rewinds: Some(first),
        ..History::default()
    };
    let is_on_branch = journal.is_on_branch(name, thread.branch)?;
    if mode == RewindMode::Conversation {
        if family.turns().any(is_on_branch) {
            history.switch = Some(journal.fork(&turn, first)?);
        }
        return Ok(PlanParts::new(Outline::default(), history));
    }

    let published: Vec<_> = family.turns().filter(|turn| turn.operation.is_some()).collect();
    let applied = || published.iter().copied().filter(|turn| turn.phase == Phase::Applied);
    let steps: Vec<_> = actions_in_order(journal, applied())?.into_iter().map(|(_, actions)| actions).collect();
    let live = locked.live();
    let mut outline = take_all_back(locked, buffers, &live, &steps, on_divergence)?;
    // What looked like somebody else's edit may be the merging revert of another of these turns.
    if !outline.reasons.is_empty()
        && let Some(steps) = every_move_of(journal, &published)?
    {
        let by_every_move = take_all_back(locked, buffers, &live, &steps, on_divergence)?;
        if by_every_move.reasons.is_empty() {
            outline = by_every_move;
        }
    }
    history.marks = applied().rev().map(|turn| TurnMove { turn: turn.id, applied: false }).collect();
    // A turn that wrote no file has nothing to take back, and still leaves the conversation.
    let has_turn_without_files = family.turns().any(|turn| turn.operation.is_none() && is_on_branch(turn));
    if mode == RewindMode::Both && (has_turn_without_files || !history.marks.is_empty()) {
        history.switch = Some(Switch { aligned: true, ..journal.fork(&turn, first)? });
    }
    Ok(PlanParts::moving_turns(locked.journal, outline, history)?)
}

/// The actions of every operation that moved one of `turns`, oldest first. `None` if one of those operations moved
/// other turns too, or has expired.
fn every_move_of(journal: Journal<'_>, turns: &[&Turn]) -> Result<Option<Vec<Vec<Action>>>> {
    let earliest = turns.iter().filter_map(|turn| turn.operation).min();
    let ids: HashSet<_> = turns.iter().map(|turn| turn.id).collect();
    let mut steps = Vec::new();
    for operation in journal.all::<Operation>() {
        let operation = operation?;
        if Some(operation.id) < earliest {
            break;
        }
        let marks = &operation.history.marks;
        let ours = marks.iter().filter(|mark| ids.contains(&mark.turn)).count();
        if operation.state != OperationState::Committed || ours == 0 {
            continue;
        }
        if ours < marks.len() || operation.expired {
            return Ok(None);
        }
        steps.push(operation.actions());
    }
    steps.reverse();
    Ok(Some(steps))
}

/// Takes out the turns that the thread's branch lacks, newest first, and then puts in those that the files lack.
pub fn align(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    name: &ThreadName,
    on_divergence: OnDivergence,
) -> Answer<PlanParts> {
    let journal = locked.journal;
    let Some(mismatch) = journal.mismatch(name)? else { return Ok(PlanParts::nothing_to_do(name)) };
    let (thread, family) = (journal.thread(name)?, journal.family(name)?);
    if family.has_running_or_held() {
        return Ok(PlanParts::busy(name));
    }
    let actions_of =
        |ids: &[TurnId]| actions_in_order(journal, family.turns().filter(|turn| ids.binary_search(&turn.id).is_ok()));
    let (surplus, missing) = (actions_of(&mismatch.surplus)?, actions_of(&mismatch.missing)?);
    let marks = surplus.iter().rev().map(|(turn, _)| TurnMove { turn: *turn, applied: false });
    let marks = marks.chain(missing.iter().map(|(turn, _)| TurnMove { turn: *turn, applied: true })).collect();

    // Putting a change in is taking its inverse back.
    let steps = missing.iter().rev().map(|(_, actions)| inverse(actions));
    let steps: Vec<_> = steps.chain(surplus.into_iter().map(|(_, actions)| actions)).collect();
    let outline = take_all_back(locked, buffers, &locked.live(), &steps, on_divergence)?;
    let switch = Some(Switch { from: thread.branch, to: thread.branch, fork: None, aligned: true });
    let history =
        History { thread: name.clone(), marks, switch, thread_version: Some(thread.version), ..History::default() };
    Ok(PlanParts::moving_turns(locked.journal, outline, history)?)
}
