//! How the holder of a project's lock reserves resources, and waits for those that another request has reserved.

use std::time::{Duration, Instant};

use neuron_model::api::{Advice, ApiError, ErrorCode};

use super::core::Core;
use super::locked::{Locked, Requester};
use super::project::Project;
use crate::base::Answer;
use crate::base::reservations::{Awaited, Holder, Reservation, Resource};

/// How long an operation's git step is given to end before other requests are served beside it. They would find the
/// operation's files in the project, and not yet its commits.
const TIME_FOR_GIT_STEP: Duration = Duration::from_secs(1);
/// How long a command that an editor has started waits for that editor's save. A hook that runs the command in the
/// background lets the save end well within this time.
const TIME_FOR_OWN_EDITOR: Duration = Duration::from_secs(2);
/// How often a request that waits looks whether it has been cancelled.
pub const CANCELLATION_CHECK: Duration = Duration::from_millis(500);

/// An operation's git step that has only just begun, and how much longer it is given to end.
pub fn recent_git_step(core: &Core, project: &Project) -> Option<(Holder, Duration)> {
    let holder = core.reservations.holder_of(project.path(), &[Resource::Git])?;
    let left = TIME_FOR_GIT_STEP.checked_sub(holder.since.elapsed())?;
    (holder.awaited == Awaited::GitStep).then_some((holder, left))
}

impl<'a> Locked<'a> {
    /// The caller has found that nobody else has any of `resources`, and is about to release the project's lock.
    pub fn reserve(&self, resources: &[Resource], awaited: Awaited) -> Reservation<'a> {
        self.core.reservations.reserve(self.core.next_number(), self.project.path(), resources, awaited)
    }

    /// Whether another request has reserved one of `needs`.
    pub fn must_wait_for(&self, needs: &[Resource]) -> bool {
        self.core.reservations.holder_of(self.project.path(), needs).is_some()
    }

    /// Releases the project's lock until nobody else has any of `needs`, and a git step that has just begun has ended.
    /// The caller holds no reservation.
    pub fn wait_for(&mut self, needs: &[Resource]) -> Answer<()> {
        let (core, project, start) = (self.core, self.project, Instant::now());
        loop {
            let (holder, timeout) = match core.reservations.holder_of(project.path(), needs) {
                Some(holder) => {
                    self.cancellation().check()?;
                    self.refuse_if_editor_waits(holder, start)?;
                    (holder, CANCELLATION_CHECK)
                }
                None if let Some(step) = recent_git_step(core, project) => step,
                None => return Ok(()),
            };
            tracing::debug!(project = %project.path().display(), "waits for a reservation");
            self.released(|| core.reservations.wait_for(holder, timeout));
            core.refuse_if_out_of_service(project)?;
        }
    }

    /// Refuses a request from an editor's save hook, if `holder` waits for that very save: each would wait for the other.
    fn refuse_if_editor_waits(&self, holder: Holder, start: Instant) -> Answer<()> {
        if let (Awaited::Editor(editor), Some(Requester { client, is_ending_work })) = (holder.awaited, self.requester)
            // Work that was running in the editor's terminal before is no hook's, and must be able to end.
            && (!is_ending_work || holder.is_older_than(client))
            && start.max(holder.since).elapsed() >= TIME_FOR_OWN_EDITOR
            && self.core.host().is_started_by(client, editor)
        {
            let message = "the editor that started this command is saving files for an operation";
            return Err(ApiError::new(ErrorCode::ThreadBusy, message).advise(Advice::RunInBackground));
        }
        Ok(())
    }
}
