//! The files in the store's directory that hold what a view has written.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, Bytes, Result};
use neuron_store_db::{Disk, DiskStep};
use neuron_worktree::open_to_read;
use quick_cache::sync::Cache;
use rustix::fs::CWD;
use rustix::io::Errno;

use crate::node::{NodeId, Upper};
use crate::unsaved::UnsavedMark;

/// Beyond this many files, one `syncfs` is faster than syncing each.
const FEW: usize = 16;
/// How far below the store's own directory that of the data files is: `views/PROJECT/THREAD`.
const DEPTH: usize = 3;
const MOST_HELD: u64 = 16 << 20;

/// Which data files exist, and what the next checkpoint owes them.
#[derive(Default)]
pub struct Ledger {
    pub last: u64,
    /// No checkpoint names a later file.
    pub checkpointed: u64,
    pub unsynced: HashSet<u64>,
    /// The files whose sync has failed in this turn. The kernel reports that once and then forgets their pages, so a
    /// later sync of them that succeeds proves nothing.
    pub failed_to_sync: HashSet<u64>,
    /// The name of no later file is durable.
    pub last_synced_name: u64,
    /// Whether a checkpoint has written records since the last one that was synced.
    pub has_unsynced_records: bool,
    pub unsaved: UnsavedMark,
    /// No longer used, and named by no checkpoint.
    pub dead: Vec<u64>,
    /// No longer used, but a crash now would bring back a checkpoint that needs them.
    pub retired: Vec<u64>,
    /// Bytes written to memory since the last checkpoint began.
    pub held: u64,
    /// Whether the disk had ample room at the last checkpoint. Otherwise each write goes there at once, so that it is
    /// the writer who learns of a full disk.
    pub roomy: bool,
}

impl Ledger {
    pub fn may_hold(&self) -> bool {
        self.roomy && self.held < MOST_HELD
    }

    /// Whether a checkpoint is due before its time.
    pub fn holds_much(&self) -> bool {
        self.held > MOST_HELD / 4
    }

    pub fn retire(&mut self, upper: Option<Box<Upper>>) {
        let Some(Upper { data, .. }) = upper.map(|upper| *upper) else { return };
        self.unsynced.remove(&data);
        self.failed_to_sync.remove(&data);
        if data > self.checkpointed { &mut self.dead } else { &mut self.retired }.push(data);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Opened {
    Data(u64),
    Host(NodeId),
}

pub struct DataFiles {
    directory: PathBuf,
    disk: Disk,
    /// The kernel does not tell us when files are opened or closed, so descriptors are kept while they are in use.
    open: Cache<Opened, Arc<File>>,
}

impl DataFiles {
    pub fn open(directory: PathBuf, disk: Disk) -> Result<Self> {
        fs::create_dir_all(&directory).at("create", &directory)?;
        Ok(Self { directory, disk, open: Cache::new(128) })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn path(&self, data: u64) -> PathBuf {
        self.directory.join(data.to_string())
    }

    pub fn create(&self, data: u64) -> io::Result<Arc<File>> {
        let path = self.path(data);
        let create = || File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(&path);
        let file = Arc::new(self.disk.run(|| DiskStep::Create(path.clone()), create)?);
        self.open.insert(Opened::Data(data), file.clone());
        Ok(file)
    }

    pub fn get(&self, data: u64) -> io::Result<Arc<File>> {
        let open = || File::options().read(true).write(true).open(self.path(data)).map(Arc::new);
        self.open.get_or_insert_with(&Opened::Data(data), open)
    }

    /// Runs `change`, which writes to the data file or sets its length.
    pub fn write(&self, data: u64, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.disk.run(|| DiskStep::Write(self.path(data)), change)
    }

    /// The borrowed file that `node` stands for. Another file that has taken its path is not it.
    pub fn host(&self, node: NodeId, path: &Bytes, ino: u64) -> io::Result<Arc<File>> {
        self.open.get_or_insert_with(&Opened::Host(node), || {
            let file = open_to_read(CWD, path)?;
            if file.metadata()?.ino() == ino { Ok(Arc::new(file)) } else { Err(Errno::STALE.into()) }
        })
    }

    pub fn has_ample_room(&self) -> bool {
        rustix::fs::statvfs(&self.directory)
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > 16 * MOST_HELD)
    }

    pub fn close_all(&self) {
        self.open.clear();
    }

    /// A file that cannot be removed is tried again when the view is next opened.
    pub fn remove(&self, files: impl IntoIterator<Item = u64>) {
        for data in files {
            self.open.remove(&Opened::Data(data));
            let _ = self.disk.run(|| DiskStep::Remove(self.path(data)), || fs::remove_file(self.path(data)));
        }
    }

    /// Each file that is there, with its length.
    pub fn list(&self) -> Result<Vec<(u64, u64)>> {
        let entries = fs::read_dir(&self.directory).at("list", &self.directory)?.flatten();
        Ok(entries
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.len())))
            .collect())
    }

    /// Makes the content of `files` durable. A file that has been removed meanwhile is no longer needed.
    pub fn sync(&self, files: &HashSet<u64>) -> Result<()> {
        let synced = if files.len() > FEW {
            self.disk.run(|| DiskStep::SyncFilesystem, || Ok(rustix::fs::syncfs(File::open(&self.directory)?)?))
        } else {
            files.iter().try_for_each(|&data| match self.get(data) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                file => self.disk.run(|| DiskStep::SyncFile(self.path(data)), || file?.sync_data()),
            })
        };
        synced.at("sync", &self.directory)
    }

    /// Makes the files' names durable. With `parents`, also those of the directories that [`Self::open`] may have made.
    pub fn sync_names(&self, parents: bool) -> Result<()> {
        for dir in self.directory.ancestors().take(if parents { 1 + DEPTH } else { 1 }) {
            self.disk
                .run(|| DiskStep::SyncDirectory(dir.to_owned()), || File::open(dir)?.sync_all())
                .at("sync", dir)?;
        }
        Ok(())
    }
}
