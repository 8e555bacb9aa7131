//! Asks git what a turn did to its repositories, and how that can land, with the project's lock released.

use neuron_gc::Reference;
use neuron_model::{RelPath, Result, Turn};
use neuron_planner::Delta;
use neuron_workspace::Workspace;

use super::unlocking::ask_git;
use crate::commits::capture::{Asker, GitAnswers, GitQuestions, record_answers};
use crate::commits::landing;
use crate::commits::prepared::{Extent, Prepared};
use crate::projects::locked::Locked;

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
    ask_git(locked, turn, questions.trees().map(Reference::tree), |asker| questions.ask(asker, turn))?
}

/// Fits the turn's git work to the repositories as they are now. This releases the project's lock.
pub fn prepare_landing(locked: &mut Locked<'_>, turn: &Turn) -> Result<Prepared> {
    let prepare = |asker: Asker<'_>| landing::prepare(asker, turn, turn.git_to_land(), Extent::Whole);
    let prepared = ask_git(locked, turn, std::iter::empty(), prepare)?;
    locked.cancellation().check()?;
    Ok(prepared)
}
