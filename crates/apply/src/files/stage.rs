//! Writes targets under temporary names, and makes things durable.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

use neuron_model::{Leaf, RelPath, Result};
use neuron_store_db::write_sparsely;
use neuron_worktree::open_to_read;
use rustix::fs::{self, Mode, OFlags};

use crate::attributes::{copy_attributes, set_mode};
use crate::files::writer::Writer;
use crate::intent::{Job, dirs_written};
use crate::seam::Step;

/// Up to this many files or directories are synced one by one. For more, one `syncfs` is faster, although it also waits
/// for other programs' writes.
const FEW: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SyncScope {
    /// `fsync` on each directory.
    Directory,
    /// `syncfs` on each filesystem that one of the directories is on.
    Filesystem,
}

impl Writer<'_> {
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
                    // The mode is set last, because a new owner clears set-id bits and an access list sets the group's.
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
                _ => self.sync_each(&temporaries.iter().map(|path| path.parent()).collect(), SyncScope::Filesystem),
            }
        };
        self.fault(self.step(Step::SyncFiles, sync), "sync files in", &RelPath::root())
    }

    pub(crate) fn sync_dirs(&self, jobs: &[Job]) -> Result<()> {
        let dirs = dirs_written(jobs);
        let scope = if dirs.len() > FEW { SyncScope::Filesystem } else { SyncScope::Directory };
        let synced = self.step(Step::SyncDirs, || self.sync_each(&dirs, scope));
        self.fault(synced, "sync directories in", &RelPath::root())
    }

    fn sync_each(&self, dirs: &BTreeSet<RelPath>, scope: SyncScope) -> io::Result<()> {
        let mut devices = HashSet::new();
        for dir in dirs {
            match self.open_dir(dir).map(File::from) {
                Ok(dir) if scope == SyncScope::Directory => dir.sync_all()?,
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
