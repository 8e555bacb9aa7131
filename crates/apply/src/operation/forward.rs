//! Takes the project from every action's expected state to its target.

use neuron_model::{Leaf, RelPath, Result};
use rayon::prelude::*;

use crate::files::leaf::WriteError;
use crate::files::lease::Lease;
use crate::files::writer::{DirRemoval, PARALLEL, Writer};
use crate::intent::{Intent, Job, UNLOCKED};

impl Writer<'_> {
    /// Makes the read-only directories writable, unless the person has changed their permission bits since.
    pub(crate) fn unlock_dirs(&self, intent: &Intent) {
        for (dir, mode) in intent.locked.iter().filter(|(dir, mode)| self.dir_mode(dir) == Some(*mode)) {
            // If the directory is not ours to change, the write itself reports the error.
            let _ = self.chmod_dir(dir, mode | UNLOCKED);
        }
    }

    /// Stages and syncs the new files. This does everything that can fail without a path having been touched.
    pub(crate) fn prepare(&self, intent: &Intent, jobs: &[Job]) -> Result<(), WriteError> {
        self.unlock_dirs(intent);
        jobs.par_iter().with_min_len(PARALLEL).try_for_each(|job| {
            let Job { action, staged, .. } = job;
            if action.old_leaf().is_some()
                && self.open_leased(&action.path)?.is_some_and(|leased| leased.lease == Lease::Refused)
            {
                return Err(WriteError::Busy(action.path.clone()));
            }
            let Some(leaf) = action.new_leaf() else { return Ok(()) };
            self.classify(self.stage(staged, leaf, job), "write", &action.path)
        })?;
        let files = jobs.iter().filter(|job| matches!(job.action.target, Some(Leaf::File { .. })));
        Ok(self.sync_files(&files.map(|job| &job.staged).collect::<Vec<_>>())?)
    }

    /// Writes every job. Sets `moved` for each job that may have touched its path, and returns the directories that had
    /// to stay.
    pub(crate) fn write(&self, jobs: &[Job], moved: &mut [bool]) -> Result<Vec<RelPath>, WriteError> {
        for (job, moved) in jobs.iter().zip(&mut *moved) {
            if let (Some(old), None) = (job.action.old_leaf(), job.action.new_leaf()) {
                self.remove(&job.action.path, old, &job.aside, moved)?;
            }
        }
        let mut stayed = Vec::new();
        for (job, moved) in jobs.iter().zip(&mut *moved).rev().filter(|(job, _)| job.removes_dir()) {
            let path = &job.action.path;
            // After an error the directory may be gone.
            *moved = true;
            *moved = self.fault(self.remove_dir(path), "remove", path)? == DirRemoval::Gone;
            match job.action.target {
                _ if *moved => {}
                None => stayed.push(path.clone()),
                Some(_) => return Err(WriteError::Changed(path.clone())),
            }
        }
        // In order of path, so a directory is made before what it holds.
        for (job, moved) in jobs.iter().zip(moved) {
            let path = &job.action.path;
            let written = match (job.action.old_leaf(), &job.action.target) {
                (_, None) => continue,
                (Some(old), _) if job.replaces_leaf() => {
                    self.replace(path, old, &job.staged, &job.aside, moved)?;
                    continue;
                }
                (_, Some(Leaf::Dir { mode })) if job.makes_dir() => self.make_dir(path, mode | UNLOCKED, job.owner),
                (_, Some(Leaf::Dir { mode })) => self.chmod_dir(path, mode | UNLOCKED),
                (_, Some(_)) => self.put(&job.staged, path),
            };
            let written = self.classify(written, "write", path);
            *moved |= !matches!(written, Err(WriteError::Changed(_)));
            written?;
        }
        self.sync_dirs(jobs)?;
        Ok(stayed)
    }
}
