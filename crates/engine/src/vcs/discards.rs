//! Finds the files whose uncommitted changes a turn took back to HEAD.
//!
//! What git checks out can differ from what it stores: line ends are converted, and filters such as LFS run. No filter
//! is run here, since its program may be a file that a turn wrote. The turn's own git has run it already, and has
//! recorded in the turn's index which files are as it checked them out. So a file went back to HEAD if
//!
//! - it has the content that git stores for it in HEAD, exactly or but for CRLF line ends; or
//! - the turn's index gives HEAD's object for it, with the size and mtime that the file has at the end of the turn.

use std::collections::BTreeMap;
use std::io;

use neuron_git::{CheckedOut, CommitReader, Committed, Repository, checked_out};
use neuron_model::{
    BlobId, Cancellation, Content, Found, Head, Leaf, Reason, ReasonCode, RelPath, Result, Time, TreeId,
};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_workspace::Workspace;

use super::findings::Findings;
use super::replica::{is_index, write_out};
use crate::projects::locked::Locked;

/// A larger file is not read to compare it without its CRs. The index still tells if git checked it out.
const LARGEST_TEXT: u64 = 16 << 20;

/// Completes the sentence "Git could not tell …".
const QUESTION: &str = "whether the turn discards uncommitted work";

/// The files to which a turn gave new content in one repository.
pub struct ChangedFiles<'a> {
    at_start: Head,
    /// `None` if the repository is no longer there.
    repository: Option<Repository>,
    deltas: Vec<&'a Delta>,
    /// `None` unless the turn wrote the repository's index.
    index: Option<TurnsIndex>,
}

struct TurnsIndex {
    /// Holds the index, and the shared indexes that it may refer to.
    tree: TreeId,
    /// For each of the deltas, the file's mtime at the end of the turn.
    mtimes: Vec<Option<Time>>,
}

/// A changed file that may be as it is in HEAD.
struct Suspect<'a> {
    delta: &'a Delta,
    /// The file's path in its repository.
    path: &'a [u8],
    is_checked_out: bool,
}

/// The innermost repository that `path` is in.
pub fn owner<'a>(heads: &'a [Head], path: &RelPath) -> Option<&'a Head> {
    heads.iter().filter(|head| path.is_within(&head.repository)).max_by_key(|head| head.repository.as_bytes().len())
}

/// The hash of a file's content or a link's target.
pub fn hash(side: &Found) -> Option<BlobId> {
    side.clone().leaf().as_ref().and_then(Leaf::hash)
}

/// Sorts the deltas by repository, and takes from the workspace what the search for discarded work needs.
pub fn changed_files<'a>(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    heads: &[Head],
    deltas: &'a [Delta],
) -> Result<Vec<ChangedFiles<'a>>> {
    let mut by_repository: BTreeMap<&RelPath, (&Head, Vec<&Delta>)> = BTreeMap::new();
    for delta in deltas.iter().filter(|delta| hash(&delta.to).is_some() && hash(&delta.to) != hash(&delta.from)) {
        if let Some(head) = owner(heads, &delta.path) {
            by_repository.entry(&head.repository).or_insert((head, Vec::new())).1.push(delta);
        }
    }
    let mut changed = Vec::new();
    for (dir, (head, deltas)) in by_repository {
        let repository = Repository::of_checkout(&locked.root.join(dir));
        let mut index = None;
        if let Some(Repository { git_dir, .. }) = &repository
            && head.commit.is_some()
            && workspace.wrote_any(git_dir, &["index"])?
            && let Some(tree) = workspace.store_entries(git_dir, &is_index)?
        {
            let mtimes = deltas.iter().map(|delta| workspace.modified(&locked.root.join(&delta.path)));
            index = Some(TurnsIndex { tree, mtimes: mtimes.collect::<Result<_>>()? });
        }
        changed.push(ChangedFiles { at_start: head.clone(), repository, deltas, index });
    }
    Ok(changed)
}

impl ChangedFiles<'_> {
    pub fn index_tree(&self) -> Option<TreeId> {
        self.index.as_ref().map(|index| index.tree)
    }

    pub fn find_discarded_work(
        &self,
        store: &Store,
        cancellation: &Cancellation,
        findings: &mut Findings,
    ) -> Result<()> {
        let Head { repository: dir, commit, failure, .. } = &self.at_start;
        if let Some(failure) = failure {
            findings.git_failed(dir, "where HEAD was when the turn began", failure);
        }
        let Some(commit) = commit else { return Ok(()) };
        let Some(repository) = &self.repository else {
            findings.git_failed(dir, QUESTION, "the repository is no longer there");
            return Ok(());
        };
        let reader = CommitReader { git_dir: &repository.git_dir, commit, cancellation };
        match discarded_among(store, self, repository, &reader) {
            Ok(paths) => findings.reasons.extend(paths.iter().map(|path| Reason::at(ReasonCode::DiscardsWork, path))),
            // The store's own failures are not git's.
            Err(error) => match error.downcast() {
                Ok(fault) => return Err(fault),
                Err(error) => findings.git_failed(dir, QUESTION, error),
            },
        }
        Ok(())
    }
}

/// `reader` reads the commit that was HEAD when the turn began.
fn discarded_among(
    store: &Store,
    files: &ChangedFiles<'_>,
    repository: &Repository,
    reader: &CommitReader<'_>,
) -> io::Result<Vec<RelPath>> {
    let dir = &files.at_start.repository;
    let paths: Vec<_> = files.deltas.iter().map(|delta| delta.path.below(dir).unwrap_or_default()).collect();
    let committed = reader.files(&paths)?;
    if committed.iter().all(Option::is_none) {
        return Ok(Vec::new());
    }
    let indexed = indexed_by_turn(store, files.index_tree(), repository, &paths)?;

    let mut suspects = Vec::new();
    for (number, (&delta, committed)) in files.deltas.iter().zip(committed).enumerate() {
        let Some(committed) = committed else { continue };
        let mtime = files.index.as_ref().and_then(|index| index.mtimes[number]);
        let is_checked_out = match (&delta.to, &indexed[number], mtime) {
            (&Found::Leaf(Leaf::File { size, .. }), Some(indexed), Some(mtime)) => {
                indexed.object == committed.object && indexed.describes(size, mtime)
            }
            _ => false,
        };
        if is_checked_out || has_size_of(store, &delta.to, &committed)? {
            suspects.push(Suspect { delta, path: paths[number], is_checked_out });
        }
    }
    if suspects.is_empty() {
        return Ok(Vec::new());
    }

    let paths: Vec<_> = suspects.iter().map(|suspect| suspect.path).collect();
    let mut discarded = Vec::new();
    for (suspect, stored) in suspects.iter().zip(reader.hashes(&paths)?) {
        let Delta { path, from, to } = suspect.delta;
        let is_as_stored = |side: &Found| -> Result<bool> {
            Ok(hash(side) == stored || with_lf(store, side)?.is_some_and(|text| Some(BlobId::of(&text)) == stored))
        };
        // A file that was as git stores it had no uncommitted change. `git lfs pull` replaces such files.
        if hash(to) == stored || ((suspect.is_checked_out || is_as_stored(to)?) && !is_as_stored(from)?) {
            discarded.push(path.clone());
        }
    }
    Ok(discarded)
}

/// What the turn's index, which is in the tree `index`, says of each path.
fn indexed_by_turn(
    store: &Store,
    index: Option<TreeId>,
    repository: &Repository,
    paths: &[&[u8]],
) -> io::Result<Vec<Option<CheckedOut>>> {
    if let Some(tree) = index {
        let copy = write_out(store, tree, &is_index)?;
        if copy.path().join("index").is_file() {
            return checked_out(&copy.path().join("index"), repository, paths);
        }
    }
    Ok(vec![None; paths.len()])
}

/// Whether `side` is as long as the committed file, as it is or with LF line ends. This saves asking git for content.
fn has_size_of(store: &Store, side: &Found, committed: &Committed) -> Result<bool> {
    Ok(match *side {
        Found::Leaf(Leaf::File { size, .. }) if size > committed.size => {
            with_lf(store, side)?.is_some_and(|text| text.len() as u64 == committed.size)
        }
        Found::Leaf(Leaf::File { size, .. }) => size == committed.size,
        _ => true,
    })
}

/// A file's content with each CRLF made an LF. `None` for anything but a file of a size that can be held.
pub fn with_lf(store: &Store, side: &Found) -> Result<Option<Vec<u8>>> {
    let &Found::Leaf(Leaf::File { blob, size: size @ ..=LARGEST_TEXT, .. }) = side else { return Ok(None) };
    let content = store.read(blob, 0, size as usize)?;
    if !content.contains(&b'\r') {
        return Ok(Some(content));
    }
    let mut text = Vec::with_capacity(content.len());
    for line in content.split_inclusive(|&b| b == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(bare) => {
                text.extend_from_slice(bare);
                text.push(b'\n');
            }
            None => text.extend_from_slice(line),
        }
    }
    Ok(Some(text))
}
