//! The plan that publishes a held turn or a draft.

use neuron_model::api::Advice;
use neuron_model::lifecycle::Phase;
use neuron_model::{
    Exclusions, Found, History, Landing, RelPath, Result, ThreadName, Turn, TurnId, TurnMove, TurnState,
};
use neuron_planner::{Delta, OnDivergence};
use neuron_workspace::{Included, Workspace};

use super::exclusions::leave_out;
use super::planning::{PlanParts, carry_over};
use crate::base::Answer;
use crate::base::errors::wrong_state;
use crate::editors::buffers::Buffers;
use crate::projects::locked::Locked;
use crate::vcs::branches::find_switched_branches;
use crate::vcs::findings::Findings;

/// The history that putting `turn` into the project makes.
pub fn history_of_publishing(turn: &Turn) -> History {
    let marks = vec![TurnMove { turn: turn.id, applied: true }];
    History { thread: turn.thread.clone(), marks, subject: Some(turn.id), ..History::default() }
}

/// The turn's captured changes, with the permission bits that the project's filesystem will show. Bits that it cannot
/// keep are then neither a conflict nor a reason for review.
pub fn changes_for_filesystem(locked: &Locked<'_>, turn: &Turn) -> Result<Vec<Delta>> {
    let mut deltas = locked.journal.captured_changes(turn)?;
    let new_dirs = deltas.iter().filter(|delta| delta.to.is_dir() && !delta.from.is_dir());
    let new_dirs = new_dirs.map(|delta| delta.path.clone()).collect();
    let targets = deltas.iter_mut().filter_map(|Delta { path, to, .. }| match to {
        Found::Leaf(leaf) => Some((&*path, leaf)),
        _ => None,
    });
    neuron_apply::fit_modes(locked.root, new_dirs, targets)?;
    Ok(deltas)
}

/// The thread's scratch under `scopes`, without directories that lead to none of it.
pub fn scratch_to_include(locked: &Locked<'_>, workspace: &dyn Workspace, scopes: &[RelPath]) -> Result<Vec<Included>> {
    let mut found = workspace.included(scopes, locked.cancellation())?;
    let used: Vec<_> = scopes.iter().filter(|scope| found.iter().any(|item| item.path.is_within(scope))).collect();
    found.retain(|item| used.iter().any(|scope| item.path.is_within(scope) || scope.is_within(&item.path)));
    Ok(found)
}

/// Without an `id`, the turn is the newest of `thread` that waits.
pub fn accept(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    id: Option<TurnId>,
    thread: &ThreadName,
    exclude: &Exclusions,
    include: &[RelPath],
) -> Answer<PlanParts> {
    let journal = locked.journal;
    let is_waiting = |turn: &Turn| turn.thread == *thread && matches!(turn.phase, Phase::Held | Phase::Draft);
    let turn = match id {
        Some(id) => Some(journal.find(&id)?),
        None => journal.pending()?.into_iter().rfind(is_waiting),
    };
    let Some(turn) = turn else { return Ok(PlanParts::nothing_to_do(thread)) };
    match turn.phase.state() {
        _ if matches!(turn.phase, Phase::Continued { .. }) => return Ok(PlanParts::busy(&turn.thread)),
        TurnState::Held | TurnState::Draft => {}
        TurnState::Running => return Ok(PlanParts::busy(&turn.thread)),
        TurnState::Applied | TurnState::NoChange => return Ok(PlanParts::nothing_to_do(&turn.thread)),
        TurnState::Reverted => {
            return Err(wrong_state(&turn, "held or a draft").advise(Advice::ReapplyInstead(turn.id)));
        }
        TurnState::Rejected | TurnState::Partial | TurnState::Superseded => {
            return Err(wrong_state(&turn, "held or a draft"));
        }
    }

    let included = included_changes(locked, &turn.thread, include)?;
    let (captured, live) = (changes_for_filesystem(locked, &turn)?, locked.live());
    let mut deltas = journal.with_resolutions(&turn, &captured, &live)?;
    if !included.is_empty() {
        deltas.extend(included);
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        deltas.dedup_by(|a, b| a.path == b.path);
    }
    let excluded = leave_out(journal, &turn, &captured, &mut deltas, exclude)?;
    let outline = carry_over(locked, buffers, &live, &deltas, OnDivergence::Merge)?;
    let landing = Landing { excluded, ..journal.landing(&turn, &captured, &outline, &live)? };
    // Accepting passes every review reason, but the person may not know of a switch made after the turn was held.
    let mut findings = Findings::default();
    find_switched_branches(locked, &turn, &mut findings);
    let history = History { landing: Some(landing), warnings: findings.warnings, ..history_of_publishing(&turn) };
    Ok(PlanParts::new(outline, history))
}

/// The thread's scratch under `scopes`, as changes to the person's files.
fn included_changes(locked: &mut Locked<'_>, thread: &ThreadName, scopes: &[RelPath]) -> Answer<Vec<Delta>> {
    if scopes.is_empty() {
        return Ok(Vec::new());
    }
    locked.refuse_unless_idle(thread)?;
    let workspace = locked.workspace(thread)?;
    let found = scratch_to_include(locked, &*workspace, scopes)?.into_iter();
    let known = found.filter(|item| item.before != item.after && item.after != Found::Opaque);
    Ok(known.map(|item| Delta { path: item.path, from: item.before, to: item.after }).collect())
}
