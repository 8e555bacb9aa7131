//! Takes the project from every action's expected state to its target.

use neuron_model::{Leaf, RelPath, Result};
use rayon::prelude::*;

use crate::files::leaf::WriteError;
use crate::files::lease::Lease;
use crate::files::writer::{DirRemoval, PARALLEL, Writer};
use crate::intent::{Intent, Job, UNLOCKED};
use crate::operation::new_trees::{NewTree, new_trees};

impl Writer<'_> {
    /// Makes the read-only directories writable, unless the person has changed their permission bits since.
    pub(crate) fn unlock_dirs(&self, intent: &Intent) {
        for (dir, mode) in intent.locked.iter().filter(|(dir, mode)| self.dir_mode(dir) == Some(*mode)) {
            // If the directory is not ours to change, the write itself reports the error.
            let _ = self.chmod_dir(dir, mode | UNLOCKED);
        }
    }

    /// Stages and syncs the new files. This does everything that can fail without a path having been touched. Returns the
    /// directories that are staged whole.
    pub(crate) fn prepare<'j>(&self, intent: &Intent, jobs: &'j [Job]) -> Result<Vec<NewTree<'j>>, WriteError> {
        self.unlock_dirs(intent);
        let mut trees = Vec::new();
        for tree in new_trees(jobs) {
            if self.stage_dirs(&tree, jobs)? {
                trees.push(tree);
            }
        }
        let mut staged: Vec<_> = jobs.iter().map(|job| (job, &job.staged)).collect();
        for (index, path) in trees.iter().flat_map(|tree| &tree.members) {
            staged[*index].1 = path;
        }
        staged.par_iter().with_min_len(PARALLEL).try_for_each(|(job, temporary)| {
            let action = &job.action;
            if action.old_leaf().is_some()
                && self.open_leased(&action.path)?.is_some_and(|leased| leased.lease == Lease::Refused)
            {
                return Err(WriteError::Busy(action.path.clone()));
            }
            let Some(leaf) = action.new_leaf() else { return Ok(()) };
            self.classify(self.stage(temporary, leaf, job), "write", &action.path)
        })?;
        let files = staged.iter().filter(|(job, _)| matches!(job.action.target, Some(Leaf::File { .. })));
        self.sync_files(&files.map(|(_, temporary)| *temporary).collect::<Vec<_>>())?;
        Ok(trees)
    }

    /// Writes every job. Sets `moved` for each job that may have touched its path, and returns the directories that had
    /// to stay.
    pub(crate) fn write(
        &self,
        jobs: &[Job],
        trees: &[NewTree<'_>],
        moved: &mut [bool],
    ) -> Result<Vec<RelPath>, WriteError> {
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
        let mut tree_of = vec![None; jobs.len()];
        for tree in trees {
            tree.members.iter().for_each(|(index, _)| tree_of[*index] = Some(tree));
        }
        // In order of path, so a directory is made before what it holds.
        for (index, job) in jobs.iter().enumerate() {
            let path = &job.action.path;
            if let Some(tree) = tree_of[index] {
                if tree.top.action.path == *path {
                    self.put_tree(tree, moved)?;
                }
                continue;
            }
            let moved = &mut moved[index];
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

    fn put_tree(&self, tree: &NewTree<'_>, moved: &mut [bool]) -> Result<(), WriteError> {
        let Job { action, staged, .. } = tree.top;
        let written = self.classify(self.rename_without_replacing(staged, &action.path), "write", &action.path);
        for (index, _) in &tree.members {
            moved[*index] = !matches!(written, Err(WriteError::Changed(_)));
        }
        written
    }
}
