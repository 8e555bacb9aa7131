//! The one way a temporary is removed: lease, hash, rescue if unknown, unlink, check the lease again.
//!
//! An `open` that found a file by its old name can complete after the file became a temporary, and leases do not see
//! it until then. Hence the pause before the sweep, and the second look after the unlink.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use neuron_model::{Found, Leaf, OperationState, RelPath, Result};
use neuron_store_db::Trust;
use neuron_worktree::Taking;
use rayon::prelude::*;

use crate::Site;
use crate::intent::{Intent, Job, UNLOCKED};
use crate::leaf::Grip;
use crate::lease::{self, Lease};
use crate::site::PARALLEL;

const PAUSE: Duration = Duration::from_millis(5);
/// Where there are no leases, time is the only protection.
const LONG_PAUSE: Duration = Duration::from_millis(500);
/// How often a writer gets the usual patience before its temporary is left for a later command.
const ROUNDS: usize = 16;

/// Makes a rescue durable before the temporary goes.
pub type Rescue<'a> = &'a (dyn Fn(&RelPath, Leaf) -> Result<()> + Sync);

impl Site<'_> {
    /// Returns whether every temporary is gone. `since` is when the last path was moved.
    pub(crate) fn sweep(
        &self,
        intent: &Intent,
        jobs: &[Job],
        state: OperationState,
        since: Instant,
        rescue: Rescue<'_>,
    ) -> Result<bool> {
        if intent.writing {
            self.wait(PAUSE.saturating_sub(since.elapsed()))?;
        }
        let swept = jobs.par_iter().with_min_len(PARALLEL).map(|job| {
            let mut gone = true;
            for temporary in [&job.staged, &job.aside] {
                if !intent.writing {
                    // Never at a path of the person's, so it is ours, however far it was written.
                    if self.stamp(temporary)?.is_some() {
                        self.fault(self.unlink(temporary), "remove", temporary)?;
                    }
                } else if let Some(grip) = self.grip(temporary)? {
                    if grip.cannot_tell() {
                        self.wait(LONG_PAUSE.saturating_sub(since.elapsed()))?;
                    }
                    let stranded =
                        temporary == &job.aside && state != OperationState::Committed && self.is_foreign(job)?;
                    gone &= self.clear(job, temporary, grip, stranded, rescue)?;
                }
            }
            Ok(gone)
        });
        // One failure must not leave the other temporaries behind.
        let swept: Vec<Result<bool>> = swept.collect();
        swept.into_iter().try_fold(true, |all, gone| Ok(all & gone?))
    }

    /// Whether somebody made a new file at the job's path while the old one was away. An append does that, and then
    /// the old file's content is wanted as much as any save.
    fn is_foreign(&self, Job { action, .. }: &Job) -> Result<bool> {
        let now = self.look(&action.path, Taking::HashOnly)?;
        Ok(now != Found::Absent
            && !now.is_dir()
            && !now.is(action.expected.as_ref())
            && !now.is(action.target.as_ref()))
    }

    fn clear(
        &self,
        job: &Job,
        temporary: &RelPath,
        mut grip: Grip,
        stranded: bool,
        rescue: Rescue<'_>,
    ) -> Result<bool> {
        // Returns whether the content is safe in the store.
        let keep = |grip: &Grip| {
            let known = |leaf: &Leaf| [&job.action.expected, &job.action.target].contains(&&Some(leaf.clone()));
            if !stranded && self.read(grip, temporary, Taking::HashOnly)?.leaf().is_some_and(|leaf| known(&leaf)) {
                return Ok(true);
            }
            match self.read(grip, temporary, Taking::Into(self.store, Trust::Nothing))? {
                Found::Leaf(leaf) if !leaf.is_dir() => rescue(&job.action.path, leaf).map(|()| true),
                found => Ok(found == Found::Absent),
            }
        };
        let mut unlinked = false;
        for _ in 0..ROUNDS {
            if grip.lease != Lease::Refused {
                let before = self.stamp(temporary)?;
                if !keep(&grip)? {
                    return Ok(false);
                }
                let undisturbed = grip.is_unbroken() && (!grip.cannot_tell() || self.stamp(temporary)? == before);
                if undisturbed && !unlinked {
                    self.fault(self.unlink(temporary), "remove", temporary)?;
                    unlinked = true;
                }
                if undisturbed && grip.is_unbroken() {
                    return Ok(true);
                }
                // A writer is on its way in. Let it finish, and read the file again.
                grip.file.iter().for_each(lease::release);
                self.wait(PAUSE)?;
            }
            self.lease(&mut grip, temporary)?;
        }
        keep(&grip).map(|_| unlinked)
    }

    /// Gives read-only directories their permission bits, now that nothing more is written in them.
    pub(crate) fn lock_dirs(&self, intent: &Intent, jobs: &[Job], state: OperationState) -> Result<()> {
        let mut modes: BTreeMap<&RelPath, u32> = intent.locked.iter().map(|(dir, mode)| (dir, *mode)).collect();
        for job @ Job { action, .. } in jobs {
            let side =
                if state == OperationState::Committed || job.makes_dir() { &action.target } else { &action.expected };
            if let Some(Leaf::Dir { mode }) = side {
                modes.insert(&action.path, *mode);
            }
        }
        for (dir, mode) in modes.into_iter().rev().filter(|(_, mode)| mode & UNLOCKED != UNLOCKED) {
            // Any other bits are the person's doing.
            if self.dir_mode(dir) == Some(mode | UNLOCKED) {
                self.fault(self.chmod_dir(dir, mode), "change", dir)?;
            }
        }
        Ok(())
    }
}
