//! The project that an operation writes, and the single system calls that an operation is made of.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::time::Duration;

use neuron_model::{Action, At, Fault, Found, Leaf, ProjectId, RelPath, Result};
use neuron_store_db::Store;
use neuron_worktree::{ReadMode, Root, Stamp};
use rustix::fs::{self, AtFlags, FileType, Mode, RenameFlags};
use rustix::io::Errno;

use crate::attributes::{Owner, set_mode};
use crate::intent::Job;
use crate::seam::{Seam, Step};

/// Work on fewer paths than this is not worth handing to another thread.
pub const PARALLEL: usize = 64;

/// A project's directory, with the store that journals the writes to it.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub root: &'a Root,
    pub store: &'a Store,
    pub project: ProjectId,
    pub seam: &'a dyn Seam,
}

/// The outcome of removing a directory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DirRemoval {
    Gone,
    /// The directory holds something, is a mount point, or has been replaced by a file.
    Stayed,
}

/// Whether an error says that the filesystem has no such kind of rename.
pub fn is_unsupported(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP))
}

impl Writer<'_> {
    pub(crate) fn step<T>(&self, step: Step<'_>, effect: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let (mut effect, mut value) = (Some(effect), None);
        self.seam.around(step, &mut || {
            value = effect.take().map(|effect| effect()).transpose()?;
            Ok(())
        })?;
        value.ok_or_else(|| io::Error::other("the step was not carried out"))
    }

    pub(crate) fn fault<T>(&self, result: io::Result<T>, action: &'static str, path: &RelPath) -> Result<T, Fault> {
        result.at(action, self.root.join(path)).map_err(|fault| fault.in_file(path))
    }

    /// Opens the directory that holds `path`. A parent that is gone, or has become a link, is `NotFound`.
    pub(crate) fn parent(&self, path: &RelPath) -> io::Result<OwnedFd> {
        Ok(self.root.dir(&path.parent())?.ok_or(Errno::NOENT)?)
    }

    pub(crate) fn open_dir(&self, dir: &RelPath) -> io::Result<OwnedFd> {
        let handle = self.root.dir(dir)?.ok_or(Errno::NOENT)?;
        Ok(neuron_worktree::open_dir(handle, b".")?)
    }

    pub(crate) fn look(&self, path: &RelPath, mode: ReadMode<'_>) -> Result<Found> {
        self.fault(self.step(Step::Read(path), || Ok(self.root.look(path, mode)?)), "read", path)
    }

    /// What is at the job's path, without storing it.
    pub(crate) fn look_at_path(&self, job: &Job) -> Result<Found> {
        if job.finds_case_variant(self.root)? {
            Ok(Found::Absent)
        } else {
            self.look(&job.action.path, ReadMode::HashOnly)
        }
    }

    /// As [`Self::look_at_path`]. A file that is longer than both sides of the action cannot be one of them, or a part of
    /// one, so it counts as opaque and is not read.
    pub(crate) fn look_unless_too_long(&self, job: &Job) -> Result<Found> {
        let Action { path, expected, target, .. } = &job.action;
        let size = |side: &Option<Leaf>| if let Some(Leaf::File { size, .. }) = side { *size } else { 0 };
        let file = self.root.stamp(path).filter(|stamp| stamp.kind() == FileType::RegularFile);
        let is_too_long = file.is_some_and(|file| file.size > size(expected).max(size(target)));
        if is_too_long && !job.finds_case_variant(self.root)? { Ok(Found::Opaque) } else { self.look_at_path(job) }
    }

    pub(crate) fn stamp(&self, path: &RelPath) -> Result<Option<Stamp>> {
        let stat = || Ok(Stamp::read(self.parent(path)?, path.name())?);
        match self.step(Step::Inspect(path), stat) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            stat => self.fault(stat, "inspect", path).map(Some),
        }
    }

    pub(crate) fn inode(&self, path: &RelPath) -> Result<Option<u64>> {
        Ok(self.stamp(path)?.map(|stamp| stamp.ino))
    }

    fn rename_with(&self, from: &RelPath, to: &RelPath, flags: RenameFlags) -> io::Result<()> {
        Ok(fs::renameat_with(self.parent(from)?, from.name(), self.parent(to)?, to.name(), flags)?)
    }

    pub(crate) fn exchange(&self, a: &RelPath, b: &RelPath) -> io::Result<()> {
        self.step(Step::Exchange(a, b), || self.rename_with(a, b, RenameFlags::EXCHANGE))
    }

    pub(crate) fn rename_without_replacing(&self, from: &RelPath, to: &RelPath) -> io::Result<()> {
        self.step(Step::Rename(from, to), || self.rename_with(from, to, RenameFlags::NOREPLACE))
    }

    /// Moves a temporary to a path, or copies it there, unless something is there.
    pub(crate) fn put(&self, temporary: &RelPath, path: &RelPath) -> io::Result<()> {
        match self.rename_without_replacing(temporary, path) {
            // `link` never replaces either, even over a network.
            Err(error) if is_unsupported(&error) => {
                let linked = self.step(Step::Link(temporary, path), || {
                    let (from, to) = (self.parent(temporary)?, self.parent(path)?);
                    Ok(fs::linkat(from, temporary.name(), to, path.name(), AtFlags::empty())?)
                });
                match linked {
                    Ok(()) => self.unlink(temporary),
                    // `EPERM` is what `link` gives where there are no hard links.
                    Err(error) if is_unsupported(&error) || Errno::from_io_error(&error) == Some(Errno::PERM) => {
                        self.copy(temporary, path)
                    }
                    Err(error) => Err(error),
                }
            }
            moved => moved,
        }
    }

    /// Moves a path to a temporary's name, which is free.
    pub(crate) fn set_aside(&self, path: &RelPath, temporary: &RelPath) -> io::Result<()> {
        match self.rename_without_replacing(path, temporary) {
            Err(error) if is_unsupported(&error) && self.stamp(temporary)?.is_none() => self
                .step(Step::PlainRename(path, temporary), || self.rename_with(path, temporary, RenameFlags::empty())),
            moved => moved,
        }
    }

    /// Unlinks a temporary. This is never given a path of the person's.
    pub(crate) fn unlink(&self, temporary: &RelPath) -> io::Result<()> {
        let unlink = || Ok(fs::unlinkat(self.parent(temporary)?, temporary.name(), AtFlags::empty())?);
        self.step(Step::Unlink(temporary), unlink)
    }

    pub(crate) fn make_dir(&self, path: &RelPath, mode: u32, owner: Option<Owner>) -> io::Result<()> {
        self.step(Step::MakeDir(path), || {
            fs::mkdirat(self.parent(path)?, path.name(), Mode::from_raw_mode(mode))?;
            if let Some(owner) = owner {
                owner.give(self.open_dir(path)?);
            }
            Ok(())
        })?;
        // `mkdir` applied the umask, which must not change the mode.
        self.chmod_dir(path, mode)
    }

    /// Removes a directory if it is empty.
    pub(crate) fn remove_dir(&self, path: &RelPath) -> io::Result<DirRemoval> {
        let remove = || Ok(fs::unlinkat(self.parent(path)?, path.name(), AtFlags::REMOVEDIR)?);
        match self.step(Step::RemoveDir(path), remove) {
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT) => Ok(DirRemoval::Gone),
                Some(Errno::NOTEMPTY | Errno::EXIST | Errno::NOTDIR | Errno::BUSY) => Ok(DirRemoval::Stayed),
                _ => Err(error),
            },
            Ok(()) => Ok(DirRemoval::Gone),
        }
    }

    pub(crate) fn dir_mode(&self, dir: &RelPath) -> Option<u32> {
        Some(fs::fstat(self.root.dir(dir).ok()??).ok()?.st_mode & 0o7777)
    }

    pub(crate) fn chmod_dir(&self, dir: &RelPath, mode: u32) -> io::Result<()> {
        self.step(Step::Chmod(dir), || set_mode(self.open_dir(dir)?, mode))
    }

    pub(crate) fn wait(&self, duration: Duration) -> Result<()> {
        let mut sleep = || {
            std::thread::sleep(duration);
            Ok(())
        };
        self.fault(self.seam.around(Step::Wait(duration), &mut sleep), "wait for", &RelPath::root())
    }
}
