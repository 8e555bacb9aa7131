//! A thread's scratch as changes to the person's files.

use neuron_model::{RelPath, Result, Warning, WarningCode};
use neuron_workspace::{Included, Workspace};

use crate::projects::locked::Locked;

/// The thread's scratch under `scopes`, without directories that lead to none of it.
pub fn scratch_to_include(locked: &Locked<'_>, workspace: &dyn Workspace, scopes: &[RelPath]) -> Result<Vec<Included>> {
    let mut found = workspace.included(scopes, locked.cancellation())?;
    let used: Vec<_> = scopes.iter().filter(|scope| found.iter().any(|item| item.path.is_within(scope))).collect();
    found.retain(|item| used.iter().any(|scope| item.path.is_within(scope) || scope.is_within(&item.path)));
    Ok(found)
}

/// The warning for ignored paths that a policy would publish, had the person not changed them too.
pub fn stays_scratch(paths: Vec<RelPath>) -> Option<Warning> {
    let message =
        "These ignored paths have changed in the project too, or cannot be written there. Yours are left as they are:";
    (!paths.is_empty()).then(|| Warning::new(WarningCode::StaysScratch, message, paths))
}
