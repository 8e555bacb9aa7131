//! Merges a captured turn with the project as it is now. The result is a plan, and any reasons to hold the turn.

use neuron_journal::delta_at;
use neuron_model::lifecycle::{Obstacles, Phase, PublishMode};
use neuron_model::{History, Plan, ProjectFiles, Reason, ReasonCode, Result, Turn, Verb};
use neuron_planner::{Delta, OnDivergence, review};
use neuron_worktree::Live;

use crate::base::Answer;
use crate::commits::prepared::Prepared;
use crate::editors::buffers::Buffers;
use crate::editors::routing::{fit_to_editors, not_editable_now};
use crate::plans::meanwhile::other_changes;
use crate::plans::merge_rules::MergeRules;
use crate::plans::planning::{PlanParts, carry_over, fit_to_filesystem, into_plan};
use crate::plans::verbs::accept::{changes_for_filesystem, history_of_publishing};
use crate::policy::passing::apply_policy;
use crate::policy::{dependencies, ignored_files};
use crate::projects::locked::Locked;
use crate::turns::conflicts::whole_files;
use crate::turns::continuing::generation;
use crate::vcs::branches::find_switched_branches;
use crate::vcs::findings::{Findings, is_found_by_capture, renew_warnings};
use crate::vcs::guard::{find_runnable_changes, fit_to_version_control, submodule_dirs};

pub struct Merged {
    pub plan: Plan,
    /// What the turn waits for if it is held.
    pub obstacles: Obstacles,
}

/// Also sets the turn's reasons and warnings.
pub fn merge(locked: &mut Locked<'_>, buffers: &Buffers<'_>, turn: &mut Turn, git: &Prepared) -> Answer<Merged> {
    let (journal, live) = (locked.journal, locked.live());
    let captured = changes_for_filesystem(locked, turn)?;
    let as_captured = turn.clone();
    let rules = MergeRules::for_project(locked, &as_captured, &captured, &live)?;
    let deltas = rules.follow_renames(journal, &captured, journal.with_resolutions(turn, &captured, &live)?, &live)?;
    let outline =
        carry_over(locked, buffers, &live, &rules.apply_attributes(deltas.clone(), &live)?, OnDivergence::Merge)?;
    let history = History {
        landing: Some(journal.landing(turn, &rules.with_new_names(&captured), &outline, &live)?),
        ..history_of_publishing(turn)
    };
    let mut parts = PlanParts { dependency_dirs: dependencies::written_by(turn), ..PlanParts::new(outline, history) };
    git.add_to(&mut parts.history);
    ignored_files::pass_over_conflicts(turn, &mut parts.outline, &mut parts.history);
    fit_to_version_control(locked, &mut parts.outline, &mut parts.history)?;
    dependencies::add_to_plan(locked, turn, &live, &[], (&mut parts.outline, &mut parts.history))?;
    fit_to_filesystem(locked, &mut parts)?;
    let mut unsaved = fit_to_editors(buffers, &mut parts.outline, &mut parts.history)?;
    parts.finish_dependencies(locked);
    unsaved.retain(|path| !turn.proposal.dependencies.iter().any(|dir| path.is_within(&dir.path)));
    // A turn with another reason has to wait in any case, and is merged again afterwards.
    if parts.outline.reasons.is_empty() {
        unsaved = not_editable_now(buffers, &parts.outline.actions);
        parts.outline.reasons.extend(unsaved.iter().map(|path| Reason::at(ReasonCode::Editor, path)));
    }

    let edits = rules.as_edits(&captured, captured.clone());
    turn.proposal.other_changes = other_changes(journal, &live, &edits, &parts.outline.reasons, (turn.started, &[]))?;
    parts.history.other_changes.clone_from(&turn.proposal.other_changes);

    let conflicted = parts.outline.reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict);
    let conflicts = conflicted.filter_map(|reason| reason.path.as_ref()).map(|path| generation(&live, path));
    let obstacles = Obstacles { conflicts: conflicts.collect::<Result<_>>()?, unsaved, busy: false };
    turn.proposal.whole_files = whole_files(journal, buffers, turn, (&rules, &captured), &obstacles.conflicts, &live)?;
    turn.proposal.resolvers = rules.resolvers(locked.root, obstacles.conflicts.iter().map(|(path, _)| path))?;

    let Findings { mut reasons, warnings } = reasons_for_review(locked, turn, &deltas, &live)?;
    parts.history.warnings.extend(warnings);
    renew_warnings(turn, &parts.history.warnings);
    reasons.extend(parts.outline.reasons.iter().cloned());
    reasons.sort();
    reasons.dedup();
    turn.reasons = reasons;
    Ok(Merged { plan: into_plan(locked, Verb::Accept, parts)?, obstacles })
}

/// The reasons to hold the turn that do not come from fitting its changes to the project.
fn reasons_for_review(locked: &Locked<'_>, turn: &Turn, deltas: &[Delta], live: &Live<'_>) -> Result<Findings> {
    let submodules = submodule_dirs(locked, turn);
    let is_in_submodule = |path: &_| submodules.iter().any(|dir| neuron_model::RelPath::is_within(path, dir));
    let reasons = review(locked.store(), live, deltas, &turn.changes, is_in_submodule)?;
    let mut findings = Findings { reasons, warnings: Vec::new() };

    // What the capture found still holds, unless the person has made that change meanwhile.
    for reason in turn.reasons.iter().filter(|reason| is_found_by_capture(reason.code)) {
        let is_made_already = match reason.path.as_ref().and_then(|path| delta_at(deltas, path)) {
            Some(delta) => live.look(&delta.path)? == delta.to,
            None => false,
        };
        if !is_made_already {
            findings.reasons.push(reason.clone());
        }
    }
    for resolution in
        turn.proposal.resolutions.iter().filter(|resolution| turn.proposal.by_driver.contains(&resolution.path))
    {
        if live.look(&resolution.path)? == resolution.from {
            findings.reasons.push(Reason::at(ReasonCode::MergeDriver, &resolution.path));
        }
    }
    find_switched_branches(locked, turn, &mut findings);
    find_runnable_changes(locked, turn, deltas, live, &mut findings)?;
    apply_policy(locked, turn, deltas, &mut findings.reasons)?;
    if matches!(turn.phase, Phase::Merging { policy: PublishMode::Review, .. }) {
        findings.reasons.push(Reason::general(ReasonCode::Requested));
    }
    if locked.journal.is_partly_written()? {
        findings.reasons.push(Reason::general(ReasonCode::Busy));
    }
    Ok(findings)
}
