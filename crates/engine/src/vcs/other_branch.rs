//! Blocks a plan that takes a change back, if it has nothing to write only because that change is committed on another
//! git branch.
//!
//! Applying such a plan would say that the change is gone, and it would be there again after the next `git switch`. A
//! change that the person took back by hand is in no such commit.
//!
//! Searching git's history can take long, so it is not done under the project's lock. [`questions_about`] says what a
//! plan needs to know, [`Answers::ask`] asks git, and the plan is then made again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use neuron_git::{Position, Repository};
use neuron_model::{
    Bytes, Cancellation, History, OpId, Operation, Reason, ReasonCode, RelPath, Remedy, Result, Time, Warning,
    WarningCode,
};
use neuron_planner::{OnDivergence, Outline};

use super::branches::in_words;
use super::findings::git_failure;
use crate::projects::locked::Locked;

/// Whether an operation's change to some paths of one repository is in a commit that HEAD lacks.
#[derive(PartialEq)]
pub struct Question {
    operation: OpId,
    started: Time,
    /// `None` if the operation did not record where it was made.
    made_on: Option<GitBranch>,
    repository: Repository,
    /// The repository's working directory.
    dir: RelPath,
    /// Where HEAD is, or why that cannot be read. An answer does not outlast a move of HEAD.
    head: Result<Position, String>,
    paths: Vec<RelPath>,
    on_divergence: OnDivergence,
}

/// The full name of a branch, or `None` for a detached HEAD.
#[derive(PartialEq)]
struct GitBranch(Option<Bytes>);

/// The questions that have been asked for one request. Each has a warning if it blocks the plan.
#[derive(Default)]
pub struct Answers(Vec<(Question, Option<Warning>)>);

/// What git must be asked before `outline` may count as taking `operations` back.
pub fn questions_about(
    locked: &Locked<'_>,
    outline: &Outline,
    operations: &[Operation],
    on_divergence: OnDivergence,
) -> Vec<Question> {
    let mut questions = Vec::new();
    if !outline.reasons.is_empty() || operations.is_empty() {
        return questions;
    }
    let written: HashSet<_> = outline.actions.iter().map(|action| &action.path).collect();
    for operation in operations {
        let actions = operation.receipts.iter().map(|receipt| &receipt.action);
        let sources = actions.filter(|action| !operation.history.is_dependency(&action.path));
        let files = sources.filter(|action| action.old_leaf().is_some() || action.new_leaf().is_some());
        let unwritten: BTreeSet<_> = files.map(|action| &action.path).filter(|path| !written.contains(*path)).collect();
        if unwritten.is_empty() {
            continue;
        }
        let repositories = locked.root.repositories_above(unwritten.iter().copied());
        let mut by_repository: BTreeMap<&RelPath, Vec<RelPath>> = BTreeMap::new();
        for path in unwritten {
            // In sorted order, the last directory above a path is the innermost.
            if let Some(dir) = repositories.keys().rfind(|dir| path.is_within(dir)) {
                by_repository.entry(dir).or_default().push(path.clone());
            }
        }
        for (dir, paths) in by_repository {
            let recorded = operation.history.git_branches.iter().find(|(own, _)| own == dir);
            questions.push(Question {
                operation: operation.id,
                started: operation.started,
                made_on: recorded.map(|(_, branch)| GitBranch(branch.clone())),
                repository: repositories[dir].clone(),
                dir: dir.clone(),
                head: locked.heads.position(&repositories[dir]).map_err(|error| error.to_string()),
                paths,
                on_divergence,
            });
        }
    }
    questions
}

impl Answers {
    /// Runs git for each question. The caller holds no lock.
    pub fn ask(&mut self, questions: Vec<Question>, cancellation: &Cancellation) -> Result<()> {
        for question in questions {
            let warning = question.answer(cancellation);
            cancellation.check()?;
            self.0.push((question, warning));
        }
        Ok(())
    }

    /// Blocks the plan where an answer says so. Returns the questions that have no answer yet.
    pub fn block_plan(&self, questions: Vec<Question>, outline: &mut Outline, history: &mut History) -> Vec<Question> {
        let mut unanswered = Vec::new();
        for question in questions {
            match self.0.iter().find(|(asked, _)| *asked == question) {
                None => unanswered.push(question),
                Some((_, None)) => {}
                Some((_, Some(warning))) => {
                    outline.reasons.extend(question.paths.iter().map(|path| Reason::at(ReasonCode::OtherBranch, path)));
                    outline.reasons.sort();
                    outline.reasons.dedup();
                    history.warnings.push(warning.clone());
                }
            }
        }
        unanswered
    }
}

impl Question {
    fn answer(&self, cancellation: &Cancellation) -> Option<Warning> {
        match self.where_change_is(cancellation) {
            Ok(warning) => warning,
            Err(_) if self.on_divergence == OnDivergence::Merge => None,
            Err(error) => {
                let warning = git_failure(&self.dir, "whether the change is on another branch", error);
                Some(warning.with_remedy(Remedy::Merge))
            }
        }
    }

    /// Says where the operation's change is, if that is a commit which HEAD lacks.
    fn where_change_is(&self, cancellation: &Cancellation) -> io::Result<Option<Warning>> {
        let warning = |message: String| Warning::new(WarningCode::OtherBranch, message, Vec::new());
        let (id, repository) = (self.operation, &self.repository);
        let paths: Vec<_> = self.paths.iter().filter_map(|path| path.below(&self.dir)).collect();
        let now = self.head.clone().map_err(io::Error::other)?.branch;
        if let Some(GitBranch(then)) = &self.made_on
            && *then != now
        {
            // Whoever switches branch often stashes first.
            let refs: Vec<_> = then.iter().cloned().chain(["refs/stash".into()]).collect();
            if repository.commit_outside_head(&refs, &paths, cancellation)?.is_some() {
                let (then, now) = (in_words(then.as_ref()), in_words(now.as_ref()));
                return Ok(Some(warning(format!(
                    "{id} was made on {then}, and git is now on {now}. Switch back first."
                ))));
            }
        }
        // A recent commit need not hold the operation's change, so the person can overrule it.
        if self.on_divergence == OnDivergence::Merge {
            return Ok(None);
        }
        Ok(repository.recent_commit_outside_head(self.started, &paths, cancellation)?.map(|commit| {
            let message = format!("Since {id}, commit {commit} has changed these files on another git branch.");
            warning(message + " Switch to that branch first.").with_remedy(Remedy::Merge)
        }))
    }
}
