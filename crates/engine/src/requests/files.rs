//! Requests about the project's tracked files as they are saved now. An ignored file may be a secret, and is not given.

use std::io::Write;

use neuron_model::api::*;
use neuron_model::{Content, Entry, Leaf, RelPath, Result, TreeId};
use neuron_planner::plain_text;
use neuron_store_db::Store;
use neuron_worktree::is_metadata_name;
use rayon::prelude::*;

use crate::access::with_lock;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::projects::readers::InUse;

/// The most entries on a page of a directory.
const LISTED: usize = 500;
/// The most names, and the most lines, that a search finds.
const MATCHES: usize = 100;
/// The most bytes of a line that are quoted.
const QUOTED: usize = 200;
/// Files are searched in batches of this many, and a search ends with the batch in which it has found enough.
const BATCH: usize = 512;
const LARGEST_READ: u64 = 64 << 20;

/// The project's manifest now. It can be read without the lock for as long as the second value lives.
fn saved_files(engine: &Engine, place: &Place, context: &Context) -> Answer<(TreeId, InUse)> {
    with_lock(&engine.core, &*engine.core.find_or_create_project(place)?, |locked| {
        let tree = locked.scan_changes(&context.progress)?.listing.tree;
        Ok((tree, engine.core.readers.keep(vec![Entry::Dir { tree, mode: 0 }])))
    })
}

pub fn list(engine: &Engine, ListFiles { place, dir, after }: ListFiles, context: &Context) -> Answer<FilesDoc> {
    let (root, _in_use) = saved_files(engine, &place, context)?;
    let tree = engine.store().entry(root, &dir)?.and_then(|entry| entry.tree());
    let tree = engine.store().tree(tree.ok_or_else(|| not_found(format!("{dir} is no tracked directory")))?)?;
    let is_wanted = |name: &[u8]| !is_metadata_name(name) && after.as_ref().is_none_or(|after| name > after.name());
    let mut entries = tree.entries().iter().filter(|(name, _)| is_wanted(name)).map(|(name, entry)| ListedFile {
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

pub fn search(engine: &Engine, SearchFiles { place, query }: SearchFiles, context: &Context) -> Answer<MatchesDoc> {
    if query.is_empty() {
        return Err(usage("there is nothing to search for"));
    }
    let (store, query) = (&**engine.store(), query.to_ascii_lowercase());
    let (root, _in_use) = saved_files(engine, &place, context)?;
    let mut files = Vec::new();
    add_files(store, &RelPath::root(), root, &mut files)?;
    let is_named = |path: &&RelPath| String::from_utf8_lossy(path.as_bytes()).to_ascii_lowercase().contains(&query);
    let named = files.iter().map(|(path, _)| path).filter(is_named).take(MATCHES + 1);
    let mut matches: Vec<_> =
        named.map(|path| FileMatch { path: path.clone(), line: None, text: String::new() }).collect();

    let mut lines = Vec::new();
    for batch in files.chunks(BATCH) {
        context.cancellation().check()?;
        let search = |(path, leaf): &(RelPath, Leaf)| {
            Ok(plain_text(store, Some(leaf))?.map(|text| lines_with(path, &text, &query)).unwrap_or_default())
        };
        lines.extend(batch.par_iter().map(search).collect::<Result<Vec<_>>>()?.concat());
        if lines.len() > MATCHES {
            break;
        }
    }
    let more = matches.len().max(lines.len()) > MATCHES;
    matches.truncate(MATCHES);
    matches.extend(lines.into_iter().take(MATCHES));
    Ok(MatchesDoc { matches, more })
}

/// Adds each file and link at or below `dir`, whose tree is `tree`.
fn add_files(store: &Store, dir: &RelPath, tree: TreeId, files: &mut Vec<(RelPath, Leaf)>) -> Result<()> {
    for (name, entry) in store.tree(tree)?.entries() {
        match entry.tree() {
            Some(tree) => add_files(store, &dir.join(name), tree, files)?,
            None => files.extend(entry.leaf().map(|leaf| (dir.join(name), leaf))),
        }
    }
    Ok(())
}

/// The lines of `text` that have the lower-case `query`, each quoted from a little before it.
fn lines_with(path: &RelPath, text: &[u8], query: &str) -> Vec<FileMatch> {
    let text = String::from_utf8_lossy(text);
    let folded = text.to_ascii_lowercase();
    if !folded.contains(query) {
        return Vec::new();
    }
    let found = folded.lines().zip(text.lines()).zip(1..).filter_map(|((folded, line), number)| {
        let rest = line[line.floor_char_boundary(folded.find(query)?.saturating_sub(24))..].trim_start();
        Some(FileMatch {
            path: path.clone(),
            line: Some(number),
            text: rest[..rest.floor_char_boundary(QUOTED)].into(),
        })
    });
    found.take(MATCHES + 1).collect()
}
