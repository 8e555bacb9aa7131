//! Keeps a turn from reading hidden files through git, and from taking them for deleted.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use neuron_git::{Git, Repository, index_without_files};
use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{
    Cancellation, Content, Entry, Found, IndexMove, Leaf, RelPath, Result, ThreadName, TreeId, Warning, WarningCode,
};
use neuron_planner::edit_tree;
use neuron_store_db::{Store, Trust};
use neuron_worktree::{HiddenPaths, Root, Scan};

use crate::base::Answer;
use crate::projects::locked::Locked;
use crate::vcs::findings::{in_project, in_repository};
use crate::workspaces::HiddenFiles;

/// How many hidden paths git is asked about by name.
const MOST_NAMED: usize = 1000;
const TIME_FOR_OBJECTS: Duration = Duration::from_secs(30);
/// Searching a long history could delay a turn by minutes.
const TIME_FOR_HISTORY: Duration = Duration::from_secs(2);

/// Whether the file at `path` in the repository in `dir` is hidden.
fn hides_in(hidden: &HiddenPaths, dir: &RelPath, path: &[u8]) -> bool {
    in_project(dir, path).is_some_and(|path| hidden.hides(&path, false))
}

/// `scan`, in which each index says that the hidden files are missing on purpose.
pub fn mark_in_indexes(store: &Store, root: &Root, hidden: &HiddenPaths, mut scan: Scan) -> Result<Scan> {
    for (dir, repository) in if hidden.is_empty() { Vec::new() } else { scan.repositories.clone() } {
        // Git reads a file again if it is as new as the index. With a later time, it could overlook an edit.
        let time = repository.git_dir.join("index").metadata().and_then(|found| found.modified());
        let time = time.unwrap_or_else(|_| SystemTime::now()).into();
        let mark = |tree| mark_in_index(store, &repository, tree, &|path| hides_in(hidden, &dir, path));
        scan = scan.with_metadata(store, root, &repository.git_dir, time, mark)?;
    }
    Ok(scan)
}

fn mark_in_index(
    store: &Store,
    repository: &Repository,
    git_dir: Option<TreeId>,
    is_hidden: &dyn Fn(&[u8]) -> bool,
) -> Result<TreeId> {
    let (path, mut edits) = (RelPath::root().join(b"index"), Vec::new());
    if let Some(&Entry::File { blob, size, mode }) = store.tree_or_empty(git_dir)?.get(b"index")
        && let Some(marked) = index_without_files(repository, &store.read(blob, 0, size as usize)?, is_hidden)
    {
        let (blob, size) = store.put_stream(&marked[..], marked.len() as u64, path.as_path(), Trust::Index)?;
        edits.push((path, Found::Leaf(Leaf::File { blob, size, mode })));
    }
    edit_tree(store, git_dir, &edits)
}

/// Takes the marks of [`mark_in_indexes`] out of a turn's changes to the index of the repository in `dir`.
pub fn without_marks(hidden: &HiddenPaths, dir: &RelPath, moves: &mut Vec<IndexMove>) {
    for (_, moved) in moves.iter_mut().filter(|(path, _)| hides_in(hidden, dir, path)) {
        if let Some(target) = &mut moved.target {
            target.skip_worktree = moved.expected.as_ref().is_some_and(|entry| entry.skip_worktree);
        }
    }
    moves.retain(|(_, moved)| moved.expected != moved.target);
}

/// Each repository of the project that git can be run in, with the hidden paths in it.
fn repositories<'a>(
    root: &'a Root,
    files: &'a HiddenFiles,
    cancellation: &'a Cancellation,
) -> impl Iterator<Item = (&'a RelPath, Git, Vec<&'a [u8]>)> {
    files.repositories.iter().filter_map(|dir| {
        let paths = files.paths.iter().filter_map(|path| path.below(dir)).filter(|path| !path.is_empty());
        Some((dir, Git::at(&root.join(dir), cancellation)?, paths.take(MOST_NAMED).collect()))
    })
}

fn object_files(root: &Root, files: &HiddenFiles, cancellation: &Cancellation) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for (dir, git, mut paths) in repositories(root, files, cancellation) {
        paths.retain(|path| {
            in_project(dir, path).and_then(|path| root.stamp(&path)).is_some_and(|stamp| stamp.kind().is_file())
        });
        let is_hidden = |path: &[u8]| hides_in(&files.hidden, dir, path);
        found.extend(git.within(TIME_FOR_OBJECTS).uncommitted_object_files(&is_hidden, &paths)?);
    }
    Ok(found)
}

/// Leaves the uncommitted versions of hidden files out of a workspace that has just been opened, and whose processes do not
/// run yet. The project's lock is released while git runs.
pub fn hide_objects(locked: &mut Locked<'_>, thread: &ThreadName) -> Answer<()> {
    let Some(files) = locked.files.workspaces.hidden_files(thread) else { return Ok(()) };
    let (root, cancellation) = (locked.root, locked.cancellation().clone());
    let objects = locked.released(|| object_files(root, &files, &cancellation)).map_err(|error| {
        ApiError::new(ErrorCode::Io, format!("git cannot say which of its objects hold hidden files: {error}"))
    })?;
    let workspace = locked.files.workspaces.get(thread)?;
    Ok(objects.iter().try_for_each(|object| workspace.hide(object))?)
}

/// A warning for each repository whose history has a hidden file. The project's lock is released while git runs.
pub fn history_warnings(locked: &mut Locked<'_>, thread: &ThreadName) -> Vec<Warning> {
    let Some(files) = locked.files.workspaces.hidden_files(thread) else { return Vec::new() };
    let (root, cancellation) = (locked.root, locked.cancellation().clone());
    let warn = |(dir, git, paths): (&RelPath, Git, Vec<&[u8]>)| {
        let (message, paths) = match git.within(TIME_FOR_HISTORY).files_in_history(&paths) {
            Ok(found) if found.is_empty() => return None,
            Ok(found) => (
                "Git's history has these hidden files, so a turn may read them there:".into(),
                found.iter().filter_map(|path| in_project(dir, path)).collect(),
            ),
            Err(why) => (format!("Git's history{} may have hidden files: {why}.", in_repository(dir)), Vec::new()),
        };
        Some(Warning::new(WarningCode::HiddenInHistory, message, paths))
    };
    locked.released(|| {
        repositories(root, &files, &cancellation).filter(|(.., paths)| !paths.is_empty()).filter_map(warn).collect()
    })
}
