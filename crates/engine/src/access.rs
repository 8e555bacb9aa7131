//! How a request or a background thread gets at a project.
//!
//! Whatever a crash, a lost client or an I/O error left unfinished is recovered first. Afterwards, whoever waits for the
//! project is woken.

use std::sync::Arc;
use std::time::Duration;

use neuron_journal::Journal;
use neuron_model::api::{Advice, ApiError, ErrorCode, Place};

use crate::base::Answer;
use crate::base::context::Context;
use crate::base::locks::{ProjectLock, overlap};
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::{Files, Project};
use crate::turns::recovery::recover;

/// How long a command that an editor has started waits for that editor's save. A hook that runs the command in the
/// background lets the save end well within this time.
const TIME_FOR_OWN_EDITOR: Duration = Duration::from_secs(2);
/// How often a request that waits looks whether it has been cancelled.
const CANCELLATION_CHECK: Duration = Duration::from_millis(500);

/// As [`with_lock`], for a client's request. A request from an editor's save hook is refused, if the holder of the lock is
/// waiting for that very save: each would wait for the other.
pub fn with_lock_for<T>(
    core: &Core,
    project: &Project,
    context: &Context,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    // A turn or a check that runs in the editor's terminal must always be able to end.
    let is_ending_work =
        || project.activity.has_work_of(context.client) || !project.activity.checks_of(context.client).is_empty();
    if let Some(editor) = core.locks.awaited_editor(project.path())
        && core.host().is_started_by(context.client, editor)
        && !is_ending_work()
        && core.locks.keeps_waiting(project.path(), TIME_FOR_OWN_EDITOR)
    {
        let message = "the editor that started this command is saving files for an operation";
        return Err(ApiError::new(ErrorCode::ThreadBusy, message).advise(Advice::RunInBackground));
    }
    with_lock(core, project, work)
}

/// Runs `work` under the project's lock.
pub fn with_lock<T>(core: &Core, project: &Project, work: impl FnOnce(&mut Locked<'_>) -> Answer<T>) -> Answer<T> {
    let outcome = with_lock_for_scheduler(core, project, work);
    project.notifier.notify();
    outcome
}

/// As [`with_lock`], without waking the project's scheduler, which would otherwise wake itself for ever.
pub fn with_lock_for_scheduler<T>(
    core: &Core,
    project: &Project,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    for other in core.projects.all() {
        // An unfinished operation of a project above or below this one may have written this one's files.
        if other.id != project.id
            && overlap(other.path(), project.path())
            && other.may_be_inconsistent()
            && other.is_still_there()
        {
            let recovered = recover_then(core, &other, core.locks.lock(other.path()), |_| Ok(()));
            other.notifier.notify();
            recovered?;
        }
    }
    project.ask_git_ahead();
    recover_then(core, project, core.locks.lock(project.path()), work)
}

/// Runs `work` under the lock of the project that `place` is in, without registering it. The long reads and the git
/// runs of `work` end when the call is cancelled.
pub fn with_lock_at<T>(
    core: &Core,
    place: &Place,
    context: &Context,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    with_lock_for(core, &*core.find_project(place)?, context, |locked| {
        locked.cancelled_by(context.cancellation(), work)
    })
}

/// Runs `work` under the project's lock, without recovery. The project's directory need not be there.
pub fn with_records<T>(core: &Core, project: &Project, work: impl FnOnce(&mut Files) -> Answer<T>) -> Answer<T> {
    let lock = core.locks.lock(project.path());
    core.refuse_if_out_of_service(project)?;
    work(&mut project.files(&lock))
}

/// Runs `read` when no other request is between two steps. If the holder of the project's lock is waiting for an editor,
/// `read` runs at once, because the editor may be waiting for this very request.
pub fn between_requests<T>(core: &Core, project: &Project, read: impl FnOnce(Journal<'_>) -> Answer<T>) -> Answer<T> {
    let Some(lock) = core.locks.lock_unless_holder_waits(project.path()) else { return read(core.journal(project)) };
    let outcome = recover_then(core, project, lock, |locked| read(locked.journal));
    project.notifier.notify();
    outcome
}

/// The project that `place` is in, and its records. This waits for the lock only if something is unfinished.
pub fn read<'a>(core: &'a Core, place: &Place) -> Answer<(Arc<Project>, Journal<'a>)> {
    let project = core.find_project(place)?;
    if project.is_registered() && project.may_be_inconsistent() {
        between_requests(core, &project, |_| Ok(()))?;
    }
    let journal = core.journal(&project);
    Ok((project, journal))
}

/// Waits until `look` finds something. `None` if the request is cancelled first.
pub fn wait_for<T>(core: &Core, context: &Context, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    while context.cancellation().check().is_ok() && !core.is_stopping() {
        if let Some(found) = core.notifier.wait_for(CANCELLATION_CHECK, &mut look) {
            return Some(found);
        }
    }
    None
}

fn recover_then<T>(
    core: &Core,
    project: &Project,
    lock: ProjectLock<'_>,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    core.refuse_if_out_of_service(project)?;
    let root = core.open_root(project)?;
    let mut locked = Locked::new(core, project, &lock, &root);
    let outcome = recover(&mut locked).map_err(ApiError::from).and_then(|()| work(&mut locked));
    core.host().history_grew();
    core.notifier.notify();
    outcome
}
