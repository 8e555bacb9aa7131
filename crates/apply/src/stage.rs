//! Writes targets under temporary names, and makes things durable.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

use neuron_model::{Leaf, RelPath, Result};
use neuron_worktree::open_to_read;
use rustix::buffer::spare_capacity;
use rustix::fs::{self, Mode, OFlags, XattrFlags};

use crate::intent::{Job, dirs_written};
use crate::{Site, Step};

/// Up to this many files or directories are synced one by one. Beyond it one `syncfs` is faster, although it also
/// waits for other programs' writes.
const FEW: usize = 16;

impl Site<'_> {
    /// Creates `temporary` as `leaf`, with the owner and extended attributes of the file at `replaces`.
    pub(crate) fn stage(&self, temporary: &RelPath, leaf: &Leaf, replaces: Option<&RelPath>) -> io::Result<()> {
        self.step(Step::Stage(temporary), || {
            let dir = self.parent(temporary)?;
            match leaf {
                Leaf::Symlink { target } => Ok(fs::symlinkat(&target[..], dir, temporary.name())?),
                Leaf::Dir { .. } => Err(ErrorKind::IsADirectory.into()),
                &Leaf::File { blob, mode, .. } => {
                    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                    let mut file = File::from(fs::openat(dir, temporary.name(), flags, Mode::RUSR | Mode::WUSR)?);
                    self.store.reader(blob).copy_to(&mut file)?;
                    let old = replaces.and_then(|path| open_to_read(self.parent(path).ok()?, path.name()).ok());
                    old.map_or(Ok(()), |old| inherit(&old, &file))?;
                    // Last, because a new owner clears set-id bits and an access list sets the group's.
                    Ok(fs::fchmod(file, Mode::from_raw_mode(mode))?)
                }
            }
        })
    }

    pub(crate) fn sync_files(&self, temporaries: &[&RelPath]) -> Result<()> {
        let sync = || {
            let open = |path: &&RelPath| Ok(open_to_read(self.parent(path)?, path.name())?);
            // A file that its owner may not read cannot be opened, and is synced with its filesystem.
            match (temporaries.len() <= FEW).then(|| temporaries.iter().map(open).collect::<io::Result<Vec<File>>>()) {
                Some(Ok(files)) => files.iter().try_for_each(File::sync_all),
                _ => self.sync_each(&temporaries.iter().map(|path| path.parent()).collect(), true),
            }
        };
        self.fault(self.step(Step::SyncFiles, sync), "sync files in", &RelPath::root())
    }

    pub(crate) fn sync_dirs(&self, jobs: &[Job]) -> Result<()> {
        let dirs = dirs_written(jobs);
        let synced = self.step(Step::SyncDirs, || self.sync_each(&dirs, dirs.len() > FEW));
        self.fault(synced, "sync directories in", &RelPath::root())
    }

    fn sync_each(&self, dirs: &BTreeSet<RelPath>, whole_filesystem: bool) -> io::Result<()> {
        let mut devices = HashSet::new();
        for dir in dirs {
            match self.open_dir(dir).map(File::from) {
                Ok(dir) if !whole_filesystem => dir.sync_all()?,
                Ok(dir) if devices.insert(dir.metadata()?.dev()) => fs::syncfs(dir)?,
                Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Copies what we are allowed to: only root can give a file away or set some attributes.
fn inherit(old: &File, new: &File) -> io::Result<()> {
    let (was, is) = (old.metadata()?, new.metadata()?);
    if (was.uid(), was.gid()) != (is.uid(), is.gid()) {
        let chown = |uid| std::os::unix::fs::fchown(new, uid, Some(was.gid()));
        let _ = chown(Some(was.uid())).or_else(|_| chown(None));
    }
    // The kernel allows neither the list nor a value to be longer.
    let (mut names, mut value) = (Vec::with_capacity(64 << 10), Vec::with_capacity(64 << 10));
    let _ = fs::flistxattr(old, spare_capacity(&mut names));
    // Capabilities were granted to the old content.
    for name in names.split(|&b| b == 0).filter(|name| !matches!(*name, b"" | b"security.capability")) {
        value.clear();
        if fs::fgetxattr(old, name, spare_capacity(&mut value)).is_ok() {
            let _ = fs::fsetxattr(new, name, &value, XattrFlags::empty());
        }
    }
    Ok(())
}
