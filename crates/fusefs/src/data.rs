//! The files in the store's directory that hold what a view has written.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, Bytes, Result};
use neuron_worktree::open_to_read;
use quick_cache::sync::Cache;
use rustix::fs::CWD;
use rustix::io::Errno;

use crate::node::{NodeId, Upper};

/// Beyond this many files, one `syncfs` is faster than syncing each.
const FEW: usize = 16;
const MOST_HELD: u64 = 16 << 20;

/// Which data files exist, and what the next checkpoint owes them.
#[derive(Default)]
pub struct Ledger {
    pub last: u64,
    /// No checkpoint names a later file.
    pub checkpointed: u64,
    pub unsynced: HashSet<u64>,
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
    /// The kernel does not tell us when files are opened or closed, so descriptors are kept while they are in use.
    open: Cache<Opened, Arc<File>>,
}

impl DataFiles {
    pub fn open(directory: PathBuf) -> Result<Self> {
        fs::create_dir_all(&directory).at("create", &directory)?;
        Ok(Self { directory, open: Cache::new(128) })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn path(&self, data: u64) -> PathBuf {
        self.directory.join(data.to_string())
    }

    pub fn create(&self, data: u64) -> io::Result<Arc<File>> {
        let file = Arc::new(
            File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(self.path(data))?,
        );
        self.open.insert(Opened::Data(data), file.clone());
        Ok(file)
    }

    pub fn get(&self, data: u64) -> io::Result<Arc<File>> {
        let open = || File::options().read(true).write(true).open(self.path(data)).map(Arc::new);
        self.open.get_or_insert_with(&Opened::Data(data), open)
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
            let _ = fs::remove_file(self.path(data));
        }
    }

    /// Each file that is there, with its length.
    pub fn list(&self) -> Result<Vec<(u64, u64)>> {
        let entries = fs::read_dir(&self.directory).at("list", &self.directory)?.flatten();
        Ok(entries
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.len())))
            .collect())
    }

    pub fn sync(&self, files: &HashSet<u64>, any_new: bool) -> Result<()> {
        let directory = || File::open(&self.directory);
        let synced = if files.len() > FEW {
            directory().and_then(|directory| Ok(rustix::fs::syncfs(directory)?))
        } else {
            let each = files.iter().try_for_each(|&data| self.get(data)?.sync_data());
            each.and_then(|()| if any_new && !files.is_empty() { directory()?.sync_all() } else { Ok(()) })
        };
        synced.at("sync", &self.directory)
    }
}
