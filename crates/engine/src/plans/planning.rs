//! What the making of every plan shares.

use std::time::SystemTime;

use neuron_journal::Journal;
use neuron_model::{
    Action, GitActions, History, OpId, Operation, Plan, PlanId, PlanState, Reason, ReasonCode, RelPath, Result,
    StackMove, ThreadName, Turn, Verb,
};
use neuron_planner::{Delta, OnDivergence, Outline, WithUnsavedEdits, reconcile};
use neuron_worktree::Live;

use super::merge_rules::with_edits_moved;
use crate::commits::preparing::GitTask;
use crate::editors::buffers::Buffers;
use crate::editors::routing::fit_to_editors;
use crate::policy::dependencies;
use crate::projects::locked::Locked;

/// What a verb has worked out: the writes, and the history that they assume and make.
pub struct PlanParts {
    pub outline: Outline,
    pub history: History,
    /// The earlier operations whose changes the plan takes back.
    pub takes_back: Vec<OpId>,
    /// The dependency directories that should change with the plan, whether or not it writes them.
    pub dependency_dirs: Vec<RelPath>,
    pub git: Option<GitTask>,
}

impl PlanParts {
    /// Writes that take nothing back.
    pub fn new(outline: Outline, history: History) -> Self {
        Self { outline, history, takes_back: Vec::new(), dependency_dirs: Vec::new(), git: None }
    }

    /// Writes that take back the latest move of each turn that `history` marks.
    pub fn moving_turns(journal: Journal<'_>, outline: Outline, history: History) -> Result<Self> {
        let (mut takes_back, mut moves) = (Vec::new(), Vec::new());
        for mark in &history.marks {
            let turn: Turn = journal.require(&mark.turn)?;
            takes_back.extend(turn.last_move);
            if let Some(id) = turn.last_move.filter(|_| !turn.git.is_empty()) {
                let History { git, marks, .. } = journal.require::<Operation>(&id)?.history;
                let is_same_way = marks.iter().all(|own| own.applied == mark.applied);
                moves.push((mark.applied, turn.operation, if is_same_way { git } else { inverse_in_git(&git) }));
            }
        }
        // Turns go out newest first, and then come in oldest first.
        moves.sort_by(|a, b| a.0.cmp(&b.0).then(if a.0 { a.1.cmp(&b.1) } else { b.1.cmp(&a.1) }));
        let git = repeat_in_git(moves.into_iter().flat_map(|(_, _, git)| git).collect());
        Ok(Self { takes_back, git, ..Self::new(outline, history) })
    }

    /// Writes that move no turn.
    pub fn plain(thread: &ThreadName, outline: Outline) -> Self {
        Self::new(outline, History { thread: thread.clone(), ..History::default() })
    }

    /// Takes out each dependency directory in which anything is in the way, so that the sources move alone.
    pub fn drop_blocked_dependencies(&mut self) {
        self.dependency_dirs.extend(dependencies::drop_blocked(&mut self.outline, &mut self.history));
    }

    /// The last change to the actions of a plan: says what to install where dependency directories stay behind.
    pub fn finish_dependencies(&mut self, locked: &Locked<'_>) {
        self.drop_blocked_dependencies();
        dependencies::warn_of_installs(
            locked,
            std::mem::take(&mut self.dependency_dirs),
            &self.outline,
            &mut self.history,
        );
    }

    pub fn nothing_to_do(thread: &ThreadName) -> Self {
        Self::plain(thread, Outline::default())
    }

    /// A plan that is blocked because a turn is running or held.
    pub fn busy(thread: &ThreadName) -> Self {
        Self::plain(thread, Outline { reasons: vec![Reason::general(ReasonCode::Busy)], ..Outline::default() })
    }
}

pub fn inverse(actions: &[Action]) -> Vec<Action> {
    actions.iter().map(Action::inverse).collect()
}

pub fn inverse_in_git(actions: &[GitActions]) -> Vec<GitActions> {
    actions.iter().map(GitActions::inverse).collect()
}

pub fn repeat_in_git(steps: Vec<GitActions>) -> Option<GitTask> {
    (!steps.is_empty()).then_some(GitTask::Repeat(steps))
}

/// The actions that make `deltas` in the project as it is now. A file with unsaved text counts as unchanged here,
/// since [`fit_to_editors`] decides about it.
pub fn carry_over(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    live: &Live<'_>,
    deltas: &[Delta],
    on_divergence: OnDivergence,
) -> Result<Outline> {
    live.prefetch(deltas.iter().map(|delta| &delta.path))?;
    let unsaved: Vec<_> = deltas.iter().filter(|delta| buffers.may_be_unsaved(&delta.path)).collect();
    reconcile(locked.store(), &WithUnsavedEdits::before(live, unsaved.into_iter()), deltas, on_divergence)
}

/// As [`carry_over`], for the actions of an earlier operation.
pub fn repeat(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    actions: Vec<Action>,
    on_divergence: OnDivergence,
) -> Result<Outline> {
    let deltas: Vec<Delta> = actions.into_iter().map(Into::into).collect();
    let live = locked.live();
    let deltas =
        if on_divergence == OnDivergence::Merge { with_edits_moved(locked.store(), deltas, &live)? } else { deltas };
    carry_over(locked, buffers, &live, &deltas, on_divergence)
}

/// Changes the plan's targets to what the project's filesystem will hold, and blocks the plan where that is nothing.
pub fn fit_to_filesystem(locked: &Locked<'_>, parts: &mut PlanParts) -> Result<()> {
    let unfit = neuron_apply::fit(locked.root, &mut parts.outline.actions)?;
    if matches!(parts.history.stack, StackMove::Settle(_)) {
        // Nothing may block `finish` and `rollback`, since the project takes no other plan until one has run.
        parts.outline.skipped.extend(unfit);
    } else {
        parts.outline.reasons.extend(unfit.iter().map(|path| Reason::at(ReasonCode::Filesystem, path)));
    }
    Ok(())
}

/// Fits the parts to the filesystem and to the editors, and makes the plan of them.
pub fn complete(locked: &Locked<'_>, buffers: &Buffers<'_>, verb: Verb, mut parts: PlanParts) -> Result<Plan> {
    fit_to_filesystem(locked, &mut parts)?;
    fit_to_editors(buffers, &mut parts.outline, &mut parts.history)?;
    parts.finish_dependencies(locked);
    into_plan(locked, verb, parts)
}

/// Gives the parts their state and the hash that names them.
pub fn into_plan(locked: &Locked<'_>, verb: Verb, parts: PlanParts) -> Result<Plan> {
    let PlanParts { outline: Outline { actions, reasons, skipped }, history, .. } = parts;
    // With nothing to write, history may still have to catch up with the files: undo must not get stuck on a change
    // that the person has already taken back by hand.
    let makes_history = !history.marks.is_empty() || history.switch.is_some() || history.stack != StackMove::Push;
    let state = if !reasons.is_empty() {
        PlanState::Blocked
    } else if actions.is_empty() && history.git.is_empty() && !makes_history {
        PlanState::Empty
    } else {
        PlanState::Ready
    };
    // The count of operations makes the same request a new plan once anything has been applied.
    let identity = (locked.project.id, locked.last_operation()?, verb, &actions, &reasons, &skipped, &history);
    let id = PlanId::of(&serde_json::to_vec(&identity).unwrap_or_default());
    let made = SystemTime::now().into();
    Ok(Plan { id, verb, state, actions, reasons, skipped, history, made, operation: None, expired: false })
}
