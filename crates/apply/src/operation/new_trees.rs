//! A new directory is staged whole, under the name of its own temporary, and is put in place with one rename.
//!
//! That is much quicker than a rename for each of its files. A rollback takes the files out one by one, as it takes any
//! others. So a staged directory has never been at a path of the person's.

use std::collections::HashMap;

use neuron_model::{Leaf, RelPath, Result};

use crate::files::leaf::WriteError;
use crate::files::writer::{DirRemoval, Writer, is_unsupported};
use crate::intent::{Job, UNLOCKED};

/// Staging a directory with fewer paths than this would save nothing.
const FEWEST_PATHS: usize = 4;

/// A directory that is made where nothing is, with all that is made in it.
pub struct NewTree<'j> {
    pub top: &'j Job,
    /// The index of each of the tree's jobs, with the path at which it is staged. A directory comes before its content.
    pub members: Vec<(usize, RelPath)>,
}

/// The new directories among `jobs` that are worth staging whole.
pub fn new_trees(jobs: &[Job]) -> Vec<NewTree<'_>> {
    let mut trees: Vec<NewTree<'_>> = Vec::new();
    let mut staged_dirs: HashMap<&RelPath, (usize, RelPath)> = HashMap::new();
    for (index, job) in jobs.iter().enumerate().filter(|(_, job)| job.action.expected.is_none()) {
        let path = &job.action.path;
        let (tree, staged) = match staged_dirs.get(&path.parent()) {
            Some((tree, parent)) => (*tree, parent.join(path.name())),
            None if job.makes_dir() => {
                trees.push(NewTree { top: job, members: Vec::new() });
                (trees.len() - 1, job.staged.clone())
            }
            None => continue,
        };
        if job.makes_dir() {
            staged_dirs.insert(path, (tree, staged.clone()));
        }
        trees[tree].members.push((index, staged));
    }
    trees.retain(|tree| tree.members.len() >= FEWEST_PATHS);
    trees
}

impl Writer<'_> {
    /// Stages the tree's directories. Returns false, and leaves nothing, if the filesystem has no rename that could put
    /// the tree in place without replacing something.
    pub(crate) fn stage_dirs(&self, tree: &NewTree<'_>, jobs: &[Job]) -> Result<bool, WriteError> {
        let Job { action, staged, aside, .. } = tree.top;
        for (index, path) in &tree.members {
            let job = &jobs[*index];
            let Some(Leaf::Dir { mode }) = job.action.target else { continue };
            // The top gets its name by a rename, which shows whether the filesystem has that kind.
            let made_at = if path == staged { aside } else { path };
            self.classify(self.make_dir(made_at, mode | UNLOCKED, job.owner), "write", &job.action.path)?;
            if path == staged {
                match self.rename_without_replacing(aside, staged) {
                    Err(error) if is_unsupported(&error) => {
                        self.fault(self.remove_dir(aside), "remove", aside)?;
                        return Ok(false);
                    }
                    renamed => self.classify(renamed, "write", &action.path)?,
                }
            }
        }
        Ok(true)
    }

    /// Whether the tree was staged and has not been put in place.
    pub(crate) fn is_still_staged(&self, tree: &NewTree<'_>) -> Result<bool> {
        Ok(self.stamp(&tree.top.staged)?.is_some())
    }

    /// Removes the tree's staged directories, once their files are gone. One that holds anything else stays.
    pub(crate) fn remove_staged_dirs(&self, tree: &NewTree<'_>, jobs: &[Job]) -> Result<DirRemoval> {
        let dirs = tree.members.iter().rev().filter(|(index, _)| jobs[*index].makes_dir()).map(|(_, path)| path);
        let mut last = DirRemoval::Gone;
        for dir in dirs {
            last = self.fault(self.remove_dir(dir), "remove", dir)?;
        }
        Ok(last)
    }
}
