//! Implements [`Workspace`] with a thread's mirrors.

use std::io;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, Cancellation, Entry, RelPath, Result, Time, TreeId};
use neuron_workspace::{
    Base, BeginError, Capture, CaptureLimit, Directories, HostFiles, Included, Processes, Workspace,
};
use parking_lot::Mutex;

use crate::capture::reader::Reader;
use crate::mirror::model::Scratch;
use crate::state::{PROJECT, State};

pub struct CopyWorkspace {
    state: Mutex<State>,
    host: HostFiles,
    limit: Mutex<CaptureLimit>,
}

/// For the methods of the trait that cannot fail.
fn or_warn<T: Default>(result: Result<T>) -> T {
    result.unwrap_or_else(|fault| {
        tracing::warn!("{fault}");
        T::default()
    })
}

impl CopyWorkspace {
    pub fn new(state: State, left_out: Vec<PathBuf>) -> Self {
        Self { state: Mutex::new(state), host: HostFiles::new(left_out), limit: Mutex::default() }
    }

    fn limit(&self) -> CaptureLimit {
        self.limit.lock().clone()
    }

    /// Each of these mirrors that the thread has written, with the bytes written.
    fn scratch_in_caches(&self, state: &mut State, names: &[String]) -> Vec<(Bytes, u64)> {
        let written = |Reader { mirror, now, .. }: Reader<'_>| {
            let (mut scratch, root) = (Scratch::default(), RelPath::root());
            scratch.add_top(&root, mirror, now);
            Ok(scratch.tops.contains(&root).then(|| (mirror.host.clone(), scratch.bytes(&root, now))))
        };
        names.iter().filter_map(|name| or_warn(state.read(name, &self.limit(), written))).collect()
    }

    /// Runs `read` on the project's mirror. Before the thread's first turn there is none, and the result is the default.
    fn read_project<T: Default>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        if state.record.mirrors.contains_key(PROJECT) {
            state.read(PROJECT, &self.limit(), read)
        } else {
            Ok(T::default())
        }
    }

    /// Runs `read` on the mirror that holds `host_path`, with the path in it. With no such mirror, the result is the
    /// default.
    fn read_at<T: Default>(&self, host_path: &Path, read: impl FnOnce(Reader<'_>, &RelPath) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        match state.locate(host_path) {
            Some((name, path)) => state.read(&name, &self.limit(), |reader| read(reader, &path)),
            None => Ok(T::default()),
        }
    }
}

impl Workspace for CopyWorkspace {
    fn begin(&self, base: Base<'_>, processes: Processes) -> Result<Directories, BeginError> {
        Ok(self.state.lock().begin(base, processes, &self.host)?)
    }

    fn has_begun(&self) -> bool {
        self.state.lock().has_begun
    }

    fn is_detached(&self) -> bool {
        let state = self.state.lock();
        state.has_begun && !state.mirror_dir(PROJECT).is_dir()
    }

    /// A mapping of a real file shares its pages with every reader, so there is nothing to wait for.
    fn flush_mappings(&self) -> io::Result<()> {
        Ok(())
    }

    fn stop_writes(&self) {
        // A capture tries again, and reports the failure.
        or_warn(self.state.lock().stop_writes());
    }

    fn limit_captures(&self, limit: CaptureLimit) {
        *self.limit.lock() = limit;
    }

    fn take_for_scratch(&self, dirs: Vec<RelPath>) {
        self.state.lock().scratch_dirs = dirs;
    }

    fn seal(&self, base: TreeId) -> Result<Capture> {
        let mut state = self.state.lock();
        state.stop_writes()?;
        state.capture(base, &self.limit())
    }

    fn peek(&self, base: TreeId) -> Result<Capture> {
        self.state.lock().capture(base, &self.limit())
    }

    /// A killed process loses nothing, because the files are real. Only a power cut does.
    fn has_lost_writes(&self) -> bool {
        self.state.lock().has_lost_writes()
    }

    fn wrote(&self, path: &RelPath) -> bool {
        or_warn(self.read_project(|reader| Ok(reader.now.wrote(path))))
    }

    fn wrote_any(&self, host_path: &Path, names: &[&str]) -> Result<bool> {
        self.read_at(host_path, |Reader { now, .. }, dir| {
            Ok(now.has_dir(dir) && names.iter().any(|name| now.wrote(&dir.join(name.as_bytes()))))
        })
    }

    fn store_entries(&self, host_path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>> {
        self.read_at(host_path, |reader, dir| {
            if reader.now.has_dir(dir) { reader.store_entries(dir, wanted).map(Some) } else { Ok(None) }
        })
    }

    fn host_path(&self, written: &Path) -> PathBuf {
        let state = self.state.lock();
        state
            .locate(written)
            .map_or_else(|| written.to_owned(), |(name, path)| state.record.mirrors[&name].host_path(&path))
    }

    fn modified(&self, host_path: &Path) -> Result<Option<Time>> {
        self.read_at(host_path, |reader, path| Ok(reader.now.stamps.get(path).map(|stamp| stamp.mtime)))
    }

    fn scratch(&self) -> Vec<(RelPath, u64)> {
        or_warn(self.read_project(|Reader { mirror, now, .. }| {
            Ok(mirror.scratch.tops.iter().map(|top| (top.clone(), mirror.scratch.bytes(top, now))).collect())
        }))
    }

    fn scratch_paths(&self) -> Vec<RelPath> {
        let state = self.state.lock();
        state.record.mirrors.get(PROJECT).into_iter().flat_map(|mirror| mirror.scratch.tops.clone()).collect()
    }

    /// During a turn, and for a large cache, this names only what is known without a walk.
    fn cache_scratch_dirs(&self) -> Vec<Bytes> {
        let mut state = self.state.lock();
        let (mut dirs, mut to_walk) = (Vec::new(), Vec::new());
        for (name, mirror) in state.record.mirrors.iter().filter(|(_, mirror)| mirror.is_cache) {
            if !mirror.scratch.tops.is_empty() {
                dirs.push(mirror.host.clone());
            } else if !state.takes_writes && mirror.outline.is_none() {
                to_walk.push(name.clone());
            }
        }
        dirs.extend(self.scratch_in_caches(&mut state, &to_walk).into_iter().map(|(dir, _)| dir));
        dirs
    }

    fn cache_scratch(&self) -> Vec<(Bytes, u64)> {
        let mut state = self.state.lock();
        let caches = state.record.mirrors.iter().filter(|(_, mirror)| mirror.is_cache);
        let names: Vec<_> = caches.map(|(name, _)| name.clone()).collect();
        self.scratch_in_caches(&mut state, &names)
    }

    /// All scratch is in the mirrors' own files.
    fn stored_scratch(&self) -> Vec<Entry> {
        Vec::new()
    }

    fn included(&self, scopes: &[RelPath], cancellation: &Cancellation) -> Result<Vec<Included>> {
        let own_path = self.state.lock().path_in_turn(PROJECT);
        self.read_project(|reader| reader.included(scopes, &own_path, &self.host, cancellation))
    }

    fn clear_scratch(&self, paths: &[RelPath]) -> Result<()> {
        self.state.lock().clear_scratch(paths)
    }

    fn leave_out(&self, host_path: &Path) {
        self.host.leave_out(host_path);
    }

    fn hide(&self, host_path: &Path) -> Result<()> {
        self.leave_out(host_path);
        self.state.lock().remove_borrowed(host_path)
    }

    fn checkpoint(&self) -> Result<()> {
        self.state.lock().checkpoint()
    }

    fn sync(&self) -> Result<()> {
        self.state.lock().sync()
    }

    fn references(&self) -> Result<Vec<Entry>> {
        let state = self.state.lock();
        let result = state.latest_result.map(|tree| Entry::Dir { tree, mode: 0 });
        Ok(state.record.base.iter().cloned().chain(result).collect())
    }

    fn close(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.has_begun = false;
        state.stop_writes()?;
        state.sync()
    }
}
