//! Merges a turn that is to land, with all that this needs of the editors, of git and of the policy's check.

use neuron_model::lifecycle::{Effect, Event};
use neuron_model::{Reason, Turn};

use super::landing_check::check_reason;
use super::merge::{Merged, merge};
use crate::base::Answer;
use crate::base::reservations::Resource;
use crate::commits::prepared::Prepared;
use crate::editors::buffers::Buffers;
use crate::plans::asking::{wait_until_free, with_answers};
use crate::plans::resources;
use crate::projects::locked::Locked;
use crate::turns::git_work::prepare_landing;
use crate::turns::unlocking::{RecordBefore, while_merging};

/// Sets the turn's reasons and warnings, and returns its plan with the buffers that the plan was made for. Nobody else has
/// any of the plan's resources then. This may release the project's lock.
pub fn merge_for_landing<'a>(
    locked: &mut Locked<'a>,
    turn: &mut Turn,
    was_held: bool,
) -> Answer<(Merged, Buffers<'a>)> {
    let before = RecordBefore::of(locked, turn, was_held)?;
    let mut needs = resources::of_publishing(locked.journal, turn)?;
    let merged = merge_with(locked, turn, &before, &needs, &Prepared::default())?;
    let is_applied_next =
        turn.phase.on(outcome_of_merge(turn)).is_some_and(|(_, effect)| effect == Some(Effect::Apply));
    if !is_applied_next || turn.git_to_land().next().is_none() {
        return Ok(merged);
    }
    // Commits are replayed and signed only for a turn that is about to land. The files may change meanwhile.
    drop(merged);
    needs.push(Resource::Git);
    loop {
        while_merging(locked, turn, |locked| wait_until_free(locked, &needs))?;
        let steps_before = locked.files.git_steps_made;
        let prepared = prepare_landing(locked, turn)?;
        let merged = merge_with(locked, turn, &before, &needs, &prepared)?;
        // Another turn's commits may have landed meanwhile, and this one's belong on top of those.
        if locked.files.git_steps_made == steps_before {
            return Ok(merged);
        }
    }
}

fn merge_with<'a>(
    locked: &mut Locked<'a>,
    turn: &mut Turn,
    before: &RecordBefore,
    needs: &[Resource],
    git: &Prepared,
) -> Answer<(Merged, Buffers<'a>)> {
    let paths: Vec<_> = turn.changes.iter().map(|change| &change.path).collect();
    let ((merged_turn, merged), buffers) = while_merging(locked, turn, |locked| {
        with_answers(locked, needs, &paths, |locked, buffers| {
            before.refuse_if_changed(locked, turn)?;
            let mut turn = turn.clone();
            let merged = merge(locked, buffers, &mut turn, git)?;
            Ok((turn, merged))
        })
    })?;
    *turn = merged_turn;
    if let Some(code) = check_reason(locked, turn, &merged.plan)? {
        turn.reasons.push(Reason::general(code));
        turn.reasons.sort();
    }
    Ok((merged, buffers))
}

pub fn outcome_of_merge(turn: &Turn) -> Event {
    Event::Merged {
        blocked: turn.reasons.iter().any(|reason| reason.code.blocks()),
        needs_review: !turn.reasons.is_empty(),
    }
}
