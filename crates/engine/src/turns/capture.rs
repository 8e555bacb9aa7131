//! Capture: turns what a turn wrote into its result, within the limits in the settings.
//!
//! A turn whose capture lacks anything becomes a draft, so that no part of it is published without the person's word.

use neuron_model::api::{Advice, ApiError, ErrorCode, ViewVersion};
use neuron_model::lifecycle::{Event, Phase};
use neuron_model::{
    ChangeKind, Content, Entry, ExceededLimit, Fault, Found, Leaf, Proposal, RelPath, Result, ScratchUndo, ThreadName,
    TreeId, Turn, Warning, WarningCode,
};
use neuron_planner::{Delta, diff, edit_tree, summarise};
use neuron_store_db::Store;
use neuron_workspace::{Capture, CaptureLimit, Workspace};

use super::continuing::{starting_manifest, update_carried};
use super::git_work::capture_git_work;
use crate::base::Answer;
use crate::commits::showing::{has_own_git_work, keep_worktrees};
use crate::policy::scratch::scratch_to_include;
use crate::policy::{dependencies, ignored_files};
use crate::projects::activity::Runner;
use crate::projects::locked::Locked;
use crate::secrets::project::leave_out_hidden_writes;
use crate::vcs::ignored::now_stored;

/// The warnings that say why a turn was captured only in part.
const IN_PART: [WarningCode; 3] = [WarningCode::LostWrites, WarningCode::Limit, WarningCode::CaptureCancelled];

const RAISE_LIMITS: &str = "Ignore what needs no history, or raise [limits] in the settings.";

fn is_captured_in_part(turn: &Turn) -> bool {
    turn.warnings.iter().any(|warning| IN_PART.contains(&warning.code))
}

fn warn(turn: &mut Turn, code: WarningCode, message: String, paths: Vec<RelPath>) {
    turn.warnings.push(Warning::new(code, message, paths));
}

/// Runs `work`, which captures or merges the thread's running turn. `cancel` ends that work. A client that goes does not.
pub fn while_ending_turn<'a, T>(
    locked: &mut Locked<'a>,
    thread: &ThreadName,
    work: impl FnOnce(&mut Locked<'a>) -> T,
) -> T {
    let cancellation = locked.project.activity.capture_cancellation(thread);
    if locked.core.is_stopping() {
        cancellation.cancel();
    }
    locked.cancelled_by(&cancellation, work)
}

/// Stops the workspace's writes and fills in the turn's result. The scratch under `include` becomes part of it.
/// The project's lock is released while git runs.
pub fn capture(locked: &mut Locked<'_>, turn: &mut Turn, include: &[RelPath]) -> Result<Event> {
    let (store, workspace) = (locked.store(), locked.workspace(&turn.thread)?);
    // This comes before `include` adds ignored files to the base.
    let newly_stored = now_stored(locked, turn.base, turn.started, Some(turn.id));
    turn.warnings.extend(newly_stored);
    workspace.stop_writes();
    keep_worktrees(locked, &*workspace, turn)?;
    let capture = seal_within_limits(locked, &*workspace, turn)?;
    turn.result = without_placeholders(store, turn, capture.result)?;
    turn.scratch = capture.scratch;
    locked.core.relays.copy_contacts(locked.project.id, &turn.thread, &mut turn.contacts);
    leave_out_hidden_writes(store, turn, starting_manifest(turn))?;
    turn.origin.placeholders.clear();
    // A turn that is to be published takes the place of the turn that it continues, even if it added nothing.
    if turn.phase != (Phase::Capturing { publish: None }) {
        turn.origin.yields = false;
    }
    update_carried(locked, &*workspace, turn)?;
    note_scratch_undo(&*workspace, turn);
    let mut included = ignored_files::capture(locked, &*workspace, turn)?;
    if !include.is_empty() {
        included.extend(scratch_to_include(locked, &*workspace, include)?);
        turn.proposal.included_on_request.extend_from_slice(include);
    }
    if !included.is_empty() {
        let before: Vec<_> = included.iter().map(|item| (item.path.clone(), item.before.clone())).collect();
        let after: Vec<_> = included.into_iter().map(|item| (item.path, item.after)).collect();
        turn.base = edit_tree(store, Some(turn.base), &before)?;
        turn.result = edit_tree(store, Some(turn.result), &after)?;
    }
    let deltas = locked.journal.captured_changes(turn)?;
    turn.changes = summarise(&deltas);
    match dependencies::capture(locked, &*workspace, turn, &deltas) {
        // What could not be stored in time stays scratch.
        Err(Fault::Cancelled) if !locked.core.is_stopping() => {
            let message = "The capture was cancelled before the turn's dependency directories were stored.";
            warn(turn, WarningCode::CaptureCancelled, message.into(), Vec::new());
        }
        captured => captured?,
    }
    capture_git_work(locked, &*workspace, turn, &capture.new_repositories, &deltas)?;
    // A capture is repeated after a crash, and then gives the same warnings again.
    turn.warnings.sort();
    turn.warnings.dedup();
    warn_if_over_limits(locked, turn, &deltas);
    let changed = !deltas.is_empty() || !turn.proposal.dependencies.is_empty() || turn.git_to_land().next().is_some();
    Ok(if is_captured_in_part(turn) { Event::CapturedInPart } else { Event::Captured { changed } })
}

/// Notes how to take the turn's writes out of the scratch, with those of the turn whose place it takes.
fn note_scratch_undo(workspace: &dyn Workspace, turn: &mut Turn) {
    let whole = || ScratchUndo { lost: turn.scratch.clone(), ..ScratchUndo::default() };
    let own = workspace.scratch_undo().unwrap_or_else(whole);
    let inherited = turn.proposal.scratch_undo.take().filter(|_| !turn.origin.yields);
    let undo = own.followed_by(inherited.unwrap_or_default());
    let has_steps = undo.paths().next().is_some();
    turn.proposal.scratch_undo = has_steps.then_some(undo);
}

/// Whether a running turn has changed a file or a git ref since it began, or may have. This stops its workspace's writes.
pub fn has_added_anything(locked: &mut Locked<'_>, turn: &Turn) -> Result<bool> {
    let mut trial = turn.clone();
    while_ending_turn(locked, &turn.thread, |locked| capture(locked, &mut trial, &[]))?;
    // The ignored paths that the turn has inherited count only if it has written them itself.
    let Proposal { dependencies, included_by_policy, .. } = &trial.proposal;
    let workspace = locked.files.workspaces.get(&turn.thread)?;
    let wrote_ignored =
        dependencies.iter().map(|dir| &dir.path).chain(included_by_policy).any(|path| workspace.wrote(path));
    let is_tracked = |delta: &Delta| !included_by_policy.iter().any(|path| path.is_within(&delta.path));
    let wrote_tracked = diff(locked.store(), starting_manifest(turn), trial.result)?.iter().any(is_tracked);
    Ok(wrote_tracked || wrote_ignored || has_own_git_work(&trial) || is_captured_in_part(&trial))
}

/// What a running turn has written so far.
pub fn snapshot_running(locked: &mut Locked<'_>, turn: &Turn) -> Answer<ViewVersion> {
    flush_if_open_workspace(locked, turn)?;
    let workspace = locked.workspace(&turn.thread)?;
    keep_worktrees(locked, &*workspace, turn)?;
    let capture = workspace.peek(starting_manifest(turn))?;
    Ok(ViewVersion { manifest: without_placeholders(locked.store(), turn, capture.result)?, mark: capture.written.0 })
}

/// The manifest that a running turn has made so far. Its command goes on, so a file may be half written.
pub fn written_so_far(locked: &mut Locked<'_>, turn: &Turn) -> Result<TreeId> {
    let capture = locked.workspace(&turn.thread)?.observe(starting_manifest(turn))?;
    without_placeholders(locked.store(), turn, capture.result)
}

/// Has the mapped pages of an open workspace written back, since no sandbox has stopped its writers. Any other turn
/// is flushed by its own client.
pub fn flush_if_open_workspace(locked: &mut Locked<'_>, turn: &Turn) -> Answer<()> {
    if locked.project.activity.runner_of(turn.id) == Some(Runner::Anybody) {
        let flushed = locked.files.workspaces.get(&turn.thread)?.flush_mappings();
        flushed.map_err(|error| ApiError::new(ErrorCode::Io, error.to_string()).advise(Advice::EndMappingProcess))?;
    }
    Ok(())
}

/// Seals the workspace, and adds a warning to the turn for whatever that leaves out.
fn seal_within_limits(locked: &Locked<'_>, workspace: &dyn Workspace, turn: &mut Turn) -> Result<Capture> {
    turn.warnings.retain(|warning| !IN_PART.contains(&warning.code));
    if workspace.has_lost_writes() {
        let message = "The daemon ended while this turn ran. What the turn wrote last is lost, unless it was synced.";
        warn(turn, WarningCode::LostWrites, message.into(), Vec::new());
    }
    let (start, bytes) = (starting_manifest(turn), locked.limits().new_bytes);
    workspace.limit_captures(CaptureLimit { bytes, cancellation: locked.cancellation().clone() });
    let (capture, code, why) = match workspace.seal(start) {
        // An engine that is stopping leaves the capture to the next one instead.
        Err(Fault::Cancelled) if !locked.core.is_stopping() => {
            workspace.limit_captures(CaptureLimit::quick());
            (workspace.seal(start), WarningCode::CaptureCancelled, "The capture was cancelled.".into())
        }
        capture => (
            capture,
            WarningCode::Limit,
            format!("The turn wrote more than {}. {RAISE_LIMITS}", ExceededLimit::NewBytes(bytes)),
        ),
    };
    workspace.limit_captures(CaptureLimit { bytes, ..CaptureLimit::default() });
    let capture = capture?;
    if !capture.left_out.is_empty() {
        warn(turn, code, format!("{why} The changes to these files are left out:"), capture.left_out.clone());
    }
    Ok(capture)
}

/// Warns if the project would pass a limit with the turn's changes, since no snapshot could be taken of it then.
fn warn_if_over_limits(locked: &mut Locked<'_>, turn: &mut Turn, deltas: &[Delta]) {
    let limits = locked.limits();
    let count = |kind| turn.changes.iter().filter(|change| change.kind == kind).count() as u64;
    let (created, deleted) = (count(ChangeKind::Create), count(ChangeKind::Delete));
    let before = locked.files.scanner.latest(locked.journal.store()).0.map_or(0, |listing| listing.totals.files);
    let size = |delta: &Delta| match delta.to {
        Found::Leaf(Leaf::File { size, .. }) => size,
        _ => 0,
    };
    let excess = if created > deleted && before + (created - deleted) > limits.files {
        ExceededLimit::Files(limits.files)
    } else if deltas.iter().map(size).fold(0, u64::saturating_add) > limits.new_bytes {
        ExceededLimit::NewBytes(limits.new_bytes)
    } else {
        return;
    };
    let message = format!("With this turn, the next snapshot would have more than {excess}. {RAISE_LIMITS}");
    warn(turn, WarningCode::Limit, message, Vec::new());
}

/// `result` without the mount points that the agent's own sandbox left. Those are the turn's placeholder paths that are
/// new, and are an empty directory or an empty read-only file.
fn without_placeholders(store: &Store, turn: &Turn, mut result: TreeId) -> Result<TreeId> {
    let mut paths = turn.origin.placeholders.clone();
    paths.sort();
    // What lies in a directory is removed before the directory is looked at.
    for path in paths.into_iter().rev() {
        let is_blank = match store.entry(result, &path)? {
            Some(Entry::File { size, mode, .. }) => size == 0 && mode & 0o222 == 0,
            Some(Entry::Dir { tree, .. }) => store.tree(tree)?.entries().is_empty(),
            _ => false,
        };
        if is_blank && store.entry(starting_manifest(turn), &path)?.is_none() {
            result = edit_tree(store, Some(result), &[(path, Found::Absent)])?;
        }
    }
    Ok(result)
}
