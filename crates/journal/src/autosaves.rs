//! Automatic saves of one file that follow each other are separate operations, and one entry in the history.

use std::collections::HashSet;

use neuron_model::{Action, OpId, Operation, OperationState, Result, ThreadName, Verb};

use crate::journal::Journal;

impl<'a> Journal<'a> {
    /// The operation that a save with `action` amends, if it follows on from the save `previous` with nothing in between.
    pub fn amended_by(&self, name: &ThreadName, previous: OpId, action: &Action) -> Result<Option<OpId>> {
        let thread = self.thread(name)?;
        if thread.cursor == 0 || thread.cursor != thread.depth || self.undo_entry(name, thread.cursor - 1)? != previous
        {
            return Ok(None);
        }
        let previous: Operation = self.require(&previous)?;
        let mut files = previous.receipts.iter().filter(|receipt| !receipt.action.targets_dir());
        let follows_on = match (files.next(), files.next()) {
            (Some(only), None) => {
                only.saved && only.action.path == action.path && only.action.target == action.expected
            }
            _ => false,
        };
        Ok((previous.verb == Verb::Save && !previous.expired && follows_on).then(|| previous.first_of_entry()))
    }

    /// The operation's actions, counted from before the saves that it amends.
    pub fn net_actions(&self, operation: &Operation) -> Result<Vec<Action>> {
        let (Some(first), [latest]) = (operation.history.amends, &operation.receipts[..]) else {
            return Ok(operation.actions());
        };
        let mut actions = self.require::<Operation>(&first)?.actions();
        for action in actions.iter_mut().filter(|action| action.path == latest.action.path) {
            action.target.clone_from(&latest.action.target);
        }
        actions.retain(|action| action.expected != action.target);
        Ok(actions)
    }

    /// The operations, newest first, without the saves that a later one amends.
    pub fn history_entries(&self) -> impl Iterator<Item = Result<Operation>> + use<'a> {
        without_amended_saves(self.all())
    }
}

/// `operations`, which come newest first, without the saves that a later one amends.
pub fn without_amended_saves(
    operations: impl Iterator<Item = Result<Operation>>,
) -> impl Iterator<Item = Result<Operation>> {
    let mut amended = HashSet::new();
    operations.filter(move |found| match found {
        Ok(operation) if operation.state == OperationState::Committed && operation.verb == Verb::Save => {
            amended.insert(operation.first_of_entry())
        }
        _ => true,
    })
}
