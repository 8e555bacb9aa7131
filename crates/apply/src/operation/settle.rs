//! Settles an operation that a crash interrupted, by reading each path together with its temporaries.

use neuron_model::{Found, Leaf, Operation, OperationState, Reason, ReasonCode, Result};
use neuron_worktree::ReadMode;
use rayon::prelude::*;

use crate::files::writer::{PARALLEL, Writer};
use crate::intent::{Intent, Job, UNLOCKED};
use crate::operation::journal::{HistoryWriter, Journal};
use crate::operation::rollback::record_rollback;
use crate::operation::sweep::CleanUp;

/// How far the interrupted operation got at one path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathState {
    /// The path is at the action's target.
    Target,
    /// The path is as the action expects, is empty between two of our own moves, or holds a copy that was cut off.
    Unfinished,
    /// The path, or what was displaced from it, is neither side of the action.
    Foreign,
}

/// Gives `operation` an outcome if it has none, and clears its temporaries away.
pub fn settle(
    writer: Writer<'_>,
    intent: &Intent,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
) -> Result<CleanUp> {
    let jobs = intent.jobs();
    // A power cut may have kept a temporary and lost the permission to remove it.
    writer.unlock_dirs(intent);
    if operation.state == OperationState::Applying && !intent.writing {
        record_rollback(operation, intent, None, Default::default());
    } else if operation.state == OperationState::Applying {
        let states =
            jobs.par_iter().with_min_len(PARALLEL).map(|job| writer.state_of(job)).collect::<Result<Vec<_>>>()?;
        if states.contains(&PathState::Foreign) {
            let foreign = jobs.iter().zip(&states).filter(|(_, state)| **state == PathState::Foreign);
            operation.reasons = foreign.map(|(job, _)| Reason::at(ReasonCode::Changed, &job.action.path)).collect();
            operation.state = OperationState::RecoveryRequired;
            // A copy must not stay cut off, and a file that was only on its way to being replaced must not stay missing.
            for job in &jobs {
                if writer.has_copied(job)? && !writer.look_unless_too_long(job)?.is(job.action.target.as_ref()) {
                    let _ = writer.withdraw_copy(job);
                }
                if job.replaces_leaf() && writer.stamp(&job.action.path)?.is_none() {
                    // If this fails, the outcome notes the path as emptied, and `finish` or `rollback` fills it.
                    let _ = writer.put(&job.aside, &job.action.path);
                }
            }
            writer.sync_dirs(&jobs)?;
        } else if states.contains(&PathState::Unfinished) {
            record_rollback(operation, intent, None, writer.roll_back(&jobs, &vec![true; jobs.len()]));
        } else {
            writer.sync_dirs(&jobs)?;
            operation.state = OperationState::Committed;
        }
    }
    Journal { writer, write_history }.conclude(intent, &jobs, operation)
}

impl Writer<'_> {
    fn state_of(&self, job: &Job) -> Result<PathState> {
        let Job { action, staged, aside, .. } = job;
        let (expected, target) = (action.expected.as_ref(), action.target.as_ref());
        let look = |path| self.look(path, ReadMode::HashOnly);
        let (now, staged, aside) = (self.look_unless_too_long(job)?, look(staged)?, look(aside)?);
        let is_known = |found: &Found| {
            let is_staged_tree = job.makes_dir() && found.is_dir();
            *found == Found::Absent || found.is(expected) || found.is(target) || is_staged_tree
        };
        let unlocked = |side: Option<&Leaf>| side.map(|leaf| leaf.mode() | UNLOCKED);
        let between = now == Found::Absent && (aside != Found::Absent || job.makes_dir() || job.removes_dir());
        Ok(if !is_known(&staged) || !is_known(&aside) {
            PathState::Foreign
        } else if now.is(target)
            || (now.is_dir() && action.targets_dir() && unlocked(now.clone().leaf().as_ref()) == unlocked(target))
        {
            PathState::Target
        } else if now.is(expected)
            || between
            || (now.is_dir() && (action.expects_dir() || action.targets_dir()))
            || self.source_of_copy(job, &now)?.is_some()
        {
            PathState::Unfinished
        } else {
            PathState::Foreign
        })
    }
}
