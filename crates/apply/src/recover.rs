//! Decides an operation that a crash interrupted, by reading each path together with its temporaries.

use neuron_model::{Found, Leaf, Operation, OperationState, Reason, ReasonCode, Result};
use neuron_worktree::Taking;
use rayon::prelude::*;

use crate::Site;
use crate::intent::{Intent, Job, UNLOCKED};
use crate::operate::{Chronicle, Journal, record_rollback};
use crate::site::PARALLEL;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reached {
    Target,
    /// At expected, empty between two of our own moves, or holding a copy that was cut off.
    Short,
    /// The path, or what was displaced from it, is neither side.
    Third,
}

/// Gives `operation` an outcome if it has none, and clears its temporaries away. Returns whether the intent was closed.
pub fn recover(site: Site<'_>, intent: &Intent, operation: &mut Operation, chronicle: Chronicle<'_>) -> Result<bool> {
    let jobs = intent.jobs();
    // A power cut may have kept a temporary and lost the permission to remove it.
    site.unlock_dirs(intent);
    if operation.state == OperationState::Applying && !intent.writing {
        record_rollback(operation, intent, None, Default::default());
    } else if operation.state == OperationState::Applying {
        let reached =
            jobs.par_iter().with_min_len(PARALLEL).map(|job| site.reached(job)).collect::<Result<Vec<_>>>()?;
        if reached.contains(&Reached::Third) {
            let third = jobs.iter().zip(&reached).filter(|(_, reached)| **reached == Reached::Third);
            operation.reasons = third.map(|(job, _)| Reason::at(ReasonCode::Changed, &job.action.path)).collect();
            operation.state = OperationState::RecoveryRequired;
            // A copy must not stay cut off, and a file that was only on its way to being replaced must not stay missing.
            for job in &jobs {
                if site.has_copied(job)? && !site.look_unless_too_long(job)?.is(job.action.target.as_ref()) {
                    let _ = site.withdraw_copy(job);
                }
                if job.replaces_leaf() && site.stamp(&job.action.path)?.is_none() {
                    // If this fails, the outcome notes the path as emptied, and `finish` or `rollback` fills it.
                    let _ = site.put(&job.aside, &job.action.path);
                }
            }
            site.sync_dirs(&jobs)?;
        } else if reached.contains(&Reached::Short) {
            record_rollback(operation, intent, None, site.roll_back(&jobs, &vec![true; jobs.len()]));
        } else {
            site.sync_dirs(&jobs)?;
            operation.state = OperationState::Committed;
        }
    }
    Journal { site, chronicle }.conclude(intent, &jobs, operation)
}

impl Site<'_> {
    fn reached(&self, job: &Job) -> Result<Reached> {
        let Job { action, staged, aside, .. } = job;
        let (expected, target) = (action.expected.as_ref(), action.target.as_ref());
        let look = |path| self.look(path, Taking::HashOnly);
        let (now, staged, aside) = (self.look_unless_too_long(job)?, look(staged)?, look(aside)?);
        let is_known = |found: &Found| *found == Found::Absent || found.is(expected) || found.is(target);
        let unlocked = |side: Option<&Leaf>| side.map(|leaf| leaf.mode() | UNLOCKED);
        let between = now == Found::Absent && (aside != Found::Absent || job.makes_dir() || job.removes_dir());
        Ok(if !is_known(&staged) || !is_known(&aside) {
            Reached::Third
        } else if now.is(target)
            || (now.is_dir() && action.targets_dir() && unlocked(now.clone().leaf().as_ref()) == unlocked(target))
        {
            Reached::Target
        } else if now.is(expected)
            || between
            || (now.is_dir() && (action.expects_dir() || action.targets_dir()))
            || self.source_of_copy(job, &now)?.is_some()
        {
            Reached::Short
        } else {
            Reached::Third
        })
    }
}
