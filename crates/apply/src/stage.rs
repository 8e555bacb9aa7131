//! Writes targets under temporary names, and makes things durable.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use neuron_model::{Leaf, RelPath, Result};
use neuron_store_db::write_sparsely;
use neuron_worktree::{Stamp, open_to_read};
use rustix::buffer::spare_capacity;
use rustix::fs::{self, Mode, OFlags, XattrFlags};

use crate::intent::{Job, dirs_written};
use crate::{Site, Step};

/// Up to this many files or directories are synced one by one. Beyond it one `syncfs` is faster, although it also
/// waits for other programs' writes.
const FEW: usize = 16;

impl Site<'_> {
    /// Creates `temporary` as `leaf`, with the job's owner, and the extended attributes of any file that it replaces.
    pub(crate) fn stage(&self, temporary: &RelPath, leaf: &Leaf, job: &Job) -> io::Result<()> {
        self.step(Step::Stage(temporary), || {
            let dir = self.parent(temporary)?;
            match leaf {
                Leaf::Symlink { target } => {
                    fs::symlinkat(&target[..], &dir, temporary.name())?;
                    if let Some(owner) = job.owner {
                        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                        owner.give(fs::openat(dir, temporary.name(), flags, Mode::empty())?);
                    }
                    Ok(())
                }
                Leaf::Dir { .. } => Err(ErrorKind::IsADirectory.into()),
                &Leaf::File { blob, mode, .. } => {
                    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                    let file = File::from(fs::openat(dir, temporary.name(), flags, Mode::RUSR | Mode::WUSR)?);
                    write_sparsely(self.store.reader(blob), &file)?;
                    if let Some(owner) = job.owner {
                        owner.give(&file);
                    }
                    let path = &job.action.path;
                    if job.replaces_leaf()
                        && let Ok(old) = self.parent(path).and_then(|dir| Ok(open_to_read(dir, path.name())?))
                    {
                        copy_attributes(&old, &file);
                    }
                    // Last, because a new owner clears set-id bits and an access list sets the group's.
                    set_mode(file, mode)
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

/// A filesystem with fixed permission bits may refuse even those that the file already has, which is no failure.
pub fn set_mode(file: impl AsFd, mode: u32) -> io::Result<()> {
    match fs::fchmod(&file, Mode::from_raw_mode(mode)) {
        Err(_) if Stamp::of(&file)?.permissions() == mode => Ok(()),
        changed => Ok(changed?),
    }
}

/// Copies the extended attributes that we are allowed to set.
pub fn copy_attributes(old: &File, new: &File) {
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
}
