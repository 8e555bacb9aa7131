//! The plans for the person's own changes: saving a file, renaming and deleting. They move no turn.

use neuron_model::{
    BlobId, Bytes, Content, Entry, Found, Leaf, OpId, ProjectFiles, Reason, ReasonCode, RelPath, ThreadName,
};
use neuron_planner::{Delta, OnDivergence, Outline};
use neuron_worktree::{Live, Progress, is_metadata_name};

use crate::base::Answer;
use crate::base::errors::{not_found, usage};
use crate::editors::buffers::Buffers;
use crate::plans::planning::{PlanParts, carry_over};
use crate::projects::locked::Locked;
use crate::vcs::guard::refuse_metadata;

const NEW_FILE_MODE: u32 = 0o644;

/// The plain file that is at `path` now, if there is one. Refuses a path at which no file can be saved.
fn present_file(locked: &Locked<'_>, live: &Live<'_>, path: &RelPath) -> Answer<Option<Leaf>> {
    refuse_metadata(locked, std::slice::from_ref(path))?;
    if path.is_root() {
        return Err(usage(format!("'{path}' is not a file that can be saved")));
    }
    match live.look(path)? {
        Found::Leaf(file @ Leaf::File { .. }) => Ok(Some(file)),
        Found::Absent => Ok(None),
        _ => Err(usage(format!("{path} is not a plain file that can be read"))),
    }
}

fn blocked(code: ReasonCode, path: &RelPath) -> Outline {
    Outline { reasons: vec![Reason::at(code, path)], ..Outline::default() }
}

/// `base` is the content that the person began to edit, or `None` for a new file.
pub fn save(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    path: RelPath,
    base: Option<Bytes>,
    content: &Bytes,
    on_divergence: OnDivergence,
) -> Answer<Outline> {
    let live = locked.live();
    let mode = present_file(locked, &live, &path)?.map_or(NEW_FILE_MODE, |file| file.mode());
    let file =
        |bytes: &Bytes| locked.store().put(bytes).map(|blob| Leaf::File { blob, size: bytes.len() as u64, mode });
    let delta = Delta { path, from: base.as_ref().map(file).transpose()?.into(), to: Found::Leaf(file(content)?) };
    Ok(carry_over(locked, buffers, &live, &[delta], on_divergence)?)
}

/// Makes the outline of a save of `path` into an automatic save, which amends the save `continues` if it can.
pub fn autosave(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    thread: &ThreadName,
    path: &RelPath,
    outline: Outline,
    continues: Option<OpId>,
) -> Answer<PlanParts> {
    // Nobody has asked for the change to be merged into an editor's unsaved text.
    if buffers.may_be_unsaved(path) {
        return Ok(PlanParts::plain(thread, blocked(ReasonCode::Editor, path)));
    }
    let mut parts = PlanParts::plain(thread, outline);
    if let (Some(previous), [action]) = (continues, &parts.outline.actions[..])
        && let Some(first) = locked.journal.amended_by(thread, previous, action)?
    {
        parts.history.amends = Some(first);
        parts.history.thread_version = Some(locked.journal.thread(thread)?.version);
    }
    Ok(parts)
}

/// Writes an upload. `base` is the hash of the file that it replaces, or `None` for a new file.
pub fn write(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    path: RelPath,
    base: Option<BlobId>,
    upload: BlobId,
) -> Answer<Outline> {
    let (live, size) = (locked.live(), locked.core.uploads.size_of(upload)?);
    let present = present_file(locked, &live, &path)?;
    if present.as_ref().and_then(Leaf::hash) != base {
        return Ok(blocked(ReasonCode::Changed, &path));
    }
    let mode = present.as_ref().map_or(NEW_FILE_MODE, Leaf::mode);
    let delta = Delta { path, from: present.into(), to: Found::Leaf(Leaf::File { blob: upload, size, mode }) };
    Ok(carry_over(locked, buffers, &live, &[delta], OnDivergence::Exact)?)
}

/// Deletes what is tracked at and below `from`. With `to`, the same is made there.
pub fn move_or_remove(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    from: RelPath,
    to: Option<RelPath>,
    progress: &Progress,
) -> Answer<Outline> {
    if from.is_root() {
        return Err(usage("that is the whole project"));
    }
    let manifest = locked.scan(progress)?.listing.tree;
    refuse_metadata(locked, &Vec::from_iter(to.iter().chain([&from]).cloned()))?;
    let (store, live) = (locked.store(), locked.live());
    let top = store.entry(manifest, &from)?.ok_or_else(|| not_found(format!("the project has no {from}")))?;
    if matches!(top, Entry::Borrowed | Entry::Unreadable) {
        return Err(usage(format!("{from} is ignored, or cannot be read")));
    }
    if let Some(to) = &to {
        if to.is_within(&from) {
            return Err(usage(format!("{from} cannot be moved to itself, or into itself")));
        }
        if live.look(to)? != Found::Absent {
            return Err(usage(format!("there is something at {to} already")));
        }
    }

    let (mut deltas, mut waiting) = (Vec::new(), vec![(from, to, top)]);
    while let Some((old, new, entry)) = waiting.pop() {
        let Some(leaf) = entry.leaf() else { continue };
        for (name, inner) in store.tree_or_empty(entry.tree())?.entries() {
            if is_metadata_name(name) {
                return Err(usage(format!("{old} is a checkout, whose files would be parted from its history")));
            }
            waiting.push((old.join(name), new.as_ref().map(|new| new.join(name)), inner.clone()));
        }
        deltas.extend(new.map(|path| Delta { path, from: Found::Absent, to: Found::Leaf(leaf.clone()) }));
        deltas.push(Delta { path: old, from: Found::Leaf(leaf), to: Found::Absent });
    }
    deltas.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(carry_over(locked, buffers, &live, &deltas, OnDivergence::Exact)?)
}
