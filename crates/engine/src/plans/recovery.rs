//! Recovers the operations that a crash or an I/O error interrupted.

use neuron_apply::{CleanUp, open_intents, settle};
use neuron_model::Result;

use super::apply::writer;
use super::git_steps::complete_git_steps;
use crate::commits::writing::release_abandoned_lock;
use crate::projects::locked::Locked;

#[derive(Clone, Copy, PartialEq)]
pub enum Recovery {
    Complete,
    /// Something is left for the next holder of the project's lock to try again.
    Incomplete,
}

/// This releases the project's lock while git runs.
pub fn recover_operations(locked: &mut Locked<'_>) -> Result<Recovery> {
    let (journal, mut recovery) = (locked.journal, Recovery::Complete);
    let under_way = locked.core.reservations.operation_under_way(locked.project.path());
    for intent in open_intents(locked.store(), locked.project.id)? {
        if under_way.is_some_and(|(id, _)| id == intent.operation) {
            continue;
        }
        let mut operation = journal.require(&intent.operation)?;
        let record = |operation: &_, batch: &mut _| journal.add_to(batch, |edit| edit.record_outcome(operation));
        if settle(writer(locked), &intent, &mut operation, &record)? != CleanUp::Done {
            recovery = Recovery::Incomplete;
        }
    }
    release_abandoned_lock(locked.root);
    complete_git_steps(locked)?;
    Ok(if journal.agenda()?.git_steps.is_empty() { recovery } else { Recovery::Incomplete })
}

/// For a caller that has got the lock back. Another request may have left an operation unfinished, and nothing must be
/// merged on top of that.
pub fn recover_operations_if_needed(locked: &mut Locked<'_>) -> Result<()> {
    let project = locked.project;
    if project.may_be_inconsistent() && project.writing(|| recover_operations(locked))? == Recovery::Incomplete {
        project.request_recovery();
    }
    Ok(())
}
