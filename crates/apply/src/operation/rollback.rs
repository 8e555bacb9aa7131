//! Rollback: the same conditional writes, reversed.
//!
//! A rollback goes by what is on the disk, not by what the forward pass believes it did. So it serves after an error of
//! unknown effect, after a crash, and after a crash in an earlier rollback.

use neuron_model::{Fault, Found, Leaf, Operation, OperationState, Reason, ReasonCode, RelPath, Result};
use neuron_worktree::ReadMode;

use crate::files::leaf::WriteError;
use crate::files::writer::Writer;
use crate::intent::{Intent, Job, UNLOCKED};
use crate::operation::new_trees::new_trees;

/// What a rollback could not put back.
#[derive(Default)]
pub struct NotRolledBack {
    /// The paths that somebody else changed after they were written.
    pub changed: Vec<RelPath>,
    pub fault: Option<Fault>,
}

impl Writer<'_> {
    /// Puts back every job that `moved` marks. One that cannot be put back does not stop the others.
    pub(crate) fn roll_back(&self, jobs: &[Job], moved: &[bool]) -> NotRolledBack {
        let mut left = NotRolledBack::default();
        let mut note = |result| match result {
            Ok(()) => {}
            Err(WriteError::Changed(path) | WriteError::Busy(path)) => left.changed.push(path),
            Err(WriteError::Fault(fault)) => left.fault = left.fault.take().or(Some(fault)),
        };
        let mut moved = moved.to_vec();
        // Whatever is at the paths of a tree that never left its temporary is not ours.
        for tree in new_trees(jobs).iter().filter(|tree| matches!(self.is_still_staged(tree), Ok(true))) {
            tree.members.iter().for_each(|(index, _)| moved[*index] = false);
        }
        let moved = || jobs.iter().zip(&moved).filter_map(|(job, &moved)| moved.then_some(job));
        for job in moved().rev() {
            note(self.take_out(job));
        }
        for job in moved() {
            note(self.bring_back(job));
        }
        note(self.sync_dirs(jobs).map_err(WriteError::from));
        left.changed.sort();
        left.changed.dedup();
        left
    }

    /// Removes the job's target, or exchanges it for the file that it replaced.
    fn take_out(&self, job: &Job) -> Result<(), WriteError> {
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
        if self.look(staged, ReadMode::HashOnly)?.is(Some(target)) {
            if self.inode(staged)? != self.inode(path)? {
                // The target never left its temporary, so whatever is at the path is not ours.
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
        let (source, spare) = if self.stamp(aside)?.is_some() { (aside, staged) } else { (staged, aside) };
        self.restage(source, old, job)?;
        self.replace(path, target, source, spare, &mut false)
    }

    /// Fills the path again, if the job emptied it.
    fn bring_back(&self, job: &Job) -> Result<(), WriteError> {
        let path = &job.action.path;
        let now = self.look_at_path(job)?;
        match &job.action.expected {
            Some(Leaf::Dir { mode }) if now == Found::Absent => {
                self.classify(self.make_dir(path, mode | UNLOCKED, job.owner), "create", path)
            }
            Some(Leaf::Dir { mode }) if now.is_dir() => {
                self.classify(self.chmod_dir(path, mode | UNLOCKED), "change", path)
            }
            Some(Leaf::Dir { .. }) => Err(WriteError::Changed(path.clone())),
            None => Ok(()),
            Some(old) if now.is(Some(old)) => Ok(()),
            Some(_) if job.replaces_leaf() && self.stamp(&job.aside)?.is_none() => {
                // An exchange leaves no gap. If the path is empty all the same, the person emptied it.
                if now == Found::Absent { Err(WriteError::Changed(path.clone())) } else { Ok(()) }
            }
            Some(old) => {
                self.restage(&job.aside, old, job)?;
                let created = self.create(&job.aside, path);
                if matches!(created, Err(WriteError::Fault(_))) {
                    // Half a file would pass for a save of the person's, which `finish` and `rollback` leave alone.
                    let _ = self.withdraw_copy(job);
                }
                created
            }
        }
    }

    /// Stages `old` from the store, unless the displaced file is still at `temporary`. That file is the better one to
    /// put back: it keeps its inode, and needs no free space.
    fn restage(&self, temporary: &RelPath, old: &Leaf, job: &Job) -> Result<(), WriteError> {
        if self.stamp(temporary)?.is_none() {
            self.classify(self.stage(temporary, old, job), "write", temporary)?;
            self.sync_files(&[temporary])?;
        }
        Ok(())
    }
}

/// Gives `operation` the outcome of a rollback. `error` is what stopped the operation, if that was not a crash.
pub fn record_rollback(operation: &mut Operation, intent: &Intent, error: Option<WriteError>, left: NotRolledBack) {
    // The save that stopped the operation is simply the person's. A save on top of another of our writes has kept a
    // part of the operation in the project, and what happens to the rest is theirs to decide.
    let raced = |path: &RelPath| matches!(&error, Some(WriteError::Changed(first)) if first == path);
    let is_complete = !intent.handed && left.fault.is_none() && left.changed.iter().all(raced);
    operation.state = if is_complete { OperationState::RolledBack } else { OperationState::RecoveryRequired };
    operation.reasons =
        left.changed.iter().filter(|path| !raced(path)).map(|path| Reason::at(ReasonCode::Changed, path)).collect();
    operation.skipped.extend(left.changed.iter().filter(|path| raced(path)).cloned());
    operation.failure = left.fault.map(|fault| fault.to_string());
    match error {
        Some(WriteError::Changed(path)) => operation.reasons.insert(0, Reason::at(ReasonCode::Changed, &path)),
        Some(WriteError::Busy(path)) => operation.reasons.insert(0, Reason::at(ReasonCode::Busy, &path)),
        Some(WriteError::Fault(fault)) => operation.failure = Some(fault.to_string()),
        None => {}
    }
}
