//! One thread's mirrors through the life of its turns.
//!
//! The mirrors are in the directory `open` while a turn takes writes, and in `closed` otherwise.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, BlobId, Fault, ProjectId, RelPath, Result, ThreadName, TreeId};
use neuron_store_db::{Batch, Store};
use neuron_workspace::{Capture, CaptureLimit};
use neuron_worktree::coarse_now;

use crate::capture::reader::Reader;
use crate::disk::clock::wait_past;
use crate::disk::files::{self, Denied, remove_all, sync_changes};
use crate::mirror::model::Comparison;
use crate::record::Checkpoint;

/// The name of the project's mirror.
pub const PROJECT: &str = "project";
const OPEN: &str = "open";
const CLOSED: &str = "closed";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// A file name for something whose own name may be long or hold any bytes.
pub fn hashed_name(name: &[u8]) -> String {
    format!("{:.16}", BlobId::of(name))
}

pub struct State {
    pub store: Arc<Store>,
    project: ProjectId,
    thread: ThreadName,
    directory: PathBuf,
    pub boot_id: String,
    pub record: Checkpoint,
    /// Whether `record` differs from the one in the store.
    pub is_dirty: bool,
    takes_writes: bool,
    pub has_begun: bool,
    /// Each mirror's files as they were first seen after writes were stopped.
    stopped: HashMap<String, Arc<Comparison>>,
    /// The result of the latest capture or peek.
    pub latest_result: Option<TreeId>,
    /// The capture of a sealed turn that left nothing out, with its base.
    sealed: Option<(TreeId, Capture)>,
}

impl State {
    pub fn open(store: Arc<Store>, project: ProjectId, thread: ThreadName, directory: PathBuf) -> Result<Self> {
        let mut state = Self {
            record: store.get(project, &Checkpoint::key(&thread)[..])?.unwrap_or_default(),
            boot_id: fs::read_to_string(BOOT_ID).at("read", BOOT_ID)?,
            // The process that last had the workspace may have been killed during a turn.
            takes_writes: files::stamp(&directory.join(OPEN))?.is_some(),
            store,
            project,
            thread,
            directory,
            is_dirty: false,
            has_begun: false,
            stopped: HashMap::new(),
            latest_result: None,
            sealed: None,
        };
        state.stop_writes()?;
        fs::create_dir_all(state.mirrors_dir()).at("create", state.mirrors_dir())?;
        Ok(state)
    }

    pub fn mirrors_dir(&self) -> PathBuf {
        self.directory.join(if self.takes_writes { OPEN } else { CLOSED })
    }

    pub fn allow_writes(&mut self) -> Result<()> {
        fs::rename(self.directory.join(CLOSED), self.directory.join(OPEN)).at("rename", self.mirrors_dir())?;
        self.takes_writes = true;
        self.has_begun = true;
        self.latest_result = None;
        Ok(())
    }

    pub fn stop_writes(&mut self) -> Result<()> {
        if self.takes_writes {
            fs::rename(self.directory.join(OPEN), self.directory.join(CLOSED)).at("rename", self.mirrors_dir())?;
            self.takes_writes = false;
        }
        Ok(())
    }

    pub fn has_lost_writes(&self) -> bool {
        self.record.unsynced_in_boot.as_ref().is_some_and(|boot_id| *boot_id != self.boot_id)
    }

    /// Runs `read` on the files of the mirror `name`, as they are now or were when writes were stopped.
    pub fn read<T>(
        &mut self,
        name: &str,
        limit: &CaptureLimit,
        read: impl FnOnce(Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let dir = self.mirrors_dir().join(name);
        let mirror = self.record.mirrors.get(name).ok_or(rustix::io::Errno::NOENT).at("read", &dir)?;
        let now = match self.stopped.get(name) {
            Some(now) => now.clone(),
            None => {
                let mut now = mirror.compare(&dir, Denied::Report)?;
                if self.record.is_updating {
                    now.written.clear();
                }
                Arc::new(now)
            }
        };
        if !self.takes_writes {
            self.stopped.insert(name.into(), now.clone());
        }
        read(Reader { store: &self.store, mirror, dir: &dir, now: &now, limit })
    }

    /// The innermost mirror that holds `host_path`, and the path in it.
    pub fn locate(&self, host_path: &Path) -> Option<(String, RelPath)> {
        let mirrors = self.record.mirrors.iter();
        let holding =
            mirrors.filter_map(|(name, mirror)| Some((name, host_path.strip_prefix(mirror.host.as_path()).ok()?)));
        let (name, rest) = holding.min_by_key(|(_, rest)| rest.as_os_str().len())?;
        let path = if rest.as_os_str().is_empty() { RelPath::root() } else { RelPath::new(rest).ok()? };
        Some((name.clone(), path))
    }

    pub fn capture(&mut self, base: TreeId, limit: &CaptureLimit) -> Result<Capture> {
        if let Some((_, capture)) = self.sealed.as_ref().filter(|(sealed_base, _)| *sealed_base == base) {
            return Ok(capture.clone());
        }
        if self.record.is_updating {
            return Err(Fault::BadRecord("a workspace was left half way to a new turn".into()));
        }
        let goes_on = self.takes_writes;
        let (capture, scratch) = self.read(PROJECT, limit, |reader| {
            if goes_on {
                // Any later write must show in `written`.
                wait_past(reader.now.stamps.values());
            }
            reader.capture(base)
        })?;
        if let Some(mirror) = self.record.mirrors.get_mut(PROJECT).filter(|mirror| mirror.scratch != scratch) {
            mirror.scratch = scratch;
            self.is_dirty = true;
        }
        self.latest_result = Some(capture.result);
        if !goes_on && capture.left_out.is_empty() {
            self.sealed = Some((base, capture.clone()));
        }
        Ok(capture)
    }

    pub fn clear_scratch(&mut self, unwanted: &[RelPath]) -> Result<()> {
        self.forget_files();
        let mirrors_dir = self.mirrors_dir();
        if unwanted.iter().any(RelPath::is_root) {
            for (name, _) in self.record.mirrors.extract_if(.., |_, mirror| mirror.is_cache) {
                remove_all(&mirrors_dir.join(name))?;
            }
        }
        if let Some(mirror) = self.record.mirrors.get_mut(PROJECT) {
            let dir = mirrors_dir.join(PROJECT);
            mirror.clear_scratch(&dir, unwanted, &mirror.compare(&dir, Denied::Report)?)?;
        }
        self.checkpoint()
    }

    /// For work that is about to change the files and the record.
    pub fn forget_files(&mut self) {
        self.stopped.clear();
        self.sealed = None;
        self.is_dirty = true;
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        if self.is_dirty {
            self.store.commit_lazily(self.batch())?;
            self.is_dirty = false;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        let began = coarse_now();
        sync_changes(&self.directory, self.record.synced)?;
        if self.record.synced == Default::default() {
            // Opening the workspace may have made these directories.
            for dir in self.directory.ancestors().skip(1).take_while(|dir| dir.starts_with(self.store.home())) {
                File::open(dir).and_then(|dir| dir.sync_all()).at("sync", dir)?;
            }
        }
        self.record.synced = began;
        if !self.takes_writes && !self.has_lost_writes() {
            self.record.unsynced_in_boot = None;
        }
        self.store.commit(self.batch())?;
        self.is_dirty = false;
        Ok(())
    }

    fn batch(&self) -> Batch {
        let mut batch = Batch::default();
        batch.put(self.project, &Checkpoint::key(&self.thread)[..], &self.record);
        batch
    }
}
