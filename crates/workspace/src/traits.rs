//! The two traits that a kind of workspace implements.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{
    Bytes, Cancellation, Entry, ProjectId, RelPath, Result, ScratchUndo, ThreadName, Time, TreeId, WorkspaceKind,
};

use crate::{Base, BeginError, Capture, CaptureLimit, Directories, Included, Processes};

/// Opens and removes the workspaces of one store.
pub trait Backend: Send + Sync {
    fn kind(&self) -> WorkspaceKind;

    /// Whether this machine lets a turn begin in such a workspace.
    fn is_available(&self) -> bool {
        true
    }

    /// The thread's workspace as its last checkpoint left it, or an empty one. It takes no writes until a turn begins.
    /// The caller has at most one open for each thread. Nothing in `left_out` is ever touched.
    fn open(&self, project: ProjectId, thread: &ThreadName, left_out: Vec<PathBuf>) -> Result<Arc<dyn Workspace>>;

    /// The project's threads that have a workspace, open or not.
    fn threads(&self, project: ProjectId) -> Result<Vec<ThreadName>>;

    /// The directory in the store that holds the files of the thread's workspace.
    fn directory(&self, project: ProjectId, thread: &ThreadName) -> PathBuf;

    /// The directory in the store that holds the files of all the project's workspaces. It need not exist.
    fn project_directory(&self, project: ProjectId) -> PathBuf;

    /// Removes a workspace that is not open, with its scratch.
    fn erase(&self, project: ProjectId, thread: &ThreadName) -> Result<()>;
}

/// The files that one thread's turns see and write. A workspace never writes to the project.
///
/// A `host_path` is an absolute path as the person has it, in the project or in a directory outside it.
pub trait Workspace: Send + Sync {
    /// Shows `base` with the thread's scratch, and takes writes from now on.
    fn begin(&self, base: Base<'_>, processes: Processes) -> Result<Directories, BeginError>;

    /// Whether a turn has begun since the workspace was opened, so that processes may be using its directories.
    fn has_begun(&self) -> bool;

    /// Whether the directories of the latest turn have been taken away by somebody else, as by unmounting them.
    fn is_detached(&self) -> bool;

    /// Waits until the pages that any process has written through a shared mapping have reached the workspace.
    fn flush_mappings(&self) -> io::Result<()>;

    /// Waits for writes under way. Later writes are in no capture.
    fn stop_writes(&self);

    /// Applies to every later capture.
    fn limit_captures(&self, limit: CaptureLimit);

    /// Has every later capture take these directories for scratch, unless its base tracks them.
    fn take_for_scratch(&self, _dirs: Vec<RelPath>) {}

    /// Stops writes, and captures the turn that began at `base`. The content is durable with the store's next commit.
    /// Sealing again gives the same result.
    fn seal(&self, base: TreeId) -> Result<Capture>;

    /// As [`Self::seal`], and the turn goes on. Its writers must be stopped meanwhile.
    fn peek(&self, base: TreeId) -> Result<Capture>;

    /// As [`Self::peek`], while the turn's writers go on. The result is only for showing: a file in it may be half written.
    fn observe(&self, base: TreeId) -> Result<Capture> {
        self.peek(base)
    }

    /// Whether the process that had the workspace open ended during the latest turn, with writes that are now lost.
    fn has_lost_writes(&self) -> bool;

    /// Whether the latest turn wrote `path`, or something below it.
    fn wrote(&self, path: &RelPath) -> bool;

    /// Whether the latest turn wrote any of the entries called `names` in a directory.
    fn wrote_any(&self, host_path: &Path, names: &[&str]) -> Result<bool>;

    /// Stores the entries of a directory whose names pass `wanted`, without what is only borrowed. This is how a turn's
    /// git metadata is kept. `None` if the turn left no directory there.
    fn store_entries(&self, host_path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>>;

    /// The person's path for one that a turn has written into a file. The two differ if the turn ran at the workspace's own
    /// path.
    fn host_path(&self, written: &Path) -> PathBuf {
        written.to_owned()
    }

    /// The mtime of what a turn sees at a path.
    fn modified(&self, host_path: &Path) -> Result<Option<Time>>;

    /// Each topmost scratch path of the project, sorted, with the bytes written below it.
    fn scratch(&self) -> Vec<(RelPath, u64)>;

    /// The paths of [`Self::scratch`] alone.
    fn scratch_paths(&self) -> Vec<RelPath> {
        self.scratch().into_iter().map(|(path, _)| path).collect()
    }

    /// How to take the writes of the turn that has just been sealed out of the scratch. With `None`, the paths that the
    /// turn wrote can only be dropped whole.
    fn scratch_undo(&self) -> Option<ScratchUndo> {
        None
    }

    /// Has the next [`Self::begin`] carry out steps that [`Self::scratch_undo`] gave.
    fn undo_scratch_at_next_begin(&self, _undo: ScratchUndo) {}

    /// Removes the earlier versions of large files that [`Self::scratch_undo`] has named, but for those whose numbers are
    /// `needed`. No turn may be running.
    fn release_kept_files(&self, _needed: &dyn Fn() -> Result<HashSet<u64>>) -> Result<()> {
        Ok(())
    }

    /// Each borrowed directory outside the project that the thread has written, with the bytes written.
    fn cache_scratch(&self) -> Vec<(Bytes, u64)>;

    /// The directories of [`Self::cache_scratch`] alone.
    fn cache_scratch_dirs(&self) -> Vec<Bytes> {
        self.cache_scratch().into_iter().map(|(dir, _)| dir).collect()
    }

    /// The part of the scratch that is in the store's packs.
    fn stored_scratch(&self) -> Vec<Entry>;

    /// Stores the scratch at and below `scopes`, and returns it with the directories that lead to it.
    fn included(&self, scopes: &[RelPath], cancellation: &Cancellation) -> Result<Vec<Included>>;

    /// Drops scratch now. The root drops the scratch of the caches too. No turn may have begun since the workspace
    /// was opened.
    fn clear_scratch(&self, paths: &[RelPath]) -> Result<()>;

    /// Gives up the topmost scratch at `paths`, which the next [`Self::begin`] would drop as unwanted, so that the next
    /// turn need not wait for that. No process may be using the workspace. This may do nothing.
    fn drop_scratch_early(&self, _paths: &[RelPath]) -> Result<()> {
        Ok(())
    }

    /// From now on, never touches this directory either.
    fn leave_out(&self, host_path: &Path);

    /// Keeps a borrowed file from the turn that has just begun. None of its processes may be running.
    fn hide(&self, host_path: &Path) -> Result<()> {
        self.leave_out(host_path);
        Ok(())
    }

    /// Records the workspace's state, so that [`Backend::open`] finds it after the process has been killed.
    fn checkpoint(&self) -> Result<()>;

    /// As [`Self::checkpoint`], and the state also outlasts a power cut. Files that only earlier checkpoints need go.
    fn sync(&self) -> Result<()>;

    /// The stored content that the workspace or its last checkpoint needs.
    fn references(&self) -> Result<Vec<Entry>>;

    /// Syncs the workspace and leaves it to whoever opens it next. What a process writes afterwards reaches no turn.
    fn close(&self) -> Result<()>;
}
