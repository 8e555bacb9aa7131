//! What a turn starts from, and where its files then are.

use std::io;
use std::path::{Path, PathBuf};

use neuron_model::{Fault, RelPath};
use neuron_worktree::{HiddenPaths, Scan};

/// What the next turn starts from.
pub struct Base<'a> {
    /// The project's directory.
    pub root: &'a Path,
    pub scan: &'a Scan,
    /// Directories outside the project to borrow. One that is missing shows as empty.
    pub caches: &'a [PathBuf],
    /// Directories that the workspace must never touch or show.
    pub left_out: Vec<PathBuf>,
    /// The paths in the project that the workspace must not borrow. `scan` has no content for them.
    pub hidden: HiddenPaths,
    /// Scratch to drop. The root drops the scratch of the caches too.
    pub unwanted: &'a [RelPath],
}

/// The processes that are in a workspace when a turn begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processes {
    None,
    /// A session's processes are stopped, and will go on. They keep their directories and their open files.
    Stopped,
}

/// Where a turn's files are.
#[derive(Clone, Debug)]
pub struct Directories {
    /// The directory that stands for the project.
    pub project: PathBuf,
    /// Each directory outside the project that the turn is given, with the directory that stands for it. Sorted.
    pub outside: Vec<(PathBuf, PathBuf)>,
    /// Each directory of `outside` whose stand-in has symbolic links to the person's own files, with the path below which
    /// those links expect them.
    pub originals: Vec<(PathBuf, PathBuf)>,
}

/// After any of these, the workspace must be closed and opened again before it is used.
#[derive(Debug, thiserror::Error)]
pub enum BeginError {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("cannot mount: {}", .0.to_string().trim())]
    Mount(io::Error),
}
