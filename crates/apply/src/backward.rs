//! Rollback: the same conditional writes, reversed.
//!
//! It goes by what is on the disk, not by what the forward pass believes it did, so it serves after an error of
//! unknown effect, after a crash, and after a crash in an earlier rollback.

use neuron_model::{Fault, Found, Leaf, RelPath, Result};
use neuron_worktree::Taking;

use crate::Site;
use crate::intent::{Job, UNLOCKED};
use crate::leaf::Halt;

/// What a rollback could not put back.
#[derive(Default)]
pub struct Leftovers {
    /// Somebody else changed these after they were written.
    pub changed: Vec<RelPath>,
    pub fault: Option<Fault>,
}

impl Site<'_> {
    /// Puts back every job that `moved` marks. One that cannot be put back does not stop the others.
    pub(crate) fn roll_back(&self, jobs: &[Job], moved: &[bool]) -> Leftovers {
        let mut left = Leftovers::default();
        let mut note = |result| match result {
            Ok(()) => {}
            Err(Halt::Changed(path) | Halt::Busy(path)) => left.changed.push(path),
            Err(Halt::Fault(fault)) => left.fault = left.fault.take().or(Some(fault)),
        };
        let moved = || jobs.iter().zip(moved).filter_map(|(job, &moved)| moved.then_some(job));
        moved().rev().for_each(|job| note(self.take_out(job)));
        moved().for_each(|job| note(self.bring_back(job)));
        note(self.sync_dirs(jobs).map_err(Halt::from));
        left.changed.sort();
        left.changed.dedup();
        left
    }

    /// Removes the job's target, or exchanges it for the file that it replaced.
    fn take_out(&self, job: &Job) -> Result<(), Halt> {
        let Job { action, staged, aside, .. } = job;
        let path = &action.path;
        if self.has_copied(job)? {
            self.withdraw_copy(job)?;
            if !job.makes_dir() {
                return Ok(());
            }
        }
        if job.makes_dir() {
            return Ok(self.fault(self.remove_dir(path), "remove", path).map(drop)?);
        }
        let Some(target) = action.new_leaf() else { return Ok(()) };
        if self.look(staged, Taking::HashOnly)?.is(Some(target)) {
            if self.inode(staged)? != self.inode(path)? {
                // It never left its temporary, so whatever is at the path is not ours.
                return Ok(());
            }
            // A link stood in for the rename, and only the second half is missing.
            self.fault(self.unlink(staged), "remove", staged)?;
        }
        match self.look_at_path(job)? {
            Found::Absent => return Ok(()),
            now if now.is(action.expected.as_ref()) || (now.is_dir() && action.expects_dir()) => return Ok(()),
            _ => {}
        }
        let Some(old) = action.old_leaf() else { return self.remove(path, target, staged, &mut false) };
        let names = if self.stamp(aside)?.is_some() { (aside, staged) } else { (staged, aside) };
        self.restage(names.0, old, job)?;
        self.replace(path, target, names, &mut false)
    }

    /// Fills the path again, if the job emptied it.
    fn bring_back(&self, job: &Job) -> Result<(), Halt> {
        let path = &job.action.path;
        let now = self.look_at_path(job)?;
        match &job.action.expected {
            Some(Leaf::Dir { mode }) if now == Found::Absent => {
                self.raced(self.make_dir(path, mode | UNLOCKED, job.owner), "create", path)
            }
            Some(Leaf::Dir { mode }) if now.is_dir() => {
                self.raced(self.chmod_dir(path, mode | UNLOCKED), "change", path)
            }
            Some(Leaf::Dir { .. }) => Err(Halt::Changed(path.clone())),
            None => Ok(()),
            Some(old) if now.is(Some(old)) => Ok(()),
            Some(_) if job.replaces_leaf() && self.stamp(&job.aside)?.is_none() => {
                // An exchange leaves no gap. If the path is empty all the same, the person emptied it.
                if now == Found::Absent { Err(Halt::Changed(path.clone())) } else { Ok(()) }
            }
            Some(old) => {
                self.restage(&job.aside, old, job)?;
                let created = self.create(&job.aside, path);
                if matches!(created, Err(Halt::Fault(_))) {
                    // Half a file would pass for a save of the person's, which `finish` and `rollback` leave alone.
                    let _ = self.withdraw_copy(job);
                }
                created
            }
        }
    }

    /// The displaced file itself goes back if it is still there: it keeps its inode, and needs no free space.
    fn restage(&self, temporary: &RelPath, old: &Leaf, job: &Job) -> Result<(), Halt> {
        if self.stamp(temporary)?.is_none() {
            self.raced(self.stage(temporary, old, job), "write", temporary)?;
            self.sync_files(&[temporary])?;
        }
        Ok(())
    }
}
