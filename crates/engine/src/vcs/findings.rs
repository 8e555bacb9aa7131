//! The review reasons and warnings that come from version control.

use std::fmt::Display;

use neuron_model::{Bytes, Reason, ReasonCode, RelPath, Remedy, Turn, Warning, WarningCode};

/// Review reasons, and the warnings that explain them.
#[derive(Default)]
pub struct Findings {
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
}

impl Findings {
    /// `question` completes the sentence "Git could not tell …".
    pub fn git_failed(&mut self, repository: &RelPath, question: &str, cause: impl Display) {
        self.reasons.push(about_repository(ReasonCode::GitFailed, repository));
        self.warnings.push(git_failure(repository, question, cause));
    }
}

pub fn git_failure(repository: &RelPath, question: &str, cause: impl Display) -> Warning {
    let message = format!("Git could not tell {question}{}: {cause}.", in_repository(repository));
    Warning::new(WarningCode::GitFailed, message, Vec::new()).with_remedy(Remedy::CheckGit)
}

/// Names a repository in a sentence, unless it is the project's own.
pub fn in_repository(repository: &RelPath) -> String {
    if repository.is_root() { String::new() } else { format!(" in {repository}") }
}

/// The project's name for `path`, which is relative to the repository in `dir`.
pub fn in_project(dir: &RelPath, path: &[u8]) -> Option<RelPath> {
    RelPath::new(dir.as_path().join(Bytes::from(path).as_path()).as_path()).ok()
}

/// A reason that concerns a whole repository. For the project's own repository it has no path.
pub fn about_repository(code: ReasonCode, repository: &RelPath) -> Reason {
    Reason { code, path: Some(repository.clone()).filter(|dir| !dir.is_root()) }
}

/// Whether only a capture can find this reason, so that it has to outlast each new merge.
pub fn is_found_by_capture(code: ReasonCode) -> bool {
    is_inherited(code) || matches!(code, ReasonCode::RewritesHistory | ReasonCode::GitUnfinished | ReasonCode::Hidden)
}

/// Whether a turn that continues another cannot find this reason of the other's again.
pub fn is_inherited(code: ReasonCode) -> bool {
    matches!(code, ReasonCode::HeadChanged | ReasonCode::DiscardsWork | ReasonCode::GitFailed)
}

/// Replaces what an earlier merge of the turn warned of with the `warnings` of this one.
pub fn renew_warnings(turn: &mut Turn, warnings: &[Warning]) {
    use WarningCode::{GitLeftAlone, HeadChanged, InstallNeeded, NoLongerIgnored};
    turn.warnings
        .retain(|warning| !matches!(warning.code, GitLeftAlone | HeadChanged | NoLongerIgnored | InstallNeeded));
    turn.warnings.extend_from_slice(warnings);
    turn.warnings.sort();
    turn.warnings.dedup();
}
