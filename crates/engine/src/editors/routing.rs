//! Decides how each action reaches the person: on the disk, or in a buffer.

use neuron_model::api::{Advice, ApiError, Buffer, BufferEdit, ErrorCode};
use neuron_model::{Action, BlobId, History, Leaf, Plan, Reason, ReasonCode, RelPath, Result, StackMove};
use neuron_planner::{Outline, line_edits, merge_text, plain_text};

use super::buffers::{BufferState, Buffers, Unavailable, text_of};

/// A change to one buffer.
pub struct BufferChange {
    pub edit: BufferEdit,
    /// The hashes of the buffer's text before and after the change.
    pub hashes: [BlobId; 2],
    /// Whether the buffer had no unsaved text, so that it is saved after the change.
    pub is_clean: bool,
}

enum Destination {
    Disk,
    /// The disk, after which the editor reads a clean buffer again.
    DiskThenReload,
    Buffer(BufferChange),
    /// The unsaved text has the change already.
    Nowhere,
    Blocked(ReasonCode),
}

/// The actions of a plan that concern the editor.
#[derive(Default)]
pub struct Routes {
    pub changes: Vec<BufferChange>,
    pub reloads: Vec<RelPath>,
}

/// Why the editors no longer allow a plan as it was made.
pub struct Unroutable {
    pub error: ApiError,
    /// Set if the cause may soon pass.
    pub editor: Option<Unavailable>,
}

/// `None` if the editor could not show `after` in this buffer.
fn into_buffer(path: &RelPath, buffer: &Buffer, before: &[u8], after: &[u8]) -> Option<Destination> {
    let (edits, format) = line_edits(&buffer.lines.as_ref()?.0, buffer.format, after)?;
    let edit = BufferEdit { path: path.clone(), revision: buffer.revision.clone(), edits, format };
    Some(Destination::Buffer(BufferChange {
        edit,
        hashes: [before, after].map(BlobId::of),
        is_clean: !buffer.modified,
    }))
}

fn destination(buffers: &Buffers<'_>, action: &Action, history: &History) -> Result<Destination> {
    let Action { path, expected, target } = action;
    let blocked = Destination::Blocked(ReasonCode::Editor);
    let buffer = match buffers.state_of(path) {
        _ if buffers.editors.is_reported_unsaved(path) => return Ok(blocked),
        BufferState::Unloaded => return Ok(Destination::Disk),
        BufferState::Unknown => return Ok(blocked),
        BufferState::Loaded(buffer) => buffer,
    };
    // An editor's write keeps the permission bits, and cannot remove a file.
    let keeps_mode = expected.as_ref().is_none_or(|old| Some(old.mode()) == target.as_ref().map(Leaf::mode));
    let store = buffers.journal.store();
    let (old, new) = (plain_text(store, expected.as_ref())?, plain_text(store, target.as_ref())?);
    let texts = text_of(&buffer).zip(new).filter(|_| buffer.editable && keeps_mode);
    if !buffer.modified {
        let texts = texts.filter(|(shown, _)| old.as_ref() == Some(shown));
        let in_buffer = texts.and_then(|(shown, new)| into_buffer(path, &buffer, &shown, &new));
        return Ok(in_buffer.unwrap_or(Destination::DiskThenReload));
    }
    let Some((shown, new)) = texts.filter(|_| old.is_some() == expected.is_some()) else { return Ok(blocked) };
    let resolved = match history.subject {
        Some(turn) if history.landing.is_some() => buffers.journal.resolution_for(turn, path, &shown)?,
        _ => None,
    };
    let merged = match (resolved, old) {
        (Some(resolved), _) => Some(resolved.to_vec()),
        (None, Some(old)) => merge_text(&old, &shown, &new),
        // As on the disk, two files that were made under one name agree or conflict.
        (None, None) => (shown == new).then_some(new),
    };
    Ok(match merged {
        None => Destination::Blocked(ReasonCode::Conflict),
        Some(merged) if merged == shown => Destination::Nowhere,
        Some(merged) => into_buffer(path, &buffer, &shown, &merged).unwrap_or(blocked),
    })
}

/// Fits a plan that is being made to what editors have loaded. Returns the paths at which one stands in the way.
pub fn fit_to_editors(buffers: &Buffers<'_>, outline: &mut Outline, history: &mut History) -> Result<Vec<RelPath>> {
    if buffers.owner().is_lost()
        && let Some(first) = outline.actions.first()
    {
        let first = first.path.clone();
        outline.reasons.push(Reason::general(ReasonCode::Editor));
        return Ok(vec![first]);
    }
    let mut blocked = Vec::new();
    for action in std::mem::take(&mut outline.actions) {
        let path = action.path.clone();
        match destination(buffers, &action, history)? {
            Destination::Nowhere => {
                history.unsaved.push(path);
                continue;
            }
            Destination::Blocked(ReasonCode::Conflict) if matches!(history.stack, StackMove::Settle(_)) => {
                outline.skipped.push(path);
                continue;
            }
            Destination::Blocked(code) => {
                outline.reasons.push(Reason::at(code, &path));
                blocked.push(path);
            }
            Destination::Buffer(BufferChange { is_clean: false, .. }) => history.unsaved.push(path),
            _ => {}
        }
        outline.actions.push(action);
    }
    outline.skipped.sort();
    Ok(blocked)
}

/// The loaded files among `actions`, if the editor could make no edit now.
pub fn not_editable_now(buffers: &Buffers<'_>, actions: &[Action]) -> Vec<RelPath> {
    if !buffers.cannot_edit() {
        return Vec::new();
    }
    let paths = actions.iter().map(|action| &action.path);
    paths.filter(|path| matches!(buffers.state_of(path), BufferState::Loaded(_))).cloned().collect()
}

/// Routes a plan that is about to be applied.
pub fn route(buffers: &Buffers<'_>, plan: &Plan) -> Result<Routes, Unroutable> {
    let stale = |why: &str, advice| ApiError::new(ErrorCode::Stale, why).advise(advice);
    if !plan.actions.is_empty() && buffers.owner().is_lost() {
        let error = stale("the project's editor has lost its connection", Advice::BindOrReleaseEditor);
        return Err(Unroutable { error, editor: Some(Unavailable::Absent) });
    }
    let (mut routes, mut changed) = (Routes::default(), Vec::new());
    for action in &plan.actions {
        let was_unsaved = plan.history.unsaved.binary_search(&action.path).is_ok();
        let found = destination(buffers, action, &plan.history);
        match found.map_err(|fault| Unroutable { error: fault.into(), editor: None })? {
            Destination::Disk if !was_unsaved => {}
            Destination::DiskThenReload if !was_unsaved => routes.reloads.push(action.path.clone()),
            Destination::Buffer(change) if change.is_clean != was_unsaved => routes.changes.push(change),
            _ => changed.push(action.path.clone()),
        }
    }
    if !changed.is_empty() {
        let why = "the plan is stale: these paths are no longer as they were in an editor";
        let error = stale(why, Advice::NothingWrittenPlanAgain).paths(changed);
        return Err(Unroutable { error, editor: buffers.unavailable() });
    }
    let not_editable = not_editable_now(buffers, &plan.actions);
    if !not_editable.is_empty() {
        let error = stale("the editor is in the middle of something", Advice::LeaveEditorMode).paths(not_editable);
        return Err(Unroutable { error, editor: Some(Unavailable::InUse) });
    }
    Ok(routes)
}
