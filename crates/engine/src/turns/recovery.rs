//! Recovers what a crash, a lost client or an I/O error left unfinished, before any request is served.

use std::time::Duration;

use neuron_journal::Interlude;
use neuron_model::lifecycle::Event;
use neuron_model::{Result, ThreadName, Turn};

use super::interludes::{Keep, end_interlude};
use super::lifecycle::{Rest, advance};
use crate::base::reservations::Resource;
use crate::plans::recovery::{Recovery, recover_operations};
use crate::projects::locked::Locked;
use crate::workspaces::Writers;

/// How long after its git began a capture without a client is given to end, before other requests are served beside it.
const TIME_FOR_UNATTENDED_CAPTURE: Duration = Duration::from_secs(1);

/// The command that follows a killed one expects to find its draft, and not a turn that is still running.
fn let_unattended_captures_end(locked: &mut Locked<'_>) {
    let project = locked.project;
    let time_left = || TIME_FOR_UNATTENDED_CAPTURE.checked_sub(project.activity.unattended_wait_for_git()?.elapsed());
    while let Some(left) = time_left() {
        locked.released(|| project.notifier.wait_for(left, || time_left().is_none().then_some(())));
    }
}

pub fn recover(locked: &mut Locked<'_>) -> Result<()> {
    let project = locked.project;
    let_unattended_captures_end(locked);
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

/// Makes a draft of each turn that nobody is running any more, and of each interlude whose session is gone. A turn
/// that cannot be captured, for lack of space perhaps, stays as it is and holds up only its own thread.
pub fn recover_turns(locked: &mut Locked<'_>) -> Result<Recovery> {
    let (journal, activity, mut recovery) = (locked.journal, &locked.project.activity, Recovery::Complete);
    for Interlude { turn, .. } in journal.all::<Interlude>().collect::<Result<Vec<_>>>()? {
        if activity.session_in(&turn.thread).is_none() && !is_being_changed(locked, &turn.thread) {
            // An interlude with changes becomes a running turn, which the loop below finds.
            end_interlude(locked, &turn.thread, Keep::IfChanged)?;
            locked.files.workspaces.work_ended(&turn.thread, Writers::Unknown);
        }
    }
    for listed in journal.blockers()? {
        // Each capture may release the lock, and somebody else may then recover the turns that follow.
        let Some(mut turn) = journal.get::<Turn>(&listed.id)? else { continue };
        if turn.phase.is_running() && activity.runner_of(turn.id).is_none() && !is_being_changed(locked, &turn.thread) {
            if let Ok(Rest::Failed(error)) | Err(error) = advance(locked, &mut turn, Event::Interrupted) {
                tracing::warn!("{} stays unfinished: {error}", turn.id);
                recovery = Recovery::Incomplete;
            }
            locked.files.workspaces.work_ended(&turn.thread, Writers::Unknown);
        }
    }
    // Work may have been given up in a thread that was passed over.
    Ok(if locked.core.has_work_without_lock(locked.project) { Recovery::Incomplete } else { recovery })
}

/// Whether a request that has released the project's lock is changing the thread.
fn is_being_changed(locked: &Locked<'_>, thread: &ThreadName) -> bool {
    locked.project.activity.is_ending_turn(thread) || locked.must_wait_for(&[Resource::Thread(thread.clone())])
}
