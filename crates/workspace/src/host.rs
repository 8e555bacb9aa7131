//! Which of the person's own files a workspace may borrow.

use std::fs;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, RelPath};
use neuron_worktree::{HiddenPaths, Stamp, is_transient};
use parking_lot::RwLock;
use rustix::fs::{AtFlags, CWD, FileType, statat};
use rustix::io::{Errno, Result};

/// The person's files, without those that no workspace shows: special files, editors' swap files, hidden files, and the
/// directories that are left out.
pub struct HostFiles {
    /// Never touched, not even with `stat`: the store, editors' private files, and mounts that this process serves.
    left_out: RwLock<Vec<PathBuf>>,
    /// The project's directory, and the paths in it that are not shown.
    hidden: RwLock<(PathBuf, HiddenPaths)>,
}

impl HostFiles {
    pub fn new(left_out: Vec<PathBuf>) -> Self {
        Self { left_out: RwLock::new(left_out), hidden: RwLock::default() }
    }

    pub fn set_left_out(&self, dirs: Vec<PathBuf>) {
        *self.left_out.write() = dirs;
    }

    pub fn set_hidden(&self, root: &Path, hidden: HiddenPaths) {
        *self.hidden.write() = (root.to_owned(), hidden);
    }

    fn is_hidden(&self, path: &Path, stamp: Stamp) -> bool {
        let (root, hidden) = &*self.hidden.read();
        let in_project = || RelPath::new(path.strip_prefix(root).ok()?).ok();
        !hidden.is_empty() && in_project().is_some_and(|path| hidden.hides(&path, stamp.kind().is_dir()))
    }

    pub fn leave_out(&self, dir: &Path) {
        self.left_out.write().push(dir.to_owned());
    }

    /// `None` for what is absent or not shown. The caller must have found the parent of `path` to be a directory that
    /// is shown, because only `path` itself is compared with the directories that are left out.
    pub fn stamp(&self, path: &Path) -> Result<Option<Stamp>> {
        self.stamp_at(CWD, path, path)
    }

    /// As [`Self::stamp`], for a `path` that is `name` in the open directory `dir`. The kernel then looks up only `name`.
    pub fn stamp_at(&self, dir: BorrowedFd<'_>, name: &Path, path: &Path) -> Result<Option<Stamp>> {
        if self.left_out.read().iter().any(|left_out| left_out.as_os_str() == path.as_os_str()) {
            return Ok(None);
        }
        let is_swap = || path.file_name().is_some_and(|name| is_transient(name.as_encoded_bytes()));
        match statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).map(Stamp::from) {
            Ok(stamp) if self.is_hidden(path, stamp) => Ok(None),
            Ok(stamp) if stamp.kind() == FileType::Directory => Ok(Some(stamp)),
            Ok(stamp) if matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink) && !is_swap() => {
                Ok(Some(stamp))
            }
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    /// Every name in a directory, shown or not. A directory that is gone has no names.
    pub fn names(&self, dir: &Path) -> Result<Vec<Bytes>> {
        let listed = fs::read_dir(dir)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into_encoded_bytes().into())).collect());
        match listed.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO)) {
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(Vec::new()),
            listed => listed,
        }
    }
}
