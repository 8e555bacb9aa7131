//! Asks git what a captured turn did to its repositories, with the project's lock released.

use neuron_gc::{HasReferences, Reference};
use neuron_model::{RelPath, Result, Turn};
use neuron_planner::Delta;
use neuron_workspace::Workspace;

use crate::plans::recovery::recover_operations;
use crate::projects::locked::Locked;
use crate::vcs::capture::{GitAnswers, GitQuestions, record_answers};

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
    let answers = if questions.is_empty() { GitAnswers::default() } else { ask(locked, turn, &questions)? };
    record_answers(locked, turn, deltas, answers)
}

fn ask(locked: &mut Locked<'_>, turn: &Turn, questions: &GitQuestions<'_>) -> Result<GitAnswers> {
    let (store, cancellation) = (locked.store(), locked.cancellation().clone());
    without_lock(locked, turn, questions.trees().map(Reference::tree), || questions.ask(store, &cancellation))?
}

/// Releases the project's lock while `ask` runs git for `turn`. Neither the turn's content nor `needs` is collected
/// meanwhile, and the turn's thread stays busy.
fn without_lock<T>(
    locked: &mut Locked<'_>,
    turn: &Turn,
    needs: impl Iterator<Item = Reference>,
    ask: impl FnOnce() -> T,
) -> Result<T> {
    let project = locked.project;
    // An engine that is stopping serves nobody else, and must not lose the lock that it has waited for.
    if locked.core.is_stopping() {
        return Ok(ask());
    }
    project.activity.wait_for_git_began(&turn.thread, turn.references().into_iter().chain(needs).collect());
    let answer = locked.released(ask);
    project.activity.wait_for_git_ended(&turn.thread);
    project.notifier.notify();
    if project.may_be_inconsistent() {
        // Another request may have left an operation unfinished, and the turn must not be merged on top of that.
        project.writing(|| recover_operations(locked))?;
    }
    Ok(answer)
}
