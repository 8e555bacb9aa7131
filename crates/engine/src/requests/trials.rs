//! Trials: commands that run on a past or a proposed state of the project, and of which nothing is recorded.

use std::time::SystemTime;

use neuron_journal::{Durability, Thread};
use neuron_model::api::{BeginTrial, EndTrial, TrialState, WorkspaceDoc};
use neuron_model::lifecycle::Phase;
use neuron_model::{DependencyDir, Origin, ReasonCode, ThreadName, TreeId, Turn};
use neuron_planner::{diff, edit_tree};
use neuron_worktree::Scan;

use crate::access::with_lock_at;
use crate::attribution::states::state_of;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{usage, wrong_state};
use crate::editors::buffers::Buffers;
use crate::engine::Engine;
use crate::plans::asking::with_answers;
use crate::plans::resources::thread_of_turn;
use crate::projects::activity::RunningCheck;
use crate::projects::locked::Locked;
use crate::secrets::git::hide_objects;
use crate::secrets::project::without_hidden;
use crate::turns::merging::landing_check::project_with;
use crate::turns::merging::merge::merge;
use crate::turns::starting::opening::{Outside, open_workspace};

const MOST_TRIALS: usize = 1000;
/// How the names of spare threads begin. A private trial's scratch must not be there for any other.
const SHARED: &str = "trial-";
const PRIVATE: &str = "private-trial-";

/// A thread that has no turns, and in which nothing runs. A trial there neither waits for a thread nor changes its scratch.
fn spare_thread(locked: &Locked<'_>, prefix: &str) -> Answer<ThreadName> {
    let is_free = |name: &ThreadName| {
        !locked.project.activity.is_using(name)
            && locked.journal.thread(name).is_ok_and(|thread| thread.latest.is_none())
    };
    let mut names = (1..=MOST_TRIALS).filter_map(|number| format!("{prefix}{number}").parse().ok());
    names.find(is_free).ok_or_else(|| usage("too many trials are running"))
}

/// The project with a held turn or a draft, or the turn's own files if it conflicts.
fn proposed(locked: &mut Locked<'_>, buffers: &Buffers<'_>, turn: &Turn, scan: &Scan) -> Answer<TreeId> {
    if !matches!(turn.phase, Phase::Held | Phase::Draft) {
        return Err(wrong_state(turn, "held or a draft"));
    }
    let plan = merge(locked, buffers, &mut turn.clone(), &Default::default())?.plan;
    if plan.reasons.iter().any(|reason| reason.code == ReasonCode::Conflict) {
        return Ok(turn.content());
    }
    Ok(project_with(locked, turn, &plan, scan)?)
}

/// `manifest` with the turn's new dependency directories and its ignored files. Only its own thread has them as scratch.
fn with_ignored_paths(locked: &Locked<'_>, turn: &Turn, manifest: TreeId) -> Answer<TreeId> {
    let mut deltas = locked.journal.captured_changes(turn)?;
    deltas.retain(|delta| turn.proposal.included_by_policy.contains(&delta.path));
    for DependencyDir { path, before, after, .. } in &turn.proposal.dependencies {
        if locked.root.stamp(path).is_none() {
            deltas
                .extend(diff(locked.store(), *before, *after)?.into_iter().filter(|delta| delta.path.is_within(path)));
        }
    }
    let edits: Vec<_> = deltas.into_iter().map(|delta| (delta.path, delta.to)).collect();
    Ok(edit_tree(locked.store(), Some(manifest), &edits)?)
}

pub fn begin(engine: &Engine, request: BeginTrial, context: &Context) -> Answer<WorkspaceDoc> {
    let BeginTrial { place, turn, state, caches, hidden, home, secrets } = request;
    with_lock_at(&engine.core, &place, context, &[], |locked| {
        let journal = locked.journal;
        let needs = if state == TrialState::Saved { Vec::new() } else { thread_of_turn(journal, turn) };
        let ((turn, scan, manifest, is_in_own_thread), _) = with_answers(locked, &needs, &[], |locked, buffers| {
            let scan = locked.scan_changes(&context.progress)?;
            let turn: Turn = journal.find_unexpired(&turn)?;
            // What the turn has installed and built is in its own thread's scratch.
            let is_in_own_thread = state == TrialState::Proposed && !locked.project.activity.is_using(&turn.thread);
            let manifest = match state {
                TrialState::Proposed if is_in_own_thread => proposed(locked, buffers, &turn, &scan)?,
                TrialState::Proposed => {
                    let tracked = proposed(locked, buffers, &turn, &scan)?;
                    with_ignored_paths(locked, &turn, tracked)?
                }
                TrialState::Saved => scan.listing.tree,
                past => state_of(journal, &turn, past)?,
            };
            Ok((turn, scan, manifest, is_in_own_thread))
        })?;
        let scan = scan.with_manifest(journal.store(), manifest, SystemTime::now().into())?;
        let scan = without_hidden(journal.store(), &turn.origin.policy, &scan)?;
        let (name, mut thread) = match is_in_own_thread {
            true => (turn.thread.clone(), journal.thread(&turn.thread)?),
            false if state == TrialState::Saved => {
                let name = spare_thread(locked, PRIVATE)?;
                // The client of an earlier trial may have been killed.
                if locked.files.workspaces.threads()?.contains(&name) {
                    locked.files.workspaces.erase(&name)?;
                }
                (name, Thread::default())
            }
            false => (spare_thread(locked, SHARED)?, Thread::default()),
        };
        let turn = Turn { thread: name, origin: Origin { shown_git: Vec::new(), ..turn.origin }, ..turn };
        let outside = Outside { caches: &caches, hidden: &hidden, home: home.as_ref(), secrets: &secrets };
        let workspace = open_workspace(locked, &turn, &mut thread, &scan, outside)?;
        if is_in_own_thread {
            journal.put(Durability::Lazy, |edit| edit.put_thread(&turn.thread, &thread))?;
        }
        let trial =
            RunningCheck { client: context.client, turn: turn.id, manifest, shown: scan.listing.tree, merged: None };
        locked.project.activity.check_began(&turn.thread, trial);
        hide_objects(locked, &turn.thread)?;
        Ok(workspace)
    })
}

pub fn end(engine: &Engine, EndTrial { place }: EndTrial, context: &Context) -> Answer<()> {
    with_lock_at(&engine.core, &place, context, &[], |locked| {
        let activity = &locked.project.activity;
        for thread in activity.checks_of(context.client) {
            if thread.as_str().starts_with(PRIVATE) && locked.journal.thread(&thread)?.latest.is_none() {
                locked.files.workspaces.erase(&thread)?;
            } else if let Some(trial) = activity.check_in(&thread) {
                // Sealing tells the workspace what is scratch, so that the next trial's build is incremental.
                locked.workspace(&thread)?.seal(trial.shown)?;
            }
            activity.check_ended(&thread);
        }
        Ok(())
    })
}
