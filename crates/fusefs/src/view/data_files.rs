//! The files in the store's directory that hold what a view has written.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, Bytes, Result};
use neuron_store_db::{Disk, DiskStep};
use neuron_worktree::open_to_read;
use quick_cache::sync::Cache;
use rustix::fs::{CWD, SeekFrom, copy_file_range, seek};
use rustix::io::Errno;

use crate::graph::node::NodeId;
use crate::view::write_behind::WriteBehind;

/// Beyond this many files, one `syncfs` is faster than syncing each.
const FEW: usize = 16;
/// With more free bytes than this, what is buffered in memory can be expected to fit on the disk.
const AMPLE_ROOM: u64 = 256 << 20;
/// How deep the data files' directory is in the store: `views/PROJECT/THREAD`.
const DEPTH: usize = 3;
/// The subdirectory in which data files have their second names.
const KEPT: &str = "kept";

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
    pub behind: WriteBehind,
}

impl DataFiles {
    pub fn open(directory: PathBuf, disk: Disk) -> Result<Self> {
        fs::create_dir_all(&directory).at("create", &directory)?;
        Ok(Self { directory, disk, open: Cache::new(128), behind: WriteBehind::default() })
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

    /// The data file, with every write in it that has been answered.
    pub fn get(&self, data: u64) -> io::Result<Arc<File>> {
        if self.behind.may_concern(data) {
            self.finish_write_behind()?;
        }
        let open = || File::options().read(true).write(true).open(self.path(data)).map(Arc::new);
        self.open.get_or_insert_with(&Opened::Data(data), open)
    }

    /// Runs `change`, which writes to the data file or sets its length.
    pub fn write(&self, data: u64, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.disk.run(|| DiskStep::Write(self.path(data)), change)
    }

    pub fn finish_write_behind(&self) -> io::Result<()> {
        self.behind.finish(|write| self.write(write.data, || write.file.write_all_at(&write.bytes, write.offset)))
    }

    fn kept_path(&self, data: u64) -> PathBuf {
        self.directory.join(KEPT).join(data.to_string())
    }

    /// Gives a data file a second name, unless it has one.
    pub fn keep(&self, data: u64) -> io::Result<()> {
        if self.kept_path(data).try_exists()? {
            return Ok(());
        }
        fs::create_dir_all(self.directory.join(KEPT))?;
        fs::hard_link(self.path(data), self.kept_path(data))
    }

    /// Takes a data file's second name away.
    pub fn release(&self, data: u64) -> io::Result<()> {
        fs::remove_file(self.kept_path(data))
    }

    /// Whether the first `len` bytes of a data file are still kept.
    pub fn has_kept(&self, data: u64, len: u64) -> bool {
        self.kept_path(data).metadata().is_ok_and(|kept| kept.len() >= len)
    }

    /// Each data file that has a second name, with its number of names.
    pub fn list_kept(&self) -> Vec<(u64, u64)> {
        let entries = fs::read_dir(self.directory.join(KEPT)).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.nlink())))
            .collect()
    }

    /// The data files that have only their second name left.
    pub fn kept_alone(&self) -> Vec<u64> {
        self.list_kept().into_iter().filter(|&(_, names)| names == 1).map(|(data, _)| data).collect()
    }

    /// Makes the data file `to` a durable copy of `from`.
    pub fn copy(&self, from: u64, to: u64) -> io::Result<()> {
        let source = self.get(from)?;
        self.create_copy(&source, source.metadata()?.len(), to)
    }

    /// Makes the data file `to` a durable copy of the first `len` bytes of a kept one.
    pub fn copy_kept(&self, from: u64, len: u64, to: u64) -> io::Result<()> {
        self.create_copy(&File::open(self.kept_path(from))?, len, to)
    }

    /// The copy is synced, because a lazy checkpoint will name it in the place of content that was durable.
    fn create_copy(&self, source: &File, len: u64, data: u64) -> io::Result<()> {
        let fill = || {
            let file = self.create(data)?;
            self.write(data, || copy(source, &file, len).and_then(|()| file.set_len(len)))?;
            self.sync(&HashSet::from([data]))?;
            Ok(self.sync_names()?)
        };
        fill().inspect_err(|_| self.remove([data]))
    }

    /// The borrowed file that `node` stands for. Fails with `ESTALE` if another file has taken its path.
    pub fn host(&self, node: NodeId, path: &Bytes, ino: u64) -> io::Result<Arc<File>> {
        self.open.get_or_insert_with(&Opened::Host(node), || {
            let file = open_to_read(CWD, path)?;
            if file.metadata()?.ino() == ino { Ok(Arc::new(file)) } else { Err(Errno::STALE.into()) }
        })
    }

    pub fn has_ample_room(&self) -> bool {
        rustix::fs::statvfs(&self.directory).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > AMPLE_ROOM)
    }

    pub fn close_all(&self) {
        self.open.clear();
    }

    /// A file that cannot be removed is tried again when the view is next opened.
    pub fn remove(&self, files: impl IntoIterator<Item = u64>) {
        for data in files {
            if self.behind.may_concern(data) {
                self.behind.give_up(|failed| failed == data);
            }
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

    /// Makes the files' names durable.
    pub fn sync_names(&self) -> Result<()> {
        self.sync_directory(&self.directory)
    }

    /// Makes durable the names of the directories that [`Self::open`] may have made.
    pub fn sync_parents(&self) -> Result<()> {
        self.directory.ancestors().skip(1).take(DEPTH).try_for_each(|dir| self.sync_directory(dir))
    }

    fn sync_directory(&self, dir: &Path) -> Result<()> {
        self.disk.run(|| DiskStep::SyncDirectory(dir.to_owned()), || File::open(dir)?.sync_all()).at("sync", dir)
    }
}

/// Lets the filesystem share or copy the blocks if it can, and leaves holes as they are. Offsets are explicit because
/// both descriptors are shared.
pub fn copy(from: &File, to: &File, len: u64) -> io::Result<()> {
    let (mut read, mut buffer) = (0, Vec::new());
    while read < len {
        match seek(from, SeekFrom::Data(read)) {
            Ok(data) => read = data.min(len),
            // No data follows.
            Err(Errno::NXIO) => break,
            // The filesystem cannot tell.
            Err(_) => {}
        }
        let (most, mut written) = ((len - read).min(1 << 20) as usize, read);
        let count = copy_file_range(from, Some(&mut read), to, Some(&mut written), most).or_else(|_| {
            buffer.resize(most, 0);
            let count = from.read_at(&mut buffer, read)?;
            to.write_all_at(&buffer[..count], read)?;
            read += count as u64;
            Ok::<_, io::Error>(count)
        })?;
        if count == 0 {
            break;
        }
    }
    Ok(())
}
