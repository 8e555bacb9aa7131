//! Notices that the person is on another git branch than a turn or a plan began on.

use neuron_git::Repository;
use neuron_model::{Bytes, Head, History, ReasonCode, Turn, Warning, WarningCode, printable};

use super::findings::{Findings, about_repository};
use crate::projects::locked::Locked;

/// "branch main", or "a detached HEAD".
pub(super) fn in_words(branch: Option<&Bytes>) -> String {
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
        match (failure, locked.heads.position(&repository)) {
            (Some(failure), _) => findings.git_failed(dir, "where HEAD was when the turn began", failure),
            (None, Err(error)) => findings.git_failed(dir, "where HEAD is", error),
            (None, Ok(now)) if now.branch != *branch => {
                let (was, now) = (in_words(branch.as_ref()), in_words(now.branch.as_ref()));
                let message = format!("{} began on {was}, and git is now on {now}.", turn.id);
                let reason = about_repository(ReasonCode::HeadChanged, dir);
                let paths = reason.path.iter().cloned().collect();
                findings.warnings.push(Warning::new(WarningCode::HeadChanged, message, paths));
                findings.reasons.push(reason);
            }
            (None, Ok(_)) => {}
        }
    }
}

/// Whether a repository that a plan was made in is on another branch now.
pub fn has_switched_branch_since(locked: &Locked<'_>, history: &History) -> bool {
    history.git_branches.iter().any(|(dir, branch)| {
        let now = Repository::of_checkout(&locked.root.join(dir))
            .and_then(|repository| locked.heads.position(&repository).ok());
        now.is_some_and(|now| now.branch != *branch)
    })
}
