//! Requests that look after the store, or a thread's scratch.

use neuron_model::api::*;
use neuron_model::{At, RelPath, ScratchUndo, ThreadName};
use neuron_planner::Secret;
use neuron_store_db::DeadBytes;

use crate::access::{with_lock_at, with_thread};
use crate::base::context::Context;
use crate::base::reservations::Resource;
use crate::base::{Answer, errors};
use crate::engine::Engine;
use crate::projects::locked::Locked;
use crate::turns::scratch_drops::{forget_cleared_scratch, release_kept_files};
use crate::upkeep;
use crate::upkeep::collect::sweep;

pub fn collect(engine: &Engine, request: Collect, context: &Context) -> Answer<CollectionDoc> {
    upkeep::collect::collect(&engine.core, request, context.cancellation())
}

pub fn usage(engine: &Engine, _: Usage, _: &Context) -> Answer<UsageDoc> {
    upkeep::usage::usage(&engine.core)
}

pub fn fsck(engine: &Engine, request: Fsck, context: &Context) -> Answer<FsckDoc> {
    if request.repair {
        upkeep::fsck::repair(&engine.core, &context.progress)
    } else {
        upkeep::fsck::report(&engine.core, &context.progress)
    }
}

pub fn purge(engine: &Engine, Purge { place, path, dry_run }: Purge, context: &Context) -> Answer<PurgeDoc> {
    let report = with_lock_at(&engine.core, &place, context, &[Resource::Project], |locked| {
        upkeep::purge::purge(locked, locked.project.paths.relative(&place, &path)?, dry_run)
    })?;
    if !dry_run {
        erase_purged(engine)?;
    }
    Ok(report)
}

pub fn purge_text(engine: &Engine, request: PurgeText, context: &Context) -> Answer<TextPurgeDoc> {
    let PurgeText { place, text: Private(text), dry_run } = request;
    let secret = Secret::new(&text).ok_or_else(|| {
        errors::usage(format!("the text must have from {} to {} bytes", Secret::SHORTEST, Secret::LONGEST))
    })?;
    let no_sweep = engine.store().pause_sweeps();
    let report = with_lock_at(&engine.core, &place, context, &[Resource::Project], |locked| {
        upkeep::purge_text::purge_text(locked, &secret, dry_run)
    })?;
    drop(no_sweep);
    if !dry_run {
        erase_purged(engine)?;
    }
    Ok(report)
}

pub fn erase_purged(engine: &Engine) -> Answer<()> {
    engine.core.uploads.forget_finished();
    engine.reviews.close_all();
    engine.core.host().content_purged().at("refresh", "a history mount")?;
    sweep(&engine.core, DeadBytes::Erase)
}

pub fn list_scratch(engine: &Engine, request: ListScratch, context: &Context) -> Answer<ScratchDoc> {
    with_lock_at(&engine.core, &request.place, context, &[], |locked| scratch_of(locked, &request.thread))
}

/// Without paths, all of the thread's scratch is dropped.
pub fn clear_scratch(
    engine: &Engine,
    ClearScratch { place, thread, paths }: ClearScratch,
    context: &Context,
) -> Answer<ScratchDoc> {
    with_thread(&engine.core, &place, context, &thread, |locked| {
        let paths =
            if paths.is_empty() { vec![RelPath::root()] } else { locked.project.paths.all_relative(&place, &paths)? };
        if locked.project.is_registered() {
            locked.refuse_unless_idle(&thread)?;
            locked.files.workspaces.clear_scratch(&thread, &paths)?;
            forget_cleared_scratch(locked.journal, &thread, &paths)?;
            release_kept_files(locked.journal, &thread, &*locked.files.workspaces.get(&thread)?)?;
        }
        scratch_of(locked, &thread)
    })
}

/// The thread's scratch, without what its next turn will drop.
fn scratch_of(locked: &mut Locked<'_>, thread: &ThreadName) -> Answer<ScratchDoc> {
    if !locked.files.workspaces.threads()?.contains(thread) {
        return Ok(ScratchDoc::default());
    }
    let (workspace, record) = (locked.files.workspaces.get(thread)?, locked.journal.thread(thread)?);
    let undos = locked.journal.scratch_to_take_back(&record)?;
    let mut scratch = workspace.scratch();
    scratch.retain(|(path, _)| {
        let is_unwanted = record.unwanted.iter().any(|gone| path.is_within(gone) || gone.is_within(path));
        !is_unwanted && !undos.iter().flat_map(ScratchUndo::cleared).any(|gone| path.is_within(gone))
    });
    Ok(ScratchDoc {
        scratch: scratch.into_iter().map(|(path, bytes)| ScratchEntry { path: path.into(), bytes }).collect(),
        caches: workspace.cache_scratch().into_iter().map(|(path, bytes)| ScratchEntry { path, bytes }).collect(),
    })
}
