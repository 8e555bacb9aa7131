//! Recovers the operations that a crash or an I/O error interrupted.

use neuron_apply::{CleanUp, open_intents, settle};
use neuron_model::Result;

use super::apply::writer;
use crate::commits::writing::{complete_git_steps, release_abandoned_lock};
use crate::projects::locked::Locked;

#[derive(Clone, Copy, PartialEq)]
pub enum Recovery {
    Complete,
    /// Something is left for the next holder of the project's lock to try again.
    Incomplete,
}

pub fn recover_operations(locked: &Locked<'_>) -> Result<Recovery> {
    let (journal, mut recovery) = (locked.journal, Recovery::Complete);
    for intent in open_intents(locked.store(), locked.project.id)? {
        let mut operation = journal.require(&intent.operation)?;
        let record = |operation: &_, batch: &mut _| journal.add_to(batch, |edit| edit.record_outcome(operation));
        if settle(writer(locked), &intent, &mut operation, &record)? != CleanUp::Done {
            recovery = Recovery::Incomplete;
        }
    }
    release_abandoned_lock(locked);
    complete_git_steps(locked)?;
    Ok(recovery)
}
