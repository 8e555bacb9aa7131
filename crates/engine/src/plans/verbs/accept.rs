//! The plan that publishes a held turn or a draft.

use neuron_journal::expired;
use neuron_model::api::Advice;
use neuron_model::lifecycle::Phase;
use neuron_model::{
    Exclusions, Found, History, Landing, RelPath, Result, ScratchUndo, ThreadName, Turn, TurnId, TurnMove, TurnState,
};
use neuron_planner::{Delta, OnDivergence};

use crate::base::Answer;
use crate::base::errors::{invalid_state, wrong_state};
use crate::commits::prepared::Extent;
use crate::commits::preparing::GitTask;
use crate::editors::buffers::Buffers;
use crate::plans::exclusions::leave_out;
use crate::plans::meanwhile::other_changes;
use crate::plans::merge_rules::MergeRules;
use crate::plans::planning::{PlanParts, carry_over};
use crate::policy::scratch::scratch_to_include;
use crate::policy::{dependencies, ignored_files};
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

/// Whether a turn's git work lands.
#[derive(Clone, Copy, PartialEq)]
pub enum Commits {
    ByPolicy,
    /// Whatever its policy says, and even if its files have landed already.
    Always,
}

/// Without an `id`, the turn is the newest of `thread` that waits.
pub fn accept(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    id: Option<TurnId>,
    thread: &ThreadName,
    exclude: &Exclusions,
    include: &[RelPath],
    commits: Commits,
) -> Answer<PlanParts> {
    let journal = locked.journal;
    let is_waiting = |turn: &Turn| turn.thread == *thread && matches!(turn.phase, Phase::Held | Phase::Draft);
    let turn = match id {
        Some(id) => Some(journal.find(&id)?),
        None => journal.pending()?.into_iter().rfind(is_waiting),
    };
    let turn = match turn {
        None if commits == Commits::Always => journal.newest_turn(thread)?,
        turn => turn,
    };
    let Some(turn) = turn else { return scratch_alone(locked, buffers, thread, include) };
    let lands_git = |turn: &Turn, extent| {
        let is_wanted = turn.git_to_land().next().is_some() || (commits == Commits::Always && !turn.git.is_empty());
        is_wanted.then_some(GitTask::Land { turn: turn.id, extent })
    };
    match turn.phase.state() {
        _ if matches!(turn.phase, Phase::Continued { .. }) => return Ok(PlanParts::busy(&turn.thread)),
        TurnState::Held | TurnState::Draft => {}
        TurnState::Running => return Ok(PlanParts::busy(&turn.thread)),
        TurnState::Applied | TurnState::NoChange => {
            let git = lands_git(&turn, Extent::Whole).filter(|_| commits == Commits::Always);
            if git.is_some() && turn.expired {
                return Err(expired(turn.id));
            }
            return Ok(PlanParts { git, ..scratch_alone(locked, buffers, &turn.thread, include)? });
        }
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
    // A dependency directory has no changes to leave out one by one.
    let is_dependency = |path: &&RelPath| turn.proposal.dependencies.iter().any(|dir| dir.path == **path);
    let paths = exclude.paths.iter().filter(|path| !is_dependency(path)).cloned().collect();
    let excluded = leave_out(journal, &turn, &captured, &mut deltas, &Exclusions { paths, ..exclude.clone() })?;
    let git = lands_git(&turn, if excluded.is_empty() { Extent::Whole } else { Extent::Part });
    let rules = MergeRules::for_project(locked, &turn, &captured, &live)?;
    let deltas = rules.apply_attributes(rules.follow_renames(journal, &captured, deltas, &live)?, &live)?;
    let mut outline = carry_over(locked, buffers, &live, &deltas, OnDivergence::Merge)?;
    let landing = Landing { excluded, ..journal.landing(&turn, &rules.with_new_names(&captured), &outline, &live)? };
    // Accepting passes every review reason, but the person may not know of a switch made after the turn was held.
    let mut findings = Findings::default();
    find_switched_branches(locked, &turn, &mut findings);
    let mut edits = rules.as_edits(&captured, captured.clone());
    edits.retain(|delta| !exclude.paths.iter().any(|scope| delta.path.is_within(scope)));
    let mut history = History {
        other_changes: other_changes(journal, &live, &edits, &outline.reasons, (turn.started, &[]))?,
        landing: Some(landing),
        warnings: findings.warnings,
        published_scratch: include.to_vec(),
        ..history_of_publishing(&turn)
    };
    ignored_files::pass_over_conflicts(&turn, &mut outline, &mut history);
    // A dependency directory that is included by name is among the deltas already.
    let without: Vec<_> = exclude.paths.iter().chain(include).cloned().collect();
    dependencies::add_to_plan(locked, &turn, &live, &without, (&mut outline, &mut history))?;
    Ok(PlanParts { git, dependency_dirs: dependencies::written_by(&turn), ..PlanParts::new(outline, history) })
}

/// Publishes the thread's scratch under `scopes`, with no turn.
fn scratch_alone(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    thread: &ThreadName,
    scopes: &[RelPath],
) -> Answer<PlanParts> {
    if scopes.is_empty() || !locked.files.workspaces.threads()?.contains(thread) {
        return Ok(PlanParts::nothing_to_do(thread));
    }
    let mut deltas = included_changes(locked, thread, scopes)?;
    deltas.sort_by(|a, b| a.path.cmp(&b.path));
    let outline = carry_over(locked, buffers, &locked.live(), &deltas, OnDivergence::Merge)?;
    let history = History { thread: thread.clone(), published_scratch: scopes.to_vec(), ..History::default() };
    Ok(PlanParts::new(outline, history))
}

/// The thread's scratch under `scopes`, as changes to the person's files.
fn included_changes(locked: &mut Locked<'_>, thread: &ThreadName, scopes: &[RelPath]) -> Answer<Vec<Delta>> {
    if scopes.is_empty() {
        return Ok(Vec::new());
    }
    // An agent that waits for its next prompt has finished its writes.
    let is_between_prompts = locked.project.activity.session_in(thread).is_some_and(|session| session.turn.is_none());
    if !is_between_prompts {
        locked.refuse_unless_idle(thread)?;
    }
    let rejected = locked.journal.scratch_to_take_back(&locked.journal.thread(thread)?)?;
    let overlaps = |path: &RelPath| scopes.iter().any(|scope| path.is_within(scope) || scope.is_within(path));
    if let Some(path) = rejected.iter().flat_map(ScratchUndo::paths).find(|path| overlaps(path)) {
        let message = format!("the thread's copy of {path} still has the writes of a rejected turn");
        return Err(invalid_state(message).advise(Advice::RunAnyTurnFirst));
    }
    let workspace = locked.workspace(thread)?;
    let found = scratch_to_include(locked, &*workspace, scopes)?.into_iter();
    let known = found.filter(|item| item.before != item.after && item.after != Found::Opaque);
    Ok(known.map(|item| Delta { path: item.path, from: item.before, to: item.after }).collect())
}
