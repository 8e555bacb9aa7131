//! A project's open workspaces. Each outlives its thread's turns, which keeps the kernel's caches of it warm.
//!
//! Only [`Workspaces`] closes one. Its callers say what has happened, and it decides. A workspace is closed when
//!
//! - processes that nobody has stopped may still write to it, or it could not be moved to a new turn;
//! - its scratch is cleared, so that no cached copy of that scratch stays;
//! - it is idle, and there are many or the engine gives memory back;
//! - it was opened only to be inspected, it is erased, or its project is taken out of service.

pub mod backends;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use neuron_model::api::{Advice, ApiError, ErrorCode, WorkspaceDoc};
use neuron_model::{ProjectId, RelPath, Result, ScratchUndo, ThreadName, WorkspaceChoice, WorkspaceKind};
use neuron_workspace::{Backend, Base, BeginError, Directories, Processes, Workspace};
use neuron_worktree::HiddenPaths;

use self::backends::Backends;
use crate::base::Answer;

/// How many idle workspaces a project keeps open. Scripts may use a new thread for every turn.
const KEPT_IDLE: usize = 16;

/// What is known of the processes of a turn, a check or a session that has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Writers {
    /// Its client has ended or stopped them all.
    Stopped,
    /// Its client is gone, or never had them under its control.
    Unknown,
}

pub struct Workspaces {
    backends: Backends,
    project: ProjectId,
    /// Lists the directories that no workspace may touch.
    private_dirs: Box<dyn Fn() -> Vec<PathBuf> + Send>,
    open: HashMap<ThreadName, Open>,
}

/// A small file that is held in memory.
pub struct FileContent {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// Some of the person's ignored files, as they were when a turn began.
pub type FilesAtStart = HashMap<RelPath, FileContent>;

/// What a workspace's latest turn or check does not see of the project.
#[derive(Clone)]
pub struct HiddenFiles {
    pub hidden: HiddenPaths,
    /// The topmost paths that exist and are hidden, as far as the snapshot lists them.
    pub paths: Vec<RelPath>,
    /// The working directory of each repository.
    pub repositories: Vec<RelPath>,
}

struct Open {
    hidden_files: Option<HiddenFiles>,
    files_at_start: FilesAtStart,
    workspace: Arc<dyn Workspace>,
    kind: WorkspaceKind,
    /// What the client of the latest turn was told.
    description: Option<WorkspaceDoc>,
    last_begun: Instant,
}

/// The error for a filesystem that could not be mounted.
pub fn cannot_mount(error: std::io::Error) -> ApiError {
    let error = BeginError::Mount(error).to_string();
    let is_refused = error.contains("mount failed: Permission denied");
    ApiError::new(ErrorCode::NoFuse, error).advise(if is_refused {
        Advice::MountElsewhere
    } else {
        Advice::InstallFuse
    })
}

impl Workspaces {
    pub fn new(
        backends: Backends,
        project: ProjectId,
        private_dirs: impl Fn() -> Vec<PathBuf> + Send + 'static,
    ) -> Self {
        Self { backends, project, private_dirs: Box::new(private_dirs), open: HashMap::new() }
    }

    /// The threads that have a workspace, open or not.
    pub fn threads(&self) -> Result<Vec<ThreadName>> {
        self.backends.threads(self.project)
    }

    /// The thread's workspace, which is opened or made if need be.
    pub fn get(&mut self, thread: &ThreadName) -> Result<Arc<dyn Workspace>> {
        if let Some(open) = self.open.get(thread) {
            return Ok(open.workspace.clone());
        }
        let backend = self.backends.of(self.project, thread)?.unwrap_or(&self.backends.preferred).clone();
        self.open_with(&*backend, thread)
    }

    fn open_with(&mut self, backend: &dyn Backend, thread: &ThreadName) -> Result<Arc<dyn Workspace>> {
        let workspace = backend.open(self.project, thread, (self.private_dirs)())?;
        let open = Open {
            hidden_files: None,
            files_at_start: FilesAtStart::new(),
            workspace: workspace.clone(),
            kind: backend.kind(),
            description: None,
            last_begun: Instant::now(),
        };
        self.open.insert(thread.clone(), open);
        Ok(workspace)
    }

    /// The kind of the thread's workspace. `None` if the thread has none.
    fn kind(&self, thread: &ThreadName) -> Result<Option<WorkspaceKind>> {
        match self.open.get(thread) {
            Some(open) => Ok(Some(open.kind)),
            None => Ok(self.backends.of(self.project, thread)?.map(|backend| backend.kind())),
        }
    }

    /// Sees to it that the thread has a workspace of the kind that `choice` leads to, and returns that kind. A workspace of
    /// another kind is erased with its scratch, unless processes are using it.
    pub fn choose_kind(
        &mut self,
        thread: &ThreadName,
        choice: WorkspaceChoice,
        processes: Processes,
    ) -> Answer<WorkspaceKind> {
        let present = self.kind(thread)?;
        if let Some(kind) = present.filter(|_| processes == Processes::Stopped) {
            return Ok(kind);
        }
        let backend = self.backends.choose(choice)?.clone();
        if present != Some(backend.kind()) {
            self.erase(thread)?;
            self.open_with(&*backend, thread)?;
        }
        Ok(backend.kind())
    }

    /// The thread's workspace, which is opened if need be. `None` if the thread has none.
    pub fn existing(&mut self, thread: &ThreadName) -> Result<Option<Arc<dyn Workspace>>> {
        self.kind(thread)?.map(|_| self.get(thread)).transpose()
    }

    /// Lets `look` use the thread's workspace, and leaves it open only if it was open before.
    pub fn inspect<T>(&mut self, thread: &ThreadName, look: impl FnOnce(&dyn Workspace) -> Result<T>) -> Result<T> {
        let was_open = self.open.contains_key(thread);
        let found = look(&*self.get(thread)?);
        if !was_open {
            self.close(thread);
        }
        found
    }

    /// Moves the thread's workspace to `base` for a turn or a check. `is_in_use` tells which other threads are busy.
    pub fn begin(
        &mut self,
        thread: &ThreadName,
        base: Base<'_>,
        scratch_undos: Vec<ScratchUndo>,
        processes: Processes,
        is_in_use: impl Fn(&ThreadName) -> bool,
    ) -> Answer<Directories> {
        let current = self.open.get(thread).map(|open| &open.workspace);
        match processes {
            Processes::Stopped if !current.is_some_and(|workspace| workspace.has_begun()) => {
                let error = ApiError::new(ErrorCode::Io, "this run has lost its view of the project");
                return Err(error.advise(Advice::RestartSession));
            }
            Processes::Stopped => {}
            Processes::None => {
                if current.is_some_and(|workspace| workspace.is_detached()) {
                    self.close(thread);
                }
                self.close_longest_idle_if_many(|other| other == thread || is_in_use(other));
            }
        }
        let workspace = self.get(thread)?;
        for undo in scratch_undos {
            workspace.undo_scratch_at_next_begin(undo);
        }
        let error = match workspace.begin(base, processes) {
            Ok(directories) => return Ok(directories),
            Err(BeginError::Fault(fault)) => fault.into(),
            Err(BeginError::Mount(error)) => cannot_mount(error),
        };
        drop(workspace);
        self.close(thread);
        Err(error)
    }

    /// Remembers what the client of the turn that has just begun is told, and the ignored files that it may have to be
    /// merged from.
    pub fn note_start(
        &mut self,
        thread: &ThreadName,
        description: WorkspaceDoc,
        files: FilesAtStart,
        hidden: HiddenFiles,
    ) {
        if let Some(open) = self.open.get_mut(thread) {
            open.files_at_start = files;
            open.hidden_files = Some(hidden).filter(|files| !files.hidden.is_empty());
            open.description = Some(description);
            open.last_begun = Instant::now();
        }
    }

    /// `None` if the policy hides nothing in the project.
    pub fn hidden_files(&self, thread: &ThreadName) -> Option<HiddenFiles> {
        self.open.get(thread)?.hidden_files.clone()
    }

    pub fn file_at_start(&self, thread: &ThreadName, path: &RelPath) -> Option<&FileContent> {
        self.open.get(thread)?.files_at_start.get(path)
    }

    pub fn description(&self, thread: &ThreadName) -> Option<WorkspaceDoc> {
        self.open.get(thread)?.description.clone()
    }

    /// Says that the thread's turn, check or session has ended and has been captured as far as it can be.
    pub fn work_ended(&mut self, thread: &ThreadName, writers: Writers) {
        if writers == Writers::Unknown {
            self.close(thread);
        }
    }

    /// Drops scratch of a thread in which nothing is running.
    pub fn clear_scratch(&mut self, thread: &ThreadName, paths: &[RelPath]) -> Result<()> {
        self.close(thread);
        self.get(thread)?.clear_scratch(paths)
    }

    /// Has an open workspace in which nothing is running drop scratch that its next turn would otherwise wait to drop.
    pub fn drop_scratch_early(&self, thread: &ThreadName, paths: &[RelPath]) -> Result<()> {
        self.open.get(thread).map_or(Ok(()), |open| open.workspace.drop_scratch_early(paths))
    }

    /// Removes the workspace of a thread in which nothing is running, with its scratch.
    pub fn erase(&mut self, thread: &ThreadName) -> Result<()> {
        self.close(thread);
        self.backends.of(self.project, thread)?.map_or(Ok(()), |backend| backend.erase(self.project, thread))
    }

    /// From now on, no open workspace touches `dir`.
    pub fn leave_out(&self, dir: &Path) {
        for open in self.open.values() {
            open.workspace.leave_out(dir);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Gives back the memory of every workspace that is not in use.
    pub fn release_idle(&mut self, is_in_use: impl Fn(&ThreadName) -> bool) {
        let idle: Vec<_> = self.open.keys().filter(|thread| !is_in_use(thread)).cloned().collect();
        for thread in &idle {
            self.close(thread);
        }
    }

    /// For a project that is taken out of service.
    pub fn release_all(&mut self) {
        self.release_idle(|_| false);
    }

    fn close_longest_idle_if_many(&mut self, is_in_use: impl Fn(&ThreadName) -> bool) {
        let idle: Vec<_> = self.open.iter().filter(|(thread, _)| !is_in_use(thread)).collect();
        if idle.len() >= KEPT_IDLE
            && let Some((oldest, _)) = idle.into_iter().min_by_key(|(_, open)| open.last_begun)
        {
            self.close(&oldest.clone());
        }
    }

    fn close(&mut self, thread: &ThreadName) {
        if let Some(open) = self.open.remove(thread)
            && let Err(fault) = open.workspace.close()
        {
            // The workspace is then as its last checkpoint left it.
            tracing::warn!("{fault}");
        }
    }
}
