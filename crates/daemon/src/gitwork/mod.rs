//! What version control has to do with turns and plans.
//!
//! Nothing that a turn does to metadata is published. Its commits are kept with it, and git gives some review reasons.
//! Where git fails, the turn is held with `git_failed`: a failure never counts as "nothing found".

mod branches;
mod bundle;
mod discards;
mod guard;
mod ignored;
mod kept;
mod replica;

use std::fmt::Display;

use neuron_fusefs::View;
use neuron_model::{Content, Head, Reason, ReasonCode, RelPath, Result, Turn, Warning, WarningCode};
use neuron_planner::Delta;

use crate::project::Locked;

/// Review reasons, and the warnings that explain them.
#[derive(Default)]
pub struct Findings {
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
}

impl Findings {
    /// `question` completes the sentence "Git could not tell …".
    fn git_failed(&mut self, repository: &RelPath, question: &str, cause: impl Display) {
        self.reasons.push(about_repository(ReasonCode::GitFailed, repository));
        self.warnings.push(git_failure(repository, question, cause));
    }
}

fn git_failure(repository: &RelPath, question: &str, cause: impl Display) -> Warning {
    let place = if repository.is_root() { String::new() } else { format!(" in {repository}") };
    let message = format!("Git could not tell {question}{place}: {cause}. `neuron-store doctor` checks git.");
    Warning { code: WarningCode::GitFailed, message, paths: Vec::new() }
}

/// The project's own repository goes without a path.
fn about_repository(code: ReasonCode, repository: &RelPath) -> Reason {
    Reason { code, path: Some(repository.clone()).filter(|dir| !dir.is_root()) }
}

/// The innermost repository that `path` is in.
fn owner<'a>(heads: &'a [Head], path: &RelPath) -> Option<&'a Head> {
    heads.iter().filter(|head| path.is_within(&head.repository)).max_by_key(|head| head.repository.as_bytes().len())
}

/// Whether only capture can find this reason, so that it has to outlast each new merge.
pub fn is_found_by_capture(code: ReasonCode) -> bool {
    matches!(code, ReasonCode::HeadChanged | ReasonCode::DiscardsWork | ReasonCode::GitFailed)
}

/// Replaces what an earlier merge of the turn warned of with the `warnings` of this one.
pub fn renew_warnings(turn: &mut Turn, warnings: &[Warning]) {
    turn.warnings.retain(|warning| !matches!(warning.code, WarningCode::HeadChanged | WarningCode::NoLongerIgnored));
    turn.warnings.extend_from_slice(warnings);
    turn.warnings.sort();
    turn.warnings.dedup();
}

impl Locked<'_> {
    /// Part of capture: keeps the metadata of each repository whose refs the turn wrote, and sets the reasons that
    /// only the view can show. `made` lists the directories in which the turn made a repository.
    pub fn keep_git_work(&self, view: &View, turn: &mut Turn, made: &[RelPath], deltas: &[Delta]) -> Result<()> {
        let mut findings = Findings::default();
        turn.git = self.keep_repositories(view, turn, made, &mut findings)?;
        self.find_discarded_work(view, &turn.heads, deltas, &mut findings)?;
        if let Some(earlier) = turn.origin.continues.filter(|_| !deltas.is_empty()) {
            self.inherit_findings(&self.named(&earlier)?, turn, &mut findings)?;
        }
        turn.reasons = if deltas.is_empty() { Vec::new() } else { findings.reasons };
        turn.warnings.extend(findings.warnings);
        Ok(())
    }

    /// A turn that continues another begins with fresh metadata, in which the other's use of git has left no trace.
    fn inherit_findings(&self, earlier: &Turn, turn: &Turn, findings: &mut Findings) -> Result<()> {
        self.find_switched_branches(earlier, findings);
        for reason in earlier.reasons.iter().filter(|reason| is_found_by_capture(reason.code)) {
            let still_applies = match &reason.path {
                Some(path) if reason.code == ReasonCode::DiscardsWork => {
                    self.store.entry(turn.result, path)? == self.store.entry(earlier.result, path)?
                }
                _ => true,
            };
            if still_applies {
                findings.reasons.push(reason.clone());
            }
        }
        let failures = earlier.warnings.iter().filter(|warning| warning.code == WarningCode::GitFailed);
        findings.warnings.extend(failures.cloned());
        Ok(())
    }
}
