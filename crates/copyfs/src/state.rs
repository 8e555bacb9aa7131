//! One thread's mirrors through the life of its turns.
//!
//! The mirrors are in the directory `open` while a turn takes writes, and in `closed` otherwise.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, BlobId, Fault, RelPath, Result, TreeId};
use neuron_store_db::Store;
use neuron_workspace::{Capture, CaptureLimit};
use neuron_worktree::Root;

use crate::capture::reader::Reader;
use crate::disk::clock::wait_past;
use crate::disk::files::{self, remove_all};
use crate::disk::walk::Denied;
use crate::mirror::model::Comparison;
use crate::record::{Checkpoint, Records};

/// The name of the project's mirror.
pub const PROJECT: &str = "project";
const OPEN: &str = "open";
const CLOSED: &str = "closed";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// A file name for something whose own name may be long or hold any bytes.
pub fn hashed_name(name: &[u8]) -> String {
    format!("{:.16}", BlobId::of(name))
}

/// Where the mirror `name` of the directory `host` is among the mirrors. It ends as `host` does, because tools name a
/// package after its directory.
pub fn mirror_path(name: &str, host: &Path) -> PathBuf {
    Path::new(name).join("copy").join(host.file_name().unwrap_or("root".as_ref()))
}

pub struct State {
    pub store: Arc<Store>,
    pub records: Records,
    /// Tells whether turns see the mirrors at the paths of the directories that those stand for.
    pub has_mounts: fn() -> bool,
    directory: PathBuf,
    pub boot_id: String,
    pub record: Checkpoint,
    /// Whether `record` differs from the one in the store.
    pub is_dirty: bool,
    pub takes_writes: bool,
    pub has_begun: bool,
    /// Each mirror's files as they were first seen after writes were stopped.
    pub stopped: HashMap<String, Arc<Comparison>>,
    /// The result of the latest capture or peek.
    pub latest_result: Option<TreeId>,
    /// The capture of a sealed turn that left nothing out, with its base.
    sealed: Option<(TreeId, Capture)>,
    /// The directories that captures take for scratch.
    pub scratch_dirs: Vec<RelPath>,
}

impl State {
    pub fn open(store: Arc<Store>, records: Records, directory: PathBuf, has_mounts: fn() -> bool) -> Result<Self> {
        let mut state = Self {
            record: records.load(&store)?,
            boot_id: fs::read_to_string(BOOT_ID).at("read", BOOT_ID)?,
            // The process that last had the workspace may have been killed during a turn.
            takes_writes: files::stamp(&directory.join(OPEN))?.is_some(),
            store,
            records,
            has_mounts,
            directory,
            is_dirty: false,
            has_begun: false,
            stopped: HashMap::new(),
            latest_result: None,
            sealed: None,
            scratch_dirs: Vec::new(),
        };
        state.stop_writes()?;
        fs::create_dir_all(state.mirrors_dir()).at("create", state.mirrors_dir())?;
        Ok(state)
    }

    pub fn mirrors_dir(&self) -> PathBuf {
        self.directory.join(if self.takes_writes { OPEN } else { CLOSED })
    }

    /// Where the mirrors are during a turn.
    pub fn open_dir(&self) -> PathBuf {
        self.directory.join(OPEN)
    }

    /// Where the files of the mirror `name` are now.
    pub fn mirror_dir(&self, name: &str) -> PathBuf {
        self.mirrors_dir().join(self.among_mirrors(name))
    }

    /// Where they are during a turn.
    pub fn path_in_turn(&self, name: &str) -> PathBuf {
        self.open_dir().join(self.among_mirrors(name))
    }

    fn among_mirrors(&self, name: &str) -> PathBuf {
        mirror_path(name, self.record.mirrors.get(name).map_or(Path::new(""), |mirror| mirror.host.as_path()))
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
        let dir = self.mirror_dir(name);
        let mirror = self.record.mirrors.get(name).ok_or(rustix::io::Errno::NOENT).at("read", &dir)?;
        let now = match self.stopped.get(name) {
            Some(now) => now.clone(),
            None => {
                let mut now = mirror.compare(&dir, Denied::Skip)?;
                if self.record.is_updating {
                    now.written.clear();
                }
                Arc::new(now)
            }
        };
        if !self.takes_writes {
            self.stopped.insert(name.into(), now.clone());
        }
        read(Reader { store: &self.store, mirror, files: &Root::open(&dir, Vec::new())?, now: &now, limit })
    }

    /// The innermost mirror that holds `host_path`, and the path in it. A turn that has run at its mirror's own path may have
    /// written that path into a file, so it counts too.
    pub fn locate(&self, host_path: &Path) -> Option<(String, RelPath)> {
        let holding = self.record.mirrors.iter().flat_map(|(name, mirror)| {
            let tops = [mirror.host.as_path().to_owned(), self.path_in_turn(name)];
            tops.into_iter().filter_map(move |top| Some((name, host_path.strip_prefix(top).ok()?)))
        });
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
        let (goes_on, scratch_dirs) = (self.takes_writes, self.scratch_dirs.clone());
        let (capture, scratch) = self.read(PROJECT, limit, |reader| {
            if goes_on {
                // Any later write must show in `written`.
                wait_past(reader.now.stamps.values());
            }
            reader.capture(base, &scratch_dirs)
        })?;
        if let Some(mirror) = self.record.mirrors.get_mut(PROJECT).filter(|mirror| mirror.scratch != scratch) {
            self.records.put_scratch(PROJECT, &scratch);
            mirror.scratch = scratch;
            self.is_dirty = true;
        }
        self.latest_result = Some(capture.result);
        if !goes_on && capture.left_out.is_empty() {
            self.sealed = Some((base, capture.clone()));
        }
        Ok(capture)
    }

    /// Removes the mirrors whose names do not pass `stays`, and anything else that lies among the mirrors.
    pub fn remove_mirrors_but(&mut self, stays: impl Fn(&str) -> bool) -> Result<()> {
        for (name, _) in self.record.mirrors.extract_if(.., |name, _| !stays(name)) {
            self.records.delete_mirror(&name);
        }
        let dir = self.mirrors_dir();
        for entry in fs::read_dir(&dir).at("list", &dir)? {
            let entry = entry.at("list", &dir)?;
            if !entry.file_name().to_str().is_some_and(&stays) {
                remove_all(&entry.path())?;
            }
        }
        Ok(())
    }

    /// For work that is about to change the files and the record.
    pub fn forget_files(&mut self) {
        self.stopped.clear();
        self.sealed = None;
        self.is_dirty = true;
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        if self.is_dirty {
            self.records.put_checkpoint(&self.record);
            self.store.commit_lazily(std::mem::take(&mut self.records.changes))?;
            self.is_dirty = false;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.record.unsynced_in_boot.as_ref() == Some(&self.boot_id) {
            // One call for the filesystem is far quicker than one for each file.
            rustix::fs::syncfs(File::open(&self.directory).at("open", &self.directory)?).at("sync", &self.directory)?;
            if !self.takes_writes {
                self.record.unsynced_in_boot = None;
            }
        }
        self.records.put_checkpoint(&self.record);
        self.store.commit(std::mem::take(&mut self.records.changes))?;
        self.is_dirty = false;
        Ok(())
    }
}
