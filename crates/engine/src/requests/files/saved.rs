//! Requests about the project's tracked files as they are saved now. An ignored file may be a secret, and is not given.

use std::io::Write;

use neuron_model::api::*;
use neuron_model::{BlobId, Content, Entry, TreeId};
use neuron_worktree::is_metadata_name;

use crate::access::with_lock;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::projects::readers::InUse;

/// The most entries on a page of a directory.
const LISTED: usize = 500;
const LARGEST_READ: u64 = 64 << 20;

/// The project's manifest now. It can be read without the lock for as long as the second value lives.
pub(super) fn saved_files(engine: &Engine, place: &Place, context: &Context) -> Answer<(TreeId, InUse)> {
    with_lock(&engine.core, &*engine.core.find_or_create_project(place)?, &[], |locked| {
        let tree = locked.scan_changes(&context.progress)?.listing.tree;
        Ok((tree, engine.core.readers.keep(vec![Entry::Dir { tree, mode: 0 }])))
    })
}

pub fn list(engine: &Engine, ListFiles { place, dir, after, only }: ListFiles, context: &Context) -> Answer<FilesDoc> {
    let (root, _in_use) = saved_files(engine, &place, context)?;
    let tree = engine.store().entry(root, &dir)?.and_then(|entry| entry.tree());
    let tree = engine.store().tree(tree.ok_or_else(|| not_found(format!("{dir} is no tracked directory")))?)?;
    let is_wanted = |name: &[u8]| !is_metadata_name(name) && after.as_ref().is_none_or(|after| name > after.name());
    let group = |entry: &Entry| if entry.tree().is_some() { EntryGroup::Directories } else { EntryGroup::Others };
    let wanted =
        tree.entries().iter().filter(|(name, entry)| is_wanted(name) && only.is_none_or(|only| only == group(entry)));
    let mut entries = wanted.map(|(name, entry)| ListedFile {
        path: dir.join(name),
        r#type: entry.leaf().map(|leaf| EntryDoc::from(&leaf).r#type),
    });
    Ok(FilesDoc { entries: entries.by_ref().take(LISTED).collect(), more: entries.next().is_some() })
}

pub fn read(engine: &Engine, ReadFile { place, path }: ReadFile, context: &Context) -> Answer<()> {
    let (root, _in_use) = saved_files(engine, &place, context)?;
    match engine.store().entry(root, &path)? {
        Some(Entry::File { blob, size: ..=LARGEST_READ, .. }) => Ok(context.send_file(engine.store(), &path, blob)?),
        Some(Entry::File { .. }) => {
            Err(ApiError::new(ErrorCode::Limit, format!("{path} is over 64 MiB"))
                .advise(Advice::OpenWithAnotherProgram))
        }
        Some(Entry::Symlink { target }) => Ok(context.send(|out| out.write_all(&target))?),
        Some(_) => Err(usage(format!("{path} is a directory, is ignored, or cannot be read"))),
        None => Err(not_found(format!("the project has no {path}"))),
    }
}

pub fn version(engine: &Engine, ReadFilesVersion { place }: ReadFilesVersion, context: &Context) -> Answer<TreeId> {
    Ok(saved_files(engine, &place, context)?.0)
}

pub fn upload(
    engine: &Engine,
    Upload { bytes: Private(bytes), last }: Upload,
    context: &Context,
) -> Answer<Option<BlobId>> {
    let core = &engine.core;
    core.uploads.append(context.client, &bytes)?;
    last.then(|| core.uploads.finish(context.client, core.store(), &core.readers)).transpose()
}
