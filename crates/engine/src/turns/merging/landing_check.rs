//! The policy's check: a command that must pass on the project as it would be with a turn, before the turn lands.
//!
//! The engine runs no command. It holds the turn as `unchecked`, and a client runs the check and has the turn merged again.

use neuron_model::lifecycle::{Phase, PublishMode};
use neuron_model::{Content, MergedCheck, Plan, ReasonCode, Result, TreeId, Turn};
use neuron_planner::edit_tree;
use neuron_worktree::{Progress, Scan};

use crate::projects::locked::Locked;

/// The reason for which the policy's check holds a turn that has just been merged into `plan`, if it does.
pub fn check_reason(locked: &mut Locked<'_>, turn: &Turn, plan: &Plan) -> Result<Option<ReasonCode>> {
    let passes_review_reasons = matches!(turn.phase, Phase::Merging { policy: PublishMode::Yes, .. });
    let is_blocked = turn.reasons.iter().any(|reason| reason.code.blocks());
    if turn.origin.policy.check.is_none() || passes_review_reasons || is_blocked {
        return Ok(None);
    }
    let last = turn.landing_check().filter(|(_, merged)| Some(merged.landing) == landing_of(plan));
    let Some((run, merged)) = last else { return Ok(Some(ReasonCode::Unchecked)) };
    if run.exit_code != 0 {
        return Ok(Some(ReasonCode::CheckFailed).filter(|code| !turn.origin.policy.passes(*code)));
    }
    // A person who keeps saving other files must not keep the turn out for ever. Such a save could as well have come just
    // after the turn landed.
    if merged.round >= MergedCheck::MOST_ROUNDS {
        return Ok(None);
    }
    let scan = locked.scan_changes(&Progress { cancellation: locked.cancellation().clone(), ..Progress::default() })?;
    Ok((project_with(locked, turn, plan, &scan)? != merged.project).then_some(ReasonCode::Unchecked))
}

/// The turn's result, with its files as `plan` leaves them.
pub fn landing_of(plan: &Plan) -> Option<TreeId> {
    plan.history.landing.as_ref().map(|landing| landing.manifest)
}

/// The tracked files of `scan`, with the turn's `plan` applied. The ignored paths that the plan publishes are left to the
/// thread's scratch.
pub fn project_with(locked: &Locked<'_>, turn: &Turn, plan: &Plan, scan: &Scan) -> Result<TreeId> {
    let ignored = || turn.proposal.included_by_policy.iter().chain(&turn.proposal.included_on_request);
    let mut edits = Vec::new();
    for action in plan.history.sources(&plan.actions) {
        let is_tracked =
            locked.store().entry(scan.listing.tree, &action.path)?.is_some_and(|entry| entry.leaf().is_some());
        if is_tracked || !ignored().any(|scope| action.path.is_within(scope)) {
            edits.push((action.path, action.target.into()));
        }
    }
    edit_tree(locked.store(), Some(scan.listing.tree), &edits)
}
