//! Describing one version of a file, and reading any part of it, wherever that version is kept.

use std::io::Write;

use neuron_journal::Stored;
use neuron_model::api::*;
use neuron_model::{Content, Entry, Leaf, RelPath, TreeId};
use neuron_store_db::Store;

use super::saved::saved_files;
use crate::access::{self, with_turn};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::projects::readers::InUse;
use crate::turns::conflicts::{Conflict, look_at_waiting};

/// The most bytes that are read from the store at once.
const PIECE: u64 = 1 << 20;

fn leaf_in(store: &Store, manifest: TreeId, path: &RelPath) -> Answer<Option<Leaf>> {
    match store.entry(manifest, path)? {
        Some(Entry::Borrowed) => Err(usage(format!("{path} is ignored, so its content is not kept"))),
        Some(Entry::Unreadable) => Err(usage(format!("{path} could not be read"))),
        entry => Ok(entry.and_then(|entry| entry.leaf())),
    }
}

/// What `source` has at `path`. Its content can be read for as long as the second value lives.
fn locate(engine: &Engine, request: &FindContent, context: &Context) -> Answer<(Leaf, InUse)> {
    let (FindContent { place, path, source }, store) = (request, &**engine.store());
    let keep = |leaf: Option<Leaf>| {
        let leaf = leaf.ok_or_else(|| not_found(format!("there is no {path}")))?;
        let in_use = engine.core.readers.keep(Vec::from_iter(leaf.entry()));
        Ok((leaf, in_use))
    };
    match source {
        ContentSource::File => {
            let (manifest, _in_use) = saved_files(engine, place, context)?;
            keep(leaf_in(store, manifest, path)?)
        }
        ContentSource::Revision { rev } => {
            let ((_, journal), rev) = (access::read(&engine.core, place)?, rev.parse()?);
            // A tree may be stored here outside the project's lock, where a sweep would not wait for it.
            let _no_sweep = store.pause_sweeps();
            keep(match journal.resolve(rev)? {
                Stored::Whole(manifest) => leaf_in(store, manifest, path)?,
                Stored::Paths(leaves) => match leaves.into_iter().find(|(own, _)| own == path) {
                    Some((_, leaf)) => leaf,
                    None => leaf_in(store, journal.project_at(journal.time_of(rev)?)?, path)?,
                },
            })
        }
        ContentSource::Review { snapshot, after } => {
            let review = engine.reviews.current(&engine.core, snapshot, context)?;
            keep(if *after { review.after(path)? } else { review.before(path)? }.cloned())
        }
        ContentSource::Conflict { turn, side } => with_turn(&engine.core, place, context, *turn, |locked| {
            let (turn, conflict) =
                look_at_waiting(locked, *turn, |locked, buffers, turn| Conflict::read(locked, buffers, turn, path))?;
            keep(conflict.side(&turn, *side))
        }),
    }
}

pub fn find(engine: &Engine, request: FindContent, context: &Context) -> Answer<ContentDoc> {
    let (leaf, _) = locate(engine, &request, context)?;
    let EntryDoc { r#type, mode, hash } = (&leaf).into();
    let (size, target) = match leaf {
        Leaf::File { size, .. } => (size, None),
        Leaf::Symlink { target } => (target.len() as u64, Some(target)),
        Leaf::Dir { .. } => (0, None),
    };
    Ok(ContentDoc { r#type, mode, hash, size, target })
}

pub fn read(engine: &Engine, request: ReadContent, context: &Context) -> Answer<()> {
    let ReadContent { place, path, source, hash, offset, length } = request;
    let (leaf, _in_use) = locate(engine, &FindContent { place, path: path.clone(), source }, context)?;
    if leaf.hash() != Some(hash) {
        return Err(ApiError::new(ErrorCode::Stale, format!("{path} has changed")).paths(vec![path]));
    }
    let end = offset.saturating_add(length);
    match leaf {
        Leaf::File { blob, size, .. } => {
            for start in (offset..end.min(size)).step_by(PIECE as usize) {
                let piece = engine.store().read(blob, start, PIECE.min(end - start) as usize);
                let piece = piece.map_err(|fault| fault.in_file(&path))?;
                context.send(|out| out.write_all(&piece))?;
            }
        }
        Leaf::Symlink { target } => {
            let [start, end] = [offset, end].map(|at| at.min(target.len() as u64) as usize);
            context.send(|out| out.write_all(&target[start..end]))?;
        }
        Leaf::Dir { .. } => {}
    }
    Ok(())
}
