//! The one way a temporary is removed: lease, hash, rescue if unknown, unlink, check the lease again.
//!
//! An `open` that found a file by its old name can complete after the file became a temporary, and leases do not see
//! it until then. Hence the pause before the sweep, and the second look after the unlink.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use neuron_model::{Found, Leaf, OperationState, RelPath, Result};
use neuron_store_db::Trust;
use neuron_worktree::{ReadMode, Stamp, list_dir};
use rayon::prelude::*;

use crate::files::copy::{marker_of, withdrawn_copy_of};
use crate::files::leaf::LeasedFile;
use crate::files::lease::{self, Lease};
use crate::files::writer::{DirRemoval, PARALLEL, Writer};
use crate::intent::{Intent, Job, UNLOCKED, staged_name_of};
use crate::operation::new_trees::{NewTree, new_trees};

const PAUSE: Duration = Duration::from_millis(5);
/// Where leases do not show every writer, time is the only protection.
const LONG_PAUSE: Duration = Duration::from_millis(500);
/// How many long pauses a writer gets before its temporary is left for a later command.
const LONG_PAUSES: usize = 4;
/// How often a writer gets the usual patience before its temporary is left for a later command.
const ROUNDS: usize = 16;
/// A directory is listed if it had the temporaries of more jobs than this.
const MANY: usize = 256;

/// Makes a rescue durable before the temporary goes.
pub type RescueFn<'a> = &'a (dyn Fn(&RelPath, Leaf) -> Result<()> + Sync);

/// Whether temporaries are gone. An operation's intent is closed only once all of its temporaries are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CleanUp {
    Done,
    /// A temporary is still being written or cannot be read, or an error stopped the clean-up. A later command tries again.
    Pending,
}

impl CleanUp {
    fn and(self, other: Self) -> Self {
        if self == Self::Done { other } else { Self::Pending }
    }
}

/// Whether removing a temporary would lose its content.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    /// The content is in the store, or there is none.
    Safe,
    Unsafe,
}

/// Which content of a temporary is rescued.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    /// Only content that is neither side of the action.
    Unknown,
    /// Any content, because this is the old file and somebody has made a new one at its path.
    Any,
}

impl Writer<'_> {
    /// Removes every temporary. `since` is when the last path was moved.
    pub(crate) fn sweep(
        &self,
        intent: &Intent,
        jobs: &[Job],
        state: OperationState,
        since: Instant,
        rescue: RescueFn<'_>,
    ) -> Result<CleanUp> {
        if intent.writing {
            self.wait(PAUSE.saturating_sub(since.elapsed()))?;
        }
        let mut swept = Vec::new();
        for tree in new_trees(jobs) {
            swept.push(self.sweep_tree(intent, jobs, &tree, state, since, rescue));
        }
        let with_temporaries = self.jobs_with_temporaries(jobs).into_par_iter().with_min_len(PARALLEL);
        swept.par_extend(with_temporaries.map(|job| {
            let mut clean_up = CleanUp::Done;
            for temporary in [&job.staged, &job.aside] {
                if intent.writing {
                    clean_up = clean_up.and(self.sweep_with_copies(job, temporary, state, since, rescue)?);
                } else {
                    self.unlink_unused(temporary)?;
                }
            }
            Ok(clean_up)
        }));
        // One failure must not leave the other temporaries behind.
        swept.into_iter().try_fold(CleanUp::Done, |all, one| Ok(all.and(one?)))
    }

    /// Removes a temporary that was never at a path of the person's. It is ours, however far it was written.
    fn unlink_unused(&self, temporary: &RelPath) -> Result<()> {
        if self.stamp(temporary)?.is_some() {
            self.fault(self.unlink(temporary), "remove", temporary)?;
        }
        Ok(())
    }

    /// Removes what is still staged of a new directory. A power cut may have taken back the rename that put it in place,
    /// so once writing has begun, its files are swept with the usual care.
    fn sweep_tree(
        &self,
        intent: &Intent,
        jobs: &[Job],
        tree: &NewTree<'_>,
        state: OperationState,
        since: Instant,
        rescue: RescueFn<'_>,
    ) -> Result<CleanUp> {
        // The tree was begun under its other temporary's name, and a power cut can give it that name back.
        let Job { staged, aside, .. } = tree.top;
        if self.stamp(aside)?.is_some() && self.fault(self.remove_dir(aside), "remove", aside)? == DirRemoval::Stayed {
            self.fault(self.rename_without_replacing(aside, staged), "remove", aside)?;
        }
        if !self.is_still_staged(tree)? {
            return Ok(CleanUp::Done);
        }
        for (index, temporary) in tree.members.iter().filter(|(index, _)| !jobs[*index].makes_dir()) {
            if intent.writing {
                // A file that stays keeps its directories.
                self.sweep_one(&jobs[*index], temporary, state, since, rescue)?;
            } else {
                self.unlink_unused(temporary)?;
            }
        }
        Ok(if self.remove_staged_dirs(tree, jobs)? == DirRemoval::Gone { CleanUp::Done } else { CleanUp::Pending })
    }

    /// The jobs that may have a temporary left. A directory that had those of many jobs is listed, which is much quicker
    /// than looking for each name.
    fn jobs_with_temporaries<'j>(&self, jobs: &'j [Job]) -> Vec<&'j Job> {
        let mut by_dir: BTreeMap<RelPath, Vec<&Job>> = BTreeMap::new();
        for job in jobs {
            by_dir.entry(job.staged.parent()).or_default().push(job);
        }
        for (dir, jobs) in by_dir.iter_mut().filter(|(_, jobs)| jobs.len() > MANY) {
            let Ok(listed) = self.open_dir(dir).and_then(|dir| Ok(list_dir(dir)?)) else { continue };
            let present: HashSet<_> = listed.iter().map(|(name, _)| staged_name_of(name)).collect();
            jobs.retain(|job| present.contains(job.staged.name()));
        }
        by_dir.into_values().flatten().collect()
    }

    /// Removes `temporary`, with the marker and the withdrawn copy that copying it may have left.
    fn sweep_with_copies(
        &self,
        job: &Job,
        temporary: &RelPath,
        state: OperationState,
        since: Instant,
        rescue: RescueFn<'_>,
    ) -> Result<CleanUp> {
        let clean_up = self.sweep_one(job, temporary, state, since, rescue)?;
        let marker = marker_of(temporary);
        if self.stamp(&marker)?.is_none() {
            return Ok(clean_up);
        }
        // The marker leads a later sweep to the withdrawn copy, so it goes last.
        if self.sweep_with_copies(job, &withdrawn_copy_of(temporary), state, since, rescue)? == CleanUp::Pending {
            return Ok(CleanUp::Pending);
        }
        self.fault(self.unlink(&marker), "remove", &marker).map(|()| clean_up)
    }

    /// Removes `temporary` once nobody writes to it.
    fn sweep_one(
        &self,
        job: &Job,
        temporary: &RelPath,
        state: OperationState,
        since: Instant,
        rescue: RescueFn<'_>,
    ) -> Result<CleanUp> {
        let Some(leased) = self.open_leased(temporary)? else { return Ok(CleanUp::Done) };
        let is_quiet = !leased.cannot_tell() || self.becomes_quiet(temporary, leased.stamp, since)?;
        let is_stranded = temporary == &job.aside && state != OperationState::Committed && self.is_foreign(job)?;
        let wanted = if is_stranded { Wanted::Any } else { Wanted::Unknown };
        if !is_quiet {
            self.keep(job, temporary, &leased, wanted, rescue)?;
            return Ok(CleanUp::Pending);
        }
        self.rescue_and_unlink(job, temporary, leased, wanted, rescue)
    }

    /// Whether a temporary whose writers cannot be seen goes unwritten for a long pause. This waits for several pauses
    /// at most.
    fn becomes_quiet(&self, temporary: &RelPath, mut earlier: Stamp, since: Instant) -> Result<bool> {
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

    /// Rescues the temporary's content, if that is `wanted`.
    fn keep(
        &self,
        job: &Job,
        temporary: &RelPath,
        leased: &LeasedFile,
        wanted: Wanted,
        rescue: RescueFn<'_>,
    ) -> Result<Removal> {
        let known = |leaf: &Leaf| [&job.action.expected, &job.action.target].contains(&&Some(leaf.clone()));
        if wanted == Wanted::Unknown
            && self.read(leased, temporary, ReadMode::HashOnly)?.leaf().is_some_and(|leaf| known(&leaf))
        {
            return Ok(Removal::Safe);
        }
        match self.read(leased, temporary, ReadMode::Into(self.store, Trust::Nothing))? {
            // A copy that was cut off before its first byte has nothing to rescue.
            Found::Leaf(Leaf::File { size: 0, .. }) if ![&job.staged, &job.aside].contains(&temporary) => {
                Ok(Removal::Safe)
            }
            Found::Leaf(leaf) if !leaf.is_dir() => rescue(&job.action.path, leaf).map(|()| Removal::Safe),
            Found::Absent => Ok(Removal::Safe),
            Found::Leaf(_) | Found::Opaque => Ok(Removal::Unsafe),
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

    /// Unlinks `temporary` once its content is safe, and reads it again for as long as writers get to it meanwhile.
    fn rescue_and_unlink(
        &self,
        job: &Job,
        temporary: &RelPath,
        mut leased: LeasedFile,
        wanted: Wanted,
        rescue: RescueFn<'_>,
    ) -> Result<CleanUp> {
        let keep = |leased: &LeasedFile| self.keep(job, temporary, leased, wanted, rescue);
        let mut unlinked = false;
        for _ in 0..ROUNDS {
            if leased.lease != Lease::Refused {
                let before = self.stamp(temporary)?;
                if keep(&leased)? == Removal::Unsafe {
                    return Ok(CleanUp::Pending);
                }
                let undisturbed = leased.is_unbroken() && (!leased.cannot_tell() || self.stamp(temporary)? == before);
                if undisturbed && !leased.is_local {
                    // FUSE and NFS would keep a file that is still open under another name.
                    drop(leased);
                    return self.fault(self.unlink(temporary), "remove", temporary).map(|()| CleanUp::Done);
                }
                if undisturbed && !unlinked {
                    self.fault(self.unlink(temporary), "remove", temporary)?;
                    unlinked = true;
                }
                if undisturbed && leased.is_unbroken() {
                    return Ok(CleanUp::Done);
                }
                // A writer is on its way in. Let it finish, and read the file again.
                if let Some(file) = &leased.file {
                    lease::release(file);
                }
                self.wait(PAUSE)?;
            }
            self.lease(&mut leased, temporary)?;
        }
        keep(&leased)?;
        Ok(if unlinked { CleanUp::Done } else { CleanUp::Pending })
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
