//! Notices that the person is on another git branch than a turn or an operation was.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use neuron_git::Repository;
use neuron_model::{
    Bytes, Head, History, Operation, Reason, ReasonCode, RelPath, Result, Turn, Warning, WarningCode, printable,
};
use neuron_planner::{Manner, Outline};

use super::findings::{Findings, about_repository, git_failure};
use crate::projects::locked::Locked;

/// "branch main", or "a detached HEAD".
fn in_words(branch: Option<&Bytes>) -> String {
    match branch {
        Some(name) => format!("branch {}", printable(name.strip_prefix(b"refs/heads/").unwrap_or(name))),
        None => "a detached HEAD".into(),
    }
}

/// Finds each repository that the turn changed files in, and whose branch the person has switched since it began.
pub fn find_switched_branches(locked: &Locked<'_>, turn: &Turn, findings: &mut Findings) {
    let concerned = |head: &&Head| turn.changes.iter().any(|change| change.path.is_within(&head.repository));
    for Head { repository: dir, branch, failure, .. } in turn.heads.iter().filter(concerned) {
        let Some(repository) = Repository::of_checkout(&locked.root.join(dir)) else { continue };
        match (failure, repository.position()) {
            (Some(failure), _) => findings.git_failed(dir, "where HEAD was when the turn began", failure),
            (None, Err(error)) => findings.git_failed(dir, "where HEAD is", error),
            (None, Ok(now)) if now.branch != *branch => {
                let (was, now) = (in_words(branch.as_ref()), in_words(now.branch.as_ref()));
                let message = format!("{} began on {was}, and git is now on {now}.", turn.id);
                let reason = about_repository(ReasonCode::HeadChanged, dir);
                let paths = reason.path.iter().cloned().collect();
                findings.warnings.push(Warning { code: WarningCode::HeadChanged, message, paths });
                findings.reasons.push(reason);
            }
            (None, Ok(_)) => {}
        }
    }
}

/// Whether a repository that a plan was made in is on another branch now.
pub fn has_switched_branch_since(locked: &Locked<'_>, history: &History) -> bool {
    history.git_branches.iter().any(|(dir, branch)| {
        let now = Repository::of_checkout(&locked.root.join(dir)).and_then(|repository| repository.position().ok());
        now.is_some_and(|now| now.branch != *branch)
    })
}

/// As [`refuse_on_other_branch`], for the latest move of each turn that the plan marks.
pub fn refuse_turns_on_other_branch(
    locked: &Locked<'_>,
    outline: &mut Outline,
    history: &mut History,
    manner: Manner,
) -> Result<()> {
    let mut operations = Vec::new();
    for mark in &history.marks {
        if let Some(id) = locked.journal.require::<Turn>(&mark.turn)?.last_move {
            operations.push(locked.journal.require(&id)?);
        }
    }
    refuse_on_other_branch(locked, outline, history, &operations, manner);
    Ok(())
}

/// Blocks a plan that takes `operations` back, if it has nothing to write to some of their paths only because
/// their change is committed on another branch. Applying the plan would say that the change is gone, and it would
/// be there again after the next `git switch`. A change that the person took back by hand is in no such commit.
pub fn refuse_on_other_branch(
    locked: &Locked<'_>,
    outline: &mut Outline,
    history: &mut History,
    operations: &[Operation],
    manner: Manner,
) {
    if !outline.reasons.is_empty() {
        return;
    }
    let written: HashSet<_> = outline.actions.iter().map(|action| action.path.clone()).collect();
    for operation in operations {
        let actions = operation.receipts.iter().map(|receipt| &receipt.action);
        let files = actions.filter(|action| action.old_leaf().is_some() || action.new_leaf().is_some());
        let unwritten: BTreeSet<_> = files.map(|action| &action.path).filter(|path| !written.contains(*path)).collect();
        if unwritten.is_empty() {
            continue;
        }
        let repositories = locked.root.repositories_above(unwritten.iter().copied());
        let mut by_repository: BTreeMap<&RelPath, Vec<&RelPath>> = BTreeMap::new();
        for path in unwritten {
            // In sorted order, the last directory above a path is the innermost.
            if let Some(dir) = repositories.keys().rfind(|dir| path.is_within(dir)) {
                by_repository.entry(dir).or_default().push(path);
            }
        }
        for (dir, paths) in by_repository {
            if let Some(warning) = why_missing(&repositories[dir], dir, operation, &paths, manner) {
                block(outline, &paths);
                history.warnings.push(warning);
            }
        }
    }
}

fn block(outline: &mut Outline, paths: &[&RelPath]) {
    outline.reasons.extend(paths.iter().map(|path| Reason::at(ReasonCode::OtherBranch, path)));
    outline.reasons.sort();
    outline.reasons.dedup();
}

/// Says where the operation's change to `paths` is, if that is a commit which HEAD lacks. `dir` holds the repository.
fn why_missing(
    repository: &Repository,
    dir: &RelPath,
    operation: &Operation,
    paths: &[&RelPath],
    manner: Manner,
) -> Option<Warning> {
    let paths: Vec<_> = paths.iter().filter_map(|path| path.below(dir)).collect();
    let recorded = operation.history.git_branches.iter().find(|(own, _)| own == dir).map(|(_, branch)| branch);
    let ask = || -> io::Result<Option<String>> {
        let now = repository.position()?.branch;
        if let Some(then) = recorded.filter(|then| **then != now) {
            // Whoever switches branch often stashes first.
            let refs: Vec<_> = then.iter().cloned().chain(["refs/stash".into()]).collect();
            if repository.commit_outside_head(&refs, &paths)?.is_some() {
                let (then, now) = (in_words(then.as_ref()), in_words(now.as_ref()));
                return Ok(Some(format!(
                    "{} was made on {then}, and git is now on {now}. Switch back first.",
                    operation.id
                )));
            }
        }
        // This commit need not hold the operation's change, so the person can overrule it.
        if manner == Manner::Merge {
            return Ok(None);
        }
        Ok(repository.recent_commit_outside_head(operation.started, &paths)?.map(|commit| {
            format!(
                "Since {}, commit {commit} has changed these files on another git branch. Switch to that branch first. \
                 If you took the change back yourself, add --merge.",
                operation.id
            )
        }))
    };
    match ask() {
        Ok(message) => message.map(|message| Warning { code: WarningCode::OtherBranch, message, paths: Vec::new() }),
        Err(_) if manner == Manner::Merge => None,
        Err(error) => {
            let mut warning = git_failure(dir, "whether the change is on another branch", error);
            warning.message += " If you took the change back yourself, add --merge.";
            Some(warning)
        }
    }
}
