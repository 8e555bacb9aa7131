//! Implements the traits of `neuron-workspace` with a view and its mount. The mount outlives a turn, which keeps the
//! kernel's caches warm.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{
    Bytes, Cancellation, Entry, ProjectId, RelPath, Result, ScratchUndo, ThreadName, Time, TreeId, WorkspaceKind,
};
use neuron_store_db::Store;
use neuron_workspace::{Backend, Base, BeginError, Capture, CaptureLimit, Directories, Included, Processes, Workspace};
use parking_lot::Mutex;

use crate::fuse::mount::Mount;
use crate::view::checkpoint::Durability;
use crate::view::state::{PROJECT, View, outside_name};

/// What a [`FuseBackend`] needs of the program that serves its mounts.
pub trait MountHost: Send + Sync {
    /// Calls `mount` with a new path in each usable place until one works.
    fn mount_somewhere(&self, mount: &dyn Fn(PathBuf) -> io::Result<Mount>) -> io::Result<Mount>;

    /// Has the kernel write back the mapped pages of the view that holds `dir`. The serving process may not touch its
    /// own mount, so the host has another process do it.
    fn flush_mappings(&self, dir: &Path) -> io::Result<()>;

    /// Whether this machine lets the process mount a FUSE filesystem.
    fn can_mount(&self) -> bool {
        true
    }
}

/// Gives each thread a copy-on-write view, which is mounted when its first turn begins.
pub struct FuseBackend {
    store: Arc<Store>,
    host: Arc<dyn MountHost>,
}

impl FuseBackend {
    pub fn new(store: Arc<Store>, host: Arc<dyn MountHost>) -> Self {
        Self { store, host }
    }
}

impl Backend for FuseBackend {
    fn kind(&self) -> WorkspaceKind {
        WorkspaceKind::Fuse
    }

    fn is_available(&self) -> bool {
        self.host.can_mount()
    }

    fn open(&self, project: ProjectId, thread: &ThreadName, left_out: Vec<PathBuf>) -> Result<Arc<dyn Workspace>> {
        let view = Arc::new(View::open(self.store.clone(), project, thread, left_out)?);
        Ok(Arc::new(FuseWorkspace { view, host: self.host.clone(), mount: Mutex::new(None) }))
    }

    fn threads(&self, project: ProjectId) -> Result<Vec<ThreadName>> {
        View::threads(&self.store, project)
    }

    fn directory(&self, project: ProjectId, thread: &ThreadName) -> PathBuf {
        View::directory(&self.store, project, thread)
    }

    fn project_directory(&self, project: ProjectId) -> PathBuf {
        View::directories(&self.store, project)
    }

    fn erase(&self, project: ProjectId, thread: &ThreadName) -> Result<()> {
        View::erase(&self.store, project, thread)
    }
}

struct FuseWorkspace {
    view: Arc<View>,
    host: Arc<dyn MountHost>,
    /// Set from the first turn until the workspace is closed.
    mount: Mutex<Option<Mount>>,
}

impl Workspace for FuseWorkspace {
    fn begin(&self, base: Base<'_>, processes: Processes) -> Result<Directories, BeginError> {
        let mut outside: Vec<_> = base.caches.iter().chain(base.scan.outside.keys()).collect();
        outside.sort();
        let invalidations = self.view.begin_turn(base, processes)?;
        let mut mounted = self.mount.lock();
        let mount = match &mut *mounted {
            Some(mount) => {
                mount.invalidate(&invalidations).map_err(BeginError::Mount)?;
                mount
            }
            None => {
                let mount = self.host.mount_somewhere(&|path| Mount::new(self.view.clone(), path));
                mounted.insert(mount.map_err(BeginError::Mount)?)
            }
        };
        Ok(Directories {
            originals: Vec::new(),
            project: mount.path().join(PROJECT),
            outside: outside.into_iter().map(|path| (path.clone(), mount.path().join(outside_name(path)))).collect(),
        })
    }

    fn has_begun(&self) -> bool {
        self.mount.lock().is_some()
    }

    fn is_detached(&self) -> bool {
        self.mount.lock().as_ref().is_some_and(|mount| !mount.is_alive())
    }

    fn flush_mappings(&self) -> io::Result<()> {
        let project = self.mount.lock().as_ref().map(|mount| mount.path().join(PROJECT));
        match project {
            Some(project) => self.host.flush_mappings(&project),
            None => Ok(()),
        }
    }

    fn stop_writes(&self) {
        self.view.stop_writes();
    }

    fn limit_captures(&self, limit: CaptureLimit) {
        self.view.limit_captures(limit);
    }

    fn take_for_scratch(&self, dirs: Vec<RelPath>) {
        *self.view.scratch_dirs.lock() = dirs;
    }

    fn seal(&self, base: TreeId) -> Result<Capture> {
        self.view.seal(base)
    }

    fn peek(&self, base: TreeId) -> Result<Capture> {
        self.view.peek(base)
    }

    fn observe(&self, base: TreeId) -> Result<Capture> {
        self.view.observe(base)
    }

    fn has_lost_writes(&self) -> bool {
        self.view.has_lost_writes()
    }

    fn wrote(&self, path: &RelPath) -> bool {
        self.view.wrote(path)
    }

    fn wrote_any(&self, host_path: &Path, names: &[&str]) -> Result<bool> {
        self.view.wrote_any(host_path, names)
    }

    fn store_entries(&self, host_path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>> {
        self.view.store_entries(host_path, wanted)
    }

    fn modified(&self, host_path: &Path) -> Result<Option<Time>> {
        self.view.modified(host_path)
    }

    fn scratch(&self) -> Vec<(RelPath, u64)> {
        self.view.scratch()
    }

    fn scratch_paths(&self) -> Vec<RelPath> {
        self.view.scratch_paths()
    }

    fn scratch_undo(&self) -> Option<ScratchUndo> {
        self.view.scratch_undo()
    }

    fn undo_scratch_at_next_begin(&self, undo: ScratchUndo) {
        self.view.undo_scratch_at_next_begin(undo);
    }

    fn cache_scratch(&self) -> Vec<(Bytes, u64)> {
        self.view.cache_scratch()
    }

    fn cache_scratch_dirs(&self) -> Vec<Bytes> {
        self.view.cache_scratch_dirs()
    }

    fn release_kept_files(&self, needed: &dyn Fn() -> Result<HashSet<u64>>) -> Result<()> {
        self.view.release_kept_files(needed)
    }

    fn stored_scratch(&self) -> Vec<Entry> {
        self.view.stored_scratch()
    }

    fn included(&self, scopes: &[RelPath], cancellation: &Cancellation) -> Result<Vec<Included>> {
        self.view.included_until(scopes, cancellation)
    }

    fn clear_scratch(&self, paths: &[RelPath]) -> Result<()> {
        self.view.clear_scratch(paths)
    }

    fn drop_scratch_early(&self, paths: &[RelPath]) -> Result<()> {
        let invalidations = self.view.drop_scratch(paths)?;
        let mut mounted = self.mount.lock();
        // A kernel that has not been told would show the old files, so the next turn then gets a new mount.
        if mounted.as_mut().is_some_and(|mount| mount.invalidate(&invalidations).is_err()) {
            *mounted = None;
        }
        drop(mounted);
        self.checkpoint()
    }

    fn leave_out(&self, host_path: &Path) {
        self.view.leave_out(host_path);
    }

    fn checkpoint(&self) -> Result<()> {
        self.view.write_checkpoint(Durability::Lazy)
    }

    fn sync(&self) -> Result<()> {
        self.view.write_checkpoint(Durability::Synced)
    }

    fn references(&self) -> Result<Vec<Entry>> {
        let mut entries = self.view.references();
        entries.extend(self.view.earlier_scratch_files());
        entries.extend(self.view.checkpointed_references()?);
        Ok(entries)
    }

    fn close(&self) -> Result<()> {
        let synced = self.view.abandon();
        *self.mount.lock() = None;
        synced
    }
}

impl Drop for FuseWorkspace {
    /// A process with an open file keeps a detached mount alive, and could otherwise write to the data files of a view
    /// that has been opened again.
    fn drop(&mut self) {
        if self.has_begun()
            && let Err(fault) = self.close()
        {
            tracing::warn!("{fault}");
        }
    }
}
