//! From a request for a plan to the function that makes it.
//!
//! The verbs differ only in which recorded changes they carry over to the project, and in which direction. Each is a
//! function that gives a [`PlanParts`], and [`plan`] chooses among them.

pub mod accept;
mod editing;
mod restore;
pub mod rewind;
pub mod settle;
mod undo;

use neuron_model::api::{Place, PlanRequest};
use neuron_model::{GitActions, Id, Operation, Plan, Reason, ReasonCode, Result, Verb};
use neuron_planner::OnDivergence;
use neuron_worktree::Progress;

use self::accept::Commits;
use self::settle::Settlement;
use self::undo::Direction;
use crate::base::Answer;
use crate::base::errors::usage;
use crate::commits::capture::Asker;
use crate::commits::prepared::Prepared;
use crate::commits::preparing::GitTask;
use crate::commits::writing::{Repositories, compare_with};
use crate::editors::buffers::Buffers;
use crate::plans::meanwhile::changes_in_the_way;
use crate::plans::planning::{PlanParts, complete};
use crate::projects::locked::Locked;
use crate::vcs::guard::fit_to_version_control;
use crate::vcs::other_branch::{Answers, Question, questions_about};

/// How the request treats files that have changed since the state that it starts from.
fn divergence_rule(request: &PlanRequest) -> OnDivergence {
    use PlanRequest::*;
    match *request {
        Undo { merge, .. }
        | Redo { merge, .. }
        | Revert { merge, .. }
        | Reapply { merge, .. }
        | Rewind { merge, .. }
        | Align { merge, .. }
        | Save { merge, .. }
            if merge =>
        {
            OnDivergence::Merge
        }
        _ => OnDivergence::Exact,
    }
}

pub enum Planned {
    Plan(Box<Plan>),
    /// Git must be asked first, with no lock held.
    NeedsGit(GitNeed),
}

pub enum GitNeed {
    OtherBranches(Vec<Question>),
    Actions(GitTask),
    /// Whether these actions of a kept plan can still be made.
    Comparison(Vec<GitActions>),
}

/// What git has said so far for one request.
#[derive(Default)]
pub struct GitKnowledge {
    other_branches: Answers,
    prepared: Option<(GitTask, Prepared)>,
    comparison: Option<Repositories>,
    /// How many operations had changed a repository when git was asked.
    git_steps_made: u64,
}

impl GitKnowledge {
    /// The caller holds no lock.
    pub fn ask(&mut self, need: GitNeed, asker: Asker<'_>) -> Result<()> {
        match need {
            GitNeed::OtherBranches(questions) => self.other_branches.ask(questions, asker.cancellation)?,
            GitNeed::Actions(task) => self.prepared = Some((task.clone(), task.prepare(asker)?)),
            GitNeed::Comparison(actions) => self.comparison = Some(compare_with(asker.root, &actions)),
        }
        Ok(())
    }

    fn is_current(&self, locked: &Locked<'_>) -> bool {
        self.git_steps_made == locked.files.git_steps_made
    }

    /// Forgets the answers if an operation has changed a repository since. This comes before each [`Self::ask`].
    pub fn forget_if_outdated(&mut self, locked: &Locked<'_>) {
        if !self.is_current(locked) {
            *self = Self { git_steps_made: locked.files.git_steps_made, ..Self::default() };
        }
    }

    /// How the repositories compare with the request's kept plan. `None` if git has to be asked.
    pub fn comparison(&self, locked: &Locked<'_>) -> Option<Repositories> {
        self.comparison.filter(|_| self.is_current(locked))
    }

    /// `None` if git has to be asked.
    fn prepared_for(&self, locked: &Locked<'_>, task: &GitTask) -> Option<&Prepared> {
        let (known, prepared) = self.prepared.as_ref()?;
        (known == task && self.is_current(locked)).then_some(prepared)
    }
}

pub fn plan(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    place: &Place,
    request: PlanRequest,
    knowledge: &GitKnowledge,
    progress: &Progress,
) -> Answer<Planned> {
    // An interrupted operation has to be settled, whatever it wrote and whichever branch git is on.
    let settles = matches!(request, PlanRequest::Finish { .. } | PlanRequest::Rollback { .. });
    if !settles {
        locked.journal.refuse_if_partly_written()?;
    }
    let (paths, on_divergence) = (&locked.project.paths, divergence_rule(&request));
    let (verb, mut parts) = match request {
        PlanRequest::Accept { turn, thread, exclude, exclude_hunks, include, commits } => {
            let exclude = paths.exclusions(place, &exclude, &exclude_hunks)?;
            let include = paths.all_relative(place, &include)?;
            let commits = if commits { Commits::Always } else { Commits::ByPolicy };
            (Verb::Accept, accept::accept(locked, buffers, turn, &thread, &exclude, &include, commits)?)
        }
        PlanRequest::Undo { thread, .. } => {
            (Verb::Undo, undo::step(locked, buffers, &thread, Direction::Back, on_divergence)?)
        }
        PlanRequest::Redo { thread, .. } => {
            (Verb::Redo, undo::step(locked, buffers, &thread, Direction::Forward, on_divergence)?)
        }
        PlanRequest::Revert { id, .. } => match id.parse()? {
            Id::Turn(id) => (Verb::Revert, undo::move_turn(locked, buffers, id, Direction::Back, on_divergence)?),
            Id::Operation(id) => (Verb::Revert, undo::revert_operation(locked, buffers, id, on_divergence)?),
            _ => return Err(usage("only a turn or an operation can be reverted")),
        },
        PlanRequest::Reapply { turn, .. } => {
            (Verb::Reapply, undo::move_turn(locked, buffers, turn, Direction::Forward, on_divergence)?)
        }
        PlanRequest::Rewind { turn, after, mode, .. } => {
            let turn = locked.journal.find(&turn)?;
            let point = if after { rewind::Point::After(turn) } else { rewind::Point::Before(turn) };
            (Verb::Rewind, rewind::rewind(locked, buffers, point, on_divergence, mode)?)
        }
        PlanRequest::Align { thread, .. } => (Verb::Align, rewind::align(locked, buffers, &thread, on_divergence)?),
        PlanRequest::Restore { rev, paths: typed, thread } => {
            let outline = restore::restore(locked, &rev, paths.all_relative(place, &typed)?, progress)?;
            (Verb::Restore, PlanParts::plain(&thread, outline))
        }
        PlanRequest::Save { path, base, content, thread, .. } => {
            let outline = editing::save(locked, buffers, paths.relative(place, &path)?, base, &content, on_divergence)?;
            (Verb::Save, PlanParts::plain(&thread, outline))
        }
        PlanRequest::Autosave { path, base, content, thread, continues } => {
            let path = paths.relative(place, &path)?;
            let outline = editing::save(locked, buffers, path.clone(), base, &content, on_divergence)?;
            (Verb::Save, editing::autosave(locked, buffers, &thread, &path, outline, continues)?)
        }
        PlanRequest::Write { path, base, content, thread } => {
            let outline = editing::write(locked, buffers, paths.relative(place, &path)?, base, content)?;
            (Verb::Save, PlanParts::plain(&thread, outline))
        }
        PlanRequest::Move { from, to, thread } => {
            let (from, to) = (paths.relative(place, &from)?, paths.relative(place, &to)?);
            (Verb::Save, PlanParts::plain(&thread, editing::move_or_remove(locked, buffers, from, Some(to), progress)?))
        }
        PlanRequest::Remove { path, thread } => {
            let path = paths.relative(place, &path)?;
            (Verb::Save, PlanParts::plain(&thread, editing::move_or_remove(locked, buffers, path, None, progress)?))
        }
        PlanRequest::Finish { operation } => {
            (Verb::Finish, settle::settle(locked, buffers, operation, Settlement::Finish)?)
        }
        PlanRequest::Rollback { operation } => {
            (Verb::Rollback, settle::settle(locked, buffers, operation, Settlement::RollBack)?)
        }
    };
    let taken_back =
        parts.takes_back.iter().map(|id| locked.journal.require(id)).collect::<Result<Vec<Operation>>>()?;
    parts.history.dependencies.extend(taken_back.iter().flat_map(|operation| operation.history.dependencies.clone()));
    parts.history.dependencies.sort();
    parts.history.dependencies.dedup();
    parts.drop_blocked_dependencies();
    if !taken_back.is_empty() {
        parts.history.other_changes =
            changes_in_the_way(locked.journal, &locked.live(), &taken_back, &parts.outline.reasons)?;
    }
    let questions = questions_about(locked, &parts.outline, &taken_back, on_divergence);
    let unanswered = knowledge.other_branches.block_plan(questions, &mut parts.outline, &mut parts.history);
    if !unanswered.is_empty() {
        return Ok(Planned::NeedsGit(GitNeed::OtherBranches(unanswered)));
    }
    if let Some(task) = parts.git.take().filter(|_| parts.outline.reasons.is_empty()) {
        let Some(prepared) = knowledge.prepared_for(locked, &task) else {
            return Ok(Planned::NeedsGit(GitNeed::Actions(task)));
        };
        prepared.add_to(&mut parts.history);
        let is_for_commits_alone = verb == Verb::Accept && parts.history.marks.is_empty();
        if is_for_commits_alone && prepared.actions.is_empty() && !prepared.warnings.is_empty() {
            parts.outline.reasons.push(Reason::general(ReasonCode::Conflict));
        }
    }
    if !settles {
        fit_to_version_control(locked, &mut parts.outline, &mut parts.history)?;
    }
    Ok(Planned::Plan(Box::new(complete(locked, buffers, verb, parts)?)))
}
