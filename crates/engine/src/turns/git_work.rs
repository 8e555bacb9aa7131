//! Asks git what a turn did to its repositories, and how that can land, with the project's lock released.

use neuron_gc::{HasReferences, Reference};
use neuron_model::{RelPath, Result, Turn};
use neuron_planner::Delta;
use neuron_workspace::Workspace;

use crate::base::Answer;
use crate::commits::capture::{Asker, GitAnswers, GitQuestions, record_answers};
use crate::commits::landing;
use crate::commits::preparing::{Extent, Prepared};
use crate::plans::recovery::recover_operations;
use crate::projects::locked::Locked;
use neuron_model::api::{ApiError, ErrorCode};

/// Sets the turn's git work and its reasons. `made` lists the directories in which the turn made a repository.
///
/// This releases the project's lock while git runs. The turn's thread stays as it is meanwhile.
pub fn capture_git_work(
    locked: &mut Locked<'_>,
    workspace: &dyn Workspace,
    turn: &mut Turn,
    made: &[RelPath],
    deltas: &[Delta],
) -> Result<()> {
    let questions = GitQuestions::gather(locked, workspace, turn, made, deltas)?;
    let mut answers = GitAnswers::default();
    if !questions.is_empty() {
        // Git may take long, and the turn's last writes are to outlast a crash meanwhile.
        workspace.checkpoint()?;
        answers = ask(locked, turn, &questions)?;
    }
    record_answers(locked, turn, deltas, answers)
}

/// This releases the project's lock.
pub fn ask(locked: &mut Locked<'_>, turn: &Turn, questions: &GitQuestions<'_>) -> Result<GitAnswers> {
    without_lock(locked, turn, questions.trees().map(Reference::tree), |asker| questions.ask(asker, turn))?
}

/// Fits the turn's git work to the repositories as they are now. This releases the project's lock.
pub fn prepare_landing(locked: &mut Locked<'_>, turn: &Turn) -> Answer<Prepared> {
    let record =
        |locked: &Locked<'_>| locked.journal.require::<Turn>(&turn.id).map(|turn| serde_json::to_vec(&turn).ok());
    let before = record(locked)?;
    let prepared = without_lock(locked, turn, std::iter::empty(), |asker| {
        landing::prepare(asker, turn, turn.git_to_land(), Extent::Whole)
    })?;
    locked.cancellation().check()?;
    // The person may have decided about a held turn meanwhile.
    if record(locked)? != before {
        return Err(ApiError::new(ErrorCode::Stale, format!("{} changed while git was asked about it", turn.id)));
    }
    Ok(prepared)
}

/// Releases the project's lock while `ask` runs git for `turn`. Neither the turn's content nor `needs` is collected
/// meanwhile, and the turn's thread stays busy.
fn without_lock<T>(
    locked: &mut Locked<'_>,
    turn: &Turn,
    needs: impl Iterator<Item = Reference>,
    ask: impl FnOnce(Asker<'_>) -> T,
) -> Result<T> {
    let (project, cancellation) = (locked.project, locked.cancellation().clone());
    let asker = Asker { journal: locked.journal, root: locked.root, cancellation: &cancellation };
    // An engine that is stopping serves nobody else, and must not lose the lock that it has waited for.
    if locked.core.is_stopping() {
        return Ok(ask(asker));
    }
    project.activity.wait_for_git_began(&turn.thread, turn.references().into_iter().chain(needs).collect());
    let answer = locked.released(|| ask(asker));
    project.activity.wait_for_git_ended(&turn.thread);
    project.notifier.notify();
    if project.may_be_inconsistent() {
        // Another request may have left an operation unfinished, and the turn must not be merged on top of that.
        project.writing(|| recover_operations(locked))?;
    }
    Ok(answer)
}
