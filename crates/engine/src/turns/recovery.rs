//! Recovers what a crash, a lost client or an I/O error left unfinished, before any request is served.

use neuron_apply::open_intents;
use neuron_journal::Interlude;
use neuron_model::Result;
use neuron_model::lifecycle::Event;

use super::interludes::{Keep, end_interlude};
use super::lifecycle::{Rest, advance};
use crate::plans::apply::site;
use crate::projects::locked::Locked;
use crate::workspaces::Writers;

#[derive(Clone, Copy, PartialEq)]
pub enum Recovery {
    Complete,
    /// Something is left for the next holder of the project's lock to try again.
    Incomplete,
}

pub fn recover(locked: &mut Locked<'_>) -> Result<()> {
    let project = locked.project;
    if !project.may_be_inconsistent() {
        return Ok(());
    }
    project.recovering(|| {
        let outcome = recover_operations(locked).and_then(|operations| Ok([operations, recover_turns(locked)?]));
        if !matches!(outcome, Ok([Recovery::Complete, Recovery::Complete])) {
            project.request_recovery();
        }
        outcome.map(drop)
    })
}

fn recover_operations(locked: &Locked<'_>) -> Result<Recovery> {
    let (journal, mut recovery) = (locked.journal, Recovery::Complete);
    for intent in open_intents(locked.store(), locked.project.id)? {
        let mut operation = journal.require(&intent.operation)?;
        let record = |operation: &_, batch: &mut _| journal.add_to(batch, |edit| edit.record_outcome(operation));
        let is_closed = neuron_apply::recover(site(locked), &intent, &mut operation, &record)?;
        if !is_closed {
            recovery = Recovery::Incomplete;
        }
    }
    Ok(recovery)
}

/// Makes a draft of each turn that nobody is running any more, and of each interlude whose session is gone. A turn
/// that cannot be captured, for lack of space perhaps, stays as it is and holds up only its own thread.
pub fn recover_turns(locked: &mut Locked<'_>) -> Result<Recovery> {
    let (journal, activity) = (locked.journal, &locked.project.activity);
    for Interlude { turn, .. } in journal.all::<Interlude>().collect::<Result<Vec<_>>>()? {
        if activity.session_in(&turn.thread).is_none() {
            // An interlude with changes becomes a running turn, which the loop below finds.
            end_interlude(locked, &turn.thread, Keep::IfChanged)?;
            locked.workspaces.work_ended(&turn.thread, Writers::Unknown);
        }
    }
    let mut recovery = Recovery::Complete;
    for mut turn in journal.pending()? {
        if turn.phase.is_running() && activity.runner_of(turn.id).is_none() {
            if let Ok(Rest::Failed(error)) | Err(error) = advance(locked, &mut turn, Event::Interrupted) {
                tracing::warn!("{} stays unfinished: {error}", turn.id);
                recovery = Recovery::Incomplete;
            }
            locked.workspaces.work_ended(&turn.thread, Writers::Unknown);
        }
    }
    Ok(recovery)
}
