//! One operation from intent to clean-up, and what is journalled when.

use neuron_model::{Fault, Operation, OperationState, Reason, ReasonCode, RelPath, Result, Route};

use crate::files::leaf::WriteError;
use crate::files::writer::Writer;
use crate::intent::{Intent, UNLOCKED, dirs_written};
use crate::operation::journal::{HistoryWriter, Journal};
use crate::operation::rollback::{NotRolledBack, record_rollback};
use crate::operation::sweep::CleanUp;
use crate::operation::verify::stale_paths;

#[derive(Debug)]
pub enum ApplyError {
    /// These paths are not as expected. Nothing was written or journalled.
    Stale(Vec<RelPath>),
    /// Nothing was written.
    Fault(Fault),
    /// The project may have been written, and the journal could not record how it ended. [`crate::settle`] will.
    Unsettled(Fault),
}

/// Carries out `operation`, whose receipts say what to write, and leaves its outcome in it. If the clean-up is left
/// pending, [`crate::settle`] finishes it later.
pub fn execute(
    writer: Writer<'_>,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
) -> Result<CleanUp, ApplyError> {
    execute_with_editor(writer, operation, write_history, &|_| EditorOutcome::Landed)
}

/// How the writing of an operation ended, if no error stopped it.
enum Written {
    /// Every action was made, but for the removal of these directories, which were not empty.
    All { stayed: Vec<RelPath> },
    /// No path was touched, and the editor may have made some of its actions.
    EditorUnconfirmed,
}

/// What became of the actions that go through an editor.
pub enum EditorOutcome {
    /// The editor made all of the actions.
    Landed,
    /// The editor made none of the actions, because of this path.
    Refused(RelPath),
    /// The editor may have made some of the actions.
    Torn,
}

/// As [`execute`]. If some receipts are not for the disk, `hand_over` makes those actions and corrects the receipts.
///
/// `hand_over` is called after all that can fail harmlessly, and before any path is touched. Typing is far likelier to
/// race an operation than a save is, and this way it leaves nothing to put back. Nothing is ever taken out of a buffer
/// again, so a later failure ends in `recovery_required`.
pub fn execute_with_editor(
    writer: Writer<'_>,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
    hand_over: &dyn Fn(&mut Operation) -> EditorOutcome,
) -> Result<CleanUp, ApplyError> {
    let mut intent = Intent::new(operation.id, operation.actions_where(|receipt| receipt.route == Route::Disk));
    let stale = stale_paths(writer, &operation.actions_where(|receipt| receipt.saved)).map_err(ApplyError::Fault)?;
    if !stale.is_empty() {
        return Err(ApplyError::Stale(stale));
    }
    intent.owners = writer.choose_owners(&intent.actions).map_err(ApplyError::Fault)?;
    let jobs = intent.jobs();
    let modes = dirs_written(&jobs).into_iter().filter_map(|dir| writer.dir_mode(&dir).map(|mode| (dir, mode)));
    intent.locked = modes.filter(|(_, mode)| mode & UNLOCKED != UNLOCKED).collect();
    let journal = Journal { writer, write_history };
    journal.write(Some(operation), Some(&intent)).map_err(ApplyError::Fault)?;

    let mut moved = vec![false; jobs.len()];
    let written = writer.prepare(&intent, &jobs).and_then(|trees| {
        let has_editor = intent.actions.len() < operation.receipts.len();
        if has_editor {
            intent.handed = true;
            if let Err(fault) = journal.write(None, Some(&intent)) {
                intent.handed = false;
                return Err(fault.into());
            }
            match hand_over(operation) {
                EditorOutcome::Landed => {}
                EditorOutcome::Refused(path) => {
                    intent.handed = false;
                    return Err(WriteError::Changed(path));
                }
                EditorOutcome::Torn => return Ok(Written::EditorUnconfirmed),
            }
        }
        intent.writing = true;
        journal.write(has_editor.then_some(operation), Some(&intent))?;
        writer.write(&jobs, &trees, &mut moved).map(|stayed| Written::All { stayed })
    });
    match written {
        Ok(Written::EditorUnconfirmed) => {
            operation.state = OperationState::RecoveryRequired;
            operation.reasons.push(Reason::general(ReasonCode::Editor));
        }
        Ok(Written::All { mut stayed }) => {
            stayed.sort();
            operation.receipts.retain(|receipt| stayed.binary_search(&receipt.action.path).is_err());
            operation.state = OperationState::Committed;
        }
        Err(error) => {
            let left = if moved.contains(&true) { writer.roll_back(&jobs, &moved) } else { NotRolledBack::default() };
            record_rollback(operation, &intent, Some(error), left);
        }
    }
    journal.conclude(&intent, &jobs, operation).map_err(ApplyError::Unsettled)
}
