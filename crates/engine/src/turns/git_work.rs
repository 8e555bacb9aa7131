//! Asks git what a captured turn did to its repositories. A slow git holds up no other request.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use neuron_gc::{HasReferences, Reference};
use neuron_model::{At, Fault, RelPath, Result, Turn};
use neuron_planner::Delta;
use neuron_workspace::Workspace;

use crate::base::STACK_SIZE;
use crate::plans::recovery::recover_operations;
use crate::projects::locked::Locked;
use crate::vcs::capture::{GitAnswers, GitQuestions, record_answers};

/// How long git may take before the project's lock is released. Other requests are refused in the turn's thread from
/// then on, so an ordinary capture must fit well within this time.
const LONGEST_WAIT_UNDER_LOCK: Duration = Duration::from_secs(1);

/// Sets the turn's git work and its reasons. `made` lists the directories in which the turn made a repository.
///
/// This may release the project's lock for a time. The turn's thread stays as it is meanwhile.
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
    let (project, store, cancellation) = (locked.project, locked.store(), locked.cancellation().clone());
    let (sender, answers) = channel();
    let (answers, was_released) = std::thread::scope(|threads| {
        let cancellation = &cancellation;
        let asker = std::thread::Builder::new().name("git".into()).stack_size(STACK_SIZE);
        let started = asker.spawn_scoped(threads, move || sender.send(questions.ask(store, cancellation)).is_ok());
        started.at("start a thread for", project.path())?;
        match answers.recv_timeout(LONGEST_WAIT_UNDER_LOCK) {
            // A git that is cancelled is about to be killed.
            Err(RecvTimeoutError::Timeout) if cancellation.check().is_err() => Ok((answers.recv().ok(), false)),
            Err(RecvTimeoutError::Timeout) => {
                let needs = turn.references().into_iter().chain(questions.trees().map(Reference::tree));
                project.activity.wait_for_git_began(&turn.thread, needs.collect());
                let answers = locked.released(|| answers.recv().ok());
                project.activity.wait_for_git_ended(&turn.thread);
                project.notifier.notify();
                Ok::<_, Fault>((answers, true))
            }
            answers => Ok((answers.ok(), false)),
        }
    })?;
    if was_released && project.may_be_inconsistent() {
        // Another request may have left an operation unfinished, and the turn must not be merged on top of that.
        project.writing(|| recover_operations(locked))?;
    }
    // The thread fails to answer only if it panics, and then the scope above has panicked too.
    answers.unwrap_or(Err(Fault::Cancelled))
}
