//! Compares the project with a plan before writing, and with the receipts afterwards.

use std::collections::HashSet;
use std::time::SystemTime;

use neuron_model::{Action, Cancellation, Found, Leaf, OpId, Operation, RelPath, Result, Verification};
use neuron_store_db::Trust;
use neuron_worktree::{ReadMode, Root};
use rayon::prelude::*;
use rustix::fs::FileType;

use crate::files::writer::{PARALLEL, Writer};
use crate::intent::{Intent, Job};

/// The paths that are not as `actions` expect. For the others, the store now holds a copy that has been read back.
pub fn stale_paths(writer: Writer<'_>, actions: &[Action]) -> Result<Vec<RelPath>> {
    let jobs = Intent::new(OpId::default(), actions.to_vec()).jobs();
    // What is to be made in a directory that is absent is absent too.
    let mut absent = HashSet::new();
    let mut to_read = Vec::new();
    for job @ Job { action, .. } in &jobs {
        let is_in_absent_dir = action.expected.is_none() && absent.contains(&action.path.parent());
        if job.makes_dir() && (is_in_absent_dir || writer.root.dir(&action.path).is_ok_and(|dir| dir.is_none())) {
            absent.insert(&action.path);
        }
        if !is_in_absent_dir {
            to_read.push(job);
        }
    }
    let stale = to_read.into_par_iter().with_min_len(PARALLEL).map(|job| {
        let Action { path, expected, .. } = &job.action;
        // A path under a parent that is gone, or has become a link, would pass for absent.
        let anchored = expected.is_some() || writer.parent(&job.staged).is_ok();
        let is_as_expected = if job.finds_case_variant(writer.root)? {
            expected.is_none()
        } else {
            anchored
                && !has_another_size(writer.root, path, expected.as_ref())
                && writer.look(path, ReadMode::Into(writer.store, Trust::Nothing))?.is(expected.as_ref())
        };
        Ok((!is_as_expected).then(|| path.clone()))
    });
    stale.filter_map(Result::transpose).collect()
}

/// Reads back the paths that an operation saved. A path that cannot be read does not match.
pub fn verify(root: &Root, operation: &Operation) -> Verification {
    read_back(root, operation, ReadMode::HashOnly)
}

/// As [`verify`], and fails once the work has been cancelled.
pub fn verify_until(root: &Root, operation: &Operation, cancellation: &Cancellation) -> Result<Verification> {
    let verification = read_back(root, operation, ReadMode::Cancellable(&ReadMode::HashOnly, cancellation));
    cancellation.check().map(|()| verification)
}

fn read_back(root: &Root, operation: &Operation, mode: ReadMode<'_>) -> Verification {
    let look = |job: &Job| {
        let Action { path, target, .. } = &job.action;
        if job.finds_case_variant(root)? {
            Ok(Found::Absent)
        } else if has_another_size(root, path, target.as_ref()) {
            Ok(Found::Opaque)
        } else {
            root.look(path, mode)
        }
    };
    let differs = |job: &Job| !look(job).is_ok_and(|now| now.is(job.action.target.as_ref()));
    let jobs = Intent::new(operation.id, operation.actions_where(|receipt| receipt.saved)).jobs();
    let mismatched = jobs.into_par_iter().with_min_len(PARALLEL).filter(differs).map(|job| job.action.path).collect();
    Verification { at: SystemTime::now().into(), mismatched }
}

/// Whether the size of a file at `path` shows that it is not `side`. That spares reading a file that has grown huge.
fn has_another_size(root: &Root, path: &RelPath, side: Option<&Leaf>) -> bool {
    let file = root.stamp(path).filter(|stamp| stamp.kind() == FileType::RegularFile);
    file.is_some_and(|file| !matches!(side, Some(&Leaf::File { size, .. }) if size == file.size))
}
