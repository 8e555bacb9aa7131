//! How a request or a background thread gets at a project.
//!
//! Each says what it `needs`: the resources that it changes, or whose state it decides by. It waits for those, and whatever
//! a crash, a lost client or an I/O error left unfinished is recovered first. Afterwards, whoever waits for the project is
//! woken.

use std::sync::Arc;

use neuron_journal::Journal;
use neuron_model::api::Place;
use neuron_model::{ThreadName, TurnId};

use crate::base::Answer;
use crate::base::context::Context;
use crate::base::locks::overlap;
use crate::base::reservations::Resource;
use crate::plans::resources::thread_of_turn;
use crate::projects::core::Core;
use crate::projects::locked::{Locked, Requester};
use crate::projects::project::{Files, Project};
use crate::projects::waiting::{CANCELLATION_CHECK, recent_git_step};
use crate::turns::recovery::recover;

/// Runs `work` under the project's lock.
pub fn with_lock<T>(
    core: &Core,
    project: &Project,
    needs: &[Resource],
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    let outcome = lock_and_run(core, project, None, needs, work);
    project.notifier.notify();
    outcome
}

/// As [`with_lock`], for a client's request. The wait for `needs` ends when the call is cancelled, or if the client's own
/// editor is waiting for it.
pub fn with_lock_for<T>(
    core: &Core,
    project: &Project,
    context: &Context,
    needs: &[Resource],
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    let outcome = lock_and_run(core, project, Some(context), needs, work);
    project.notifier.notify();
    outcome
}

/// As [`with_lock`], without waking the project's scheduler, which would otherwise wake itself for ever.
pub fn with_lock_for_scheduler<T>(
    core: &Core,
    project: &Project,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    lock_and_run(core, project, None, &[], work)
}

/// Runs `work` under the lock of the project that `place` is in, without registering it. The long reads and the git
/// runs of `work` end when the call is cancelled.
pub fn with_lock_at<T>(
    core: &Core,
    place: &Place,
    context: &Context,
    needs: &[Resource],
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    with_lock_for(core, &*core.find_project(place)?, context, needs, |locked| {
        locked.cancelled_by(context.cancellation(), work)
    })
}

/// As [`with_lock_at`], for a request that needs one thread.
pub fn with_thread<T>(
    core: &Core,
    place: &Place,
    context: &Context,
    thread: &ThreadName,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    with_lock_at(core, place, context, &[Resource::Thread(thread.clone())], work)
}

/// As [`with_lock_at`], for a request that needs the thread of one turn.
pub fn with_turn<T>(
    core: &Core,
    place: &Place,
    context: &Context,
    turn: TurnId,
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    let project = core.find_project(place)?;
    with_lock_for(core, &project, context, &thread_of_turn(core.journal(&project), turn), |locked| {
        locked.cancelled_by(context.cancellation(), work)
    })
}

/// Runs `work` under the project's lock, without recovery. The project's directory need not be there.
pub fn with_records<T>(core: &Core, project: &Project, work: impl FnOnce(&mut Files) -> Answer<T>) -> Answer<T> {
    let lock = core.locks.lock(project.path());
    core.refuse_if_out_of_service(project)?;
    work(&mut project.files(&lock))
}

/// Runs `read` when no other request is between two edits of the journal.
pub fn between_requests<T>(core: &Core, project: &Project, read: impl FnOnce(Journal<'_>) -> Answer<T>) -> Answer<T> {
    let outcome = recover_then(core, project, None, &[], |locked| read(locked.journal));
    project.notifier.notify();
    outcome
}

/// The project that `place` is in, and its records. This waits for the lock only if something is unfinished.
pub fn read<'a>(core: &'a Core, place: &Place) -> Answer<(Arc<Project>, Journal<'a>)> {
    let project = core.find_project(place)?;
    if project.is_registered() && (project.may_be_inconsistent() || recent_git_step(core, &project).is_some()) {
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

fn lock_and_run<T>(
    core: &Core,
    project: &Project,
    context: Option<&Context>,
    needs: &[Resource],
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    for other in core.projects.all() {
        // An unfinished operation of a project above or below this one may have written this one's files.
        if other.id != project.id
            && overlap(other.path(), project.path())
            && other.may_be_inconsistent()
            && other.is_still_there()
        {
            between_requests(core, &other, |_| Ok(()))?;
        }
    }
    recover_then(core, project, context, needs, work)
}

fn recover_then<T>(
    core: &Core,
    project: &Project,
    context: Option<&Context>,
    needs: &[Resource],
    work: impl FnOnce(&mut Locked<'_>) -> Answer<T>,
) -> Answer<T> {
    neuron_git::find_installed_configuration();
    let lock = core.locks.lock(project.path());
    core.refuse_if_out_of_service(project)?;
    let root = core.open_root(project)?;
    let mut locked = Locked::new(core, project, &lock, &root);
    locked.requester = context.map(|&Context { client, .. }| {
        let is_ending_work = project.activity.has_work_of(client) || !project.activity.checks_of(client).is_empty();
        Requester { client, is_ending_work }
    });
    let outcome = wait_and_recover(&mut locked, context, needs).and_then(|()| work(&mut locked));
    core.host().history_grew();
    core.notifier.notify();
    outcome
}

fn wait_and_recover(locked: &mut Locked<'_>, context: Option<&Context>, needs: &[Resource]) -> Answer<()> {
    let cancellation = context.map_or(locked.cancellation(), Context::cancellation).clone();
    loop {
        locked.cancelled_by(&cancellation, |locked| locked.wait_for(needs))?;
        // Recovery may release the lock too.
        recover(locked)?;
        if !locked.must_wait_for(needs) {
            return Ok(());
        }
    }
}
