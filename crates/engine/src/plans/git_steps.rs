//! Runs the last step of an operation, its actions on repositories, with the project's lock released.
//!
//! The batch that commits the operation's files also puts it on the agenda, and it stays there until this step has been
//! recorded. So a crash leaves the step to recovery, which makes the same actions again.

use neuron_gc::HasReferences;
use neuron_journal::Durability;
use neuron_model::{Operation, Result};

use super::resources;
use crate::base::reservations::{Awaited, Resource};
use crate::commits::writing::carry_out_all;
use crate::projects::locked::Locked;

/// Makes the actions of each operation on the agenda, unless another request has the repositories. Returns the newest of
/// those operations.
pub fn complete_git_steps(locked: &mut Locked<'_>) -> Result<Option<Operation>> {
    let (journal, root, mut newest) = (locked.journal, locked.root, None);
    while let Some(&id) = journal.agenda()?.git_steps.first()
        && !locked.must_wait_for(&[Resource::Git])
    {
        let operation: Operation = journal.require(&id)?;
        let reserved = resources::of_operation(journal, &operation)?;
        let reservation = locked.reserve(&reserved, Awaited::GitStep);
        reservation.keep(operation.references());
        let (done, warnings) = locked.released(|| carry_out_all(journal.store(), root, id, &operation.history.git));
        locked.files.git_steps_made += 1;

        // Another request may have finished the operation's clean-up meanwhile.
        let mut operation: Operation = journal.require(&id)?;
        operation.history.git = done;
        journal.write(Durability::Synced, |edit| edit.record_git_step(&mut operation, warnings))?;
        newest = Some(operation);
    }
    Ok(newest)
}
