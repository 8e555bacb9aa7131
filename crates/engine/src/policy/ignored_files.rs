//! The small ignored files, such as `.env`, that a policy publishes as ordinary changes.
//!
//! No snapshot has such a file, so there would be nothing to merge from if both the person and the turn changed it. So its
//! content is read when the turn begins. That stays in memory, and reaches the store only if the turn changes the file.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use neuron_model::{Entry, Found, History, Leaf, Policy, ReasonCode, RelPath, Result, Turn};
use neuron_planner::{Delta, OnDivergence, Outline, reconcile};
use neuron_store_db::Trust;
use neuron_workspace::{Included, Workspace};
use neuron_worktree::{Listing, Root, Rules, is_metadata_name, open_to_read};

use super::scratch::{scratch_to_include, stays_scratch};
use crate::projects::locked::Locked;
use crate::workspaces::{FileContent, FilesAtStart};

/// A larger file stays scratch, as a database with such a name should.
const LARGEST: u64 = 1 << 20;
/// How many files are read when a turn begins.
const MOST_READ: usize = 256;

/// The policy's patterns, as the rules of an ignore file at the project's top.
fn patterns(policy: &Policy) -> Rules {
    Rules::default().enter(&RelPath::root(), false, None, [None, Some(policy.include.join("\n").into_bytes())])
}

/// Reads the ignored files that the policy would publish.
pub fn read_at_start(root: &Root, listing: &Listing, policy: &Policy) -> FilesAtStart {
    let mut files = HashMap::new();
    if policy.include.is_empty() {
        return files;
    }
    let (patterns, mut waiting) = (patterns(policy), vec![(RelPath::root(), listing)]);
    while let Some((dir, listing)) = waiting.pop() {
        for listed in listing.entries.iter().filter(|listed| !listed.private && !is_metadata_name(&listed.name)) {
            if let Some(below) = listed.below.as_deref().filter(|below| below.totals.borrowed > 0) {
                waiting.push((dir.join(&listed.name), below));
            } else if listed.entry == Entry::Borrowed && files.len() < MOST_READ {
                let path = dir.join(&listed.name);
                if patterns.ignores(&path, false)
                    && let Some(content) = read_small_file(root, &path)
                {
                    files.insert(path, content);
                }
            }
        }
    }
    files
}

/// `None` for what is large, unreadable or no plain file. Such a path is never merged.
fn read_small_file(root: &Root, path: &RelPath) -> Option<FileContent> {
    let file = open_to_read(root.dir(&path.parent()).ok()??, path.name()).ok()?;
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST)?;
    let mut bytes = Vec::new();
    file.take(LARGEST).read_to_end(&mut bytes).ok()?;
    Some(FileContent { bytes, mode: metadata.mode() & 0o7777 })
}

/// Finds the ignored files that the turn's policy publishes, among its scratch and the files that it has inherited. They
/// leave the turn's scratch. The caller adds them to its base and its result.
pub fn capture(locked: &Locked<'_>, workspace: &dyn Workspace, turn: &mut Turn) -> Result<Vec<Included>> {
    let mut wanted = std::mem::take(&mut turn.proposal.included_by_policy);
    if turn.origin.policy.include.is_empty() {
        return Ok(Vec::new());
    }
    let patterns = patterns(&turn.origin.policy);
    wanted.extend(turn.scratch.iter().filter(|path| patterns.ignores(path, false)).cloned());
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let is_small = |path: &RelPath, bytes: u64| {
        bytes <= LARGEST && locked.root.stamp(path).is_none_or(|stamp| stamp.size <= LARGEST)
    };
    let scratch =
        workspace.scratch().into_iter().filter(|(path, bytes)| wanted.contains(path) && is_small(path, *bytes));
    let scopes: Vec<_> = scratch.map(|(path, _)| path).collect();
    let (parents, files): (Vec<_>, Vec<_>) =
        scratch_to_include(locked, workspace, &scopes)?.into_iter().partition(|item| !scopes.contains(&item.path));

    let (live, mut included, mut conflicting) = (locked.live(), Vec::new(), Vec::new());
    let is_file_or_absent = |side: &Found| matches!(side, Found::Absent | Found::Leaf(Leaf::File { .. }));
    for mut item in files.into_iter().filter(|item| is_file_or_absent(&item.after)) {
        if item.before == Found::Opaque {
            item.before = at_start(locked, turn, &item.path)?;
        }
        if item.before == item.after || !(item.before == Found::Opaque || is_file_or_absent(&item.before)) {
            continue;
        }
        let delta = Delta { path: item.path.clone(), from: item.before.clone(), to: item.after.clone() };
        if item.before != Found::Opaque
            && reconcile(locked.store(), &live, &[delta], OnDivergence::Merge)?.reasons.is_empty()
        {
            included.push(item);
        } else {
            conflicting.push(item.path);
        }
    }
    conflicting.sort();
    turn.warnings.extend(stays_scratch(conflicting));
    let mut paths: Vec<_> = included.iter().map(|item| item.path.clone()).collect();
    paths.sort();
    turn.scratch.retain(|path| !paths.contains(path));
    included.extend(parents.into_iter().filter(|parent| paths.iter().any(|path| path.is_within(&parent.path))));
    turn.proposal.included_by_policy = paths;
    Ok(included)
}

/// Stores the person's file as it was when the turn began. It is opaque if that is not known.
fn at_start(locked: &Locked<'_>, turn: &Turn, path: &RelPath) -> Result<Found> {
    let Some(FileContent { bytes, mode }) = locked.files.workspaces.file_at_start(&turn.thread, path) else {
        return Ok(Found::Opaque);
    };
    let (blob, size) = locked.store().put_stream(&bytes[..], bytes.len() as u64, path.as_path(), Trust::Index)?;
    Ok(Found::Leaf(Leaf::File { blob, size, mode: *mode }))
}

/// Takes out of a turn's plan the conflicts in its ignored files, which never hold it. Notes the files that do land.
pub fn pass_over_conflicts(turn: &Turn, outline: &mut Outline, history: &mut History) {
    let by_policy = &turn.proposal.included_by_policy;
    let conflicts = outline.reasons.extract_if(.., |reason| {
        reason.code == ReasonCode::Conflict && reason.path.as_ref().is_some_and(|path| by_policy.contains(path))
    });
    let conflicting: Vec<_> = conflicts.filter_map(|reason| reason.path).collect();
    history.published_scratch.extend(by_policy.iter().filter(|path| !conflicting.contains(path)).cloned());
    history.published_scratch.extend(turn.proposal.included_on_request.iter().cloned());
    history.warnings.extend(stays_scratch(conflicting));
}
