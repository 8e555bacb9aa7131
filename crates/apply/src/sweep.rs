//! The one way a temporary is removed: lease, hash, rescue if unknown, unlink, check the lease again.
//!
//! An `open` that found a file by its old name can complete after the file became a temporary, and leases do not see
//! it until then. Hence the pause before the sweep, and the second look after the unlink.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use neuron_model::{Found, Leaf, OperationState, RelPath, Result};
use neuron_store_db::Trust;
use neuron_worktree::{Stamp, Taking};
use rayon::prelude::*;

use crate::Site;
use crate::copy::{marker_of, withdrawn_copy_of};
use crate::intent::{Intent, Job, UNLOCKED};
use crate::leaf::Grip;
use crate::lease::{self, Lease};
use crate::site::PARALLEL;

const PAUSE: Duration = Duration::from_millis(5);
/// Where leases do not show every writer, time is the only protection.
const LONG_PAUSE: Duration = Duration::from_millis(500);
/// How many long pauses a writer gets before its temporary is left for a later command.
const LONG_PAUSES: usize = 4;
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
                if intent.writing {
                    gone &= self.sweep_with_copies(job, temporary, state, since, rescue)?;
                } else if self.stamp(temporary)?.is_some() {
                    // Never at a path of the person's, so it is ours, however far it was written.
                    self.fault(self.unlink(temporary), "remove", temporary)?;
                }
            }
            Ok(gone)
        });
        // One failure must not leave the other temporaries behind.
        let swept: Vec<Result<bool>> = swept.collect();
        swept.into_iter().try_fold(true, |all, gone| Ok(all & gone?))
    }

    /// Returns whether `temporary` is gone, with the marker and the withdrawn copy that copying it may have left.
    fn sweep_with_copies(
        &self,
        job: &Job,
        temporary: &RelPath,
        state: OperationState,
        since: Instant,
        rescue: Rescue<'_>,
    ) -> Result<bool> {
        let (gone, marker) = (self.sweep_one(job, temporary, state, since, rescue)?, marker_of(temporary));
        if self.stamp(&marker)?.is_none() {
            return Ok(gone);
        }
        // The marker leads a later sweep to the withdrawn copy, so it goes last.
        if !self.sweep_with_copies(job, &withdrawn_copy_of(temporary), state, since, rescue)? {
            return Ok(false);
        }
        self.fault(self.unlink(&marker), "remove", &marker).map(|()| gone)
    }

    /// Returns whether `temporary` is gone.
    fn sweep_one(
        &self,
        job: &Job,
        temporary: &RelPath,
        state: OperationState,
        since: Instant,
        rescue: Rescue<'_>,
    ) -> Result<bool> {
        let Some(grip) = self.grip(temporary)? else { return Ok(true) };
        let is_quiet = !grip.cannot_tell() || self.wait_until_quiet(temporary, grip.stamp, since)?;
        let stranded = temporary == &job.aside && state != OperationState::Committed && self.is_foreign(job)?;
        if !is_quiet {
            self.keep(job, temporary, &grip, stranded, rescue)?;
            return Ok(false);
        }
        self.clear(job, temporary, grip, stranded, rescue)
    }

    /// For a temporary whose writers cannot be seen: waits until it has gone unwritten for a long pause. Returns false
    /// if it is still being written after several.
    fn wait_until_quiet(&self, temporary: &RelPath, mut earlier: Stamp, since: Instant) -> Result<bool> {
        let mut pause = LONG_PAUSE.saturating_sub(since.elapsed());
        for _ in 0..LONG_PAUSES {
            self.wait(pause)?;
            match self.stamp(temporary)? {
                Some(now) if (now.size, now.mtime) != (earlier.size, earlier.mtime) => earlier = now,
                _ => return Ok(true),
            }
            pause = LONG_PAUSE;
        }
        Ok(false)
    }

    /// Rescues the temporary's content, unless that is a side of its action. Returns whether it is safe in the store.
    fn keep(&self, job: &Job, temporary: &RelPath, grip: &Grip, stranded: bool, rescue: Rescue<'_>) -> Result<bool> {
        let known = |leaf: &Leaf| [&job.action.expected, &job.action.target].contains(&&Some(leaf.clone()));
        if !stranded && self.read(grip, temporary, Taking::HashOnly)?.leaf().is_some_and(|leaf| known(&leaf)) {
            return Ok(true);
        }
        match self.read(grip, temporary, Taking::Into(self.store, Trust::Nothing))? {
            // A copy that was cut off before its first byte has nothing to rescue.
            Found::Leaf(Leaf::File { size: 0, .. }) if ![&job.staged, &job.aside].contains(&temporary) => Ok(true),
            Found::Leaf(leaf) if !leaf.is_dir() => rescue(&job.action.path, leaf).map(|()| true),
            found => Ok(found == Found::Absent),
        }
    }

    /// Whether somebody made a new file at the job's path while the old one was away. An append does that, and then
    /// the old file's content is wanted as much as any save.
    fn is_foreign(&self, job: &Job) -> Result<bool> {
        let (action, now) = (&job.action, self.look_unless_too_long(job)?);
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
        let keep = |grip: &Grip| self.keep(job, temporary, grip, stranded, rescue);
        let mut unlinked = false;
        for _ in 0..ROUNDS {
            if grip.lease != Lease::Refused {
                let before = self.stamp(temporary)?;
                if !keep(&grip)? {
                    return Ok(false);
                }
                let undisturbed = grip.is_unbroken() && (!grip.cannot_tell() || self.stamp(temporary)? == before);
                if undisturbed && !grip.is_local {
                    // FUSE and NFS would keep a file that is still open under another name.
                    drop(grip);
                    return self.fault(self.unlink(temporary), "remove", temporary).map(|()| true);
                }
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
