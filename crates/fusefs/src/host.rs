//! Reads of the host's borrowed files.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, Time};
use neuron_worktree::{Stamp, is_transient};
use parking_lot::RwLock;
use rustix::fs::{FileType, lstat};
use rustix::io::{Errno, Result};

#[derive(Default)]
pub struct Host {
    /// Never touched, not even with `stat`: the store, editors' private files, and mounts that this process serves.
    pub left_out: RwLock<Vec<PathBuf>>,
}

pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

pub fn join(dir: &Bytes, name: &[u8]) -> Bytes {
    [&dir[..], b"/", name].concat().into()
}

impl Host {
    /// `None` for what is absent or left out of views.
    pub fn stamp(&self, path: &Path) -> Result<Option<Stamp>> {
        if self.left_out.read().iter().any(|left_out| left_out.as_os_str() == path.as_os_str()) {
            return Ok(None);
        }
        let is_swap = || path.file_name().is_some_and(|name| is_transient(name.as_encoded_bytes()));
        match lstat(path).map(Stamp::from) {
            Ok(stamp) if stamp.kind() == FileType::Directory => Ok(Some(stamp)),
            Ok(stamp) if matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink) && !is_swap() => {
                Ok(Some(stamp))
            }
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    /// A directory that is gone has no names.
    pub fn names(&self, dir: &Path) -> Result<Vec<Bytes>> {
        let listed = fs::read_dir(dir)
            .and_then(|entries| entries.map(|e| Ok(e?.file_name().into_encoded_bytes().into())).collect());
        match listed.map_err(errno) {
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// Whether anything at or below `path` has changed since `moment`. What cannot be read counts as changed.
    pub fn changed_since(&self, path: &Bytes, moment: Time) -> bool {
        match self.stamp(path.as_path()) {
            Ok(Some(stamp)) if stamp.kind() == FileType::Directory && !stamp.changed_since(moment) => !self
                .names(path.as_path())
                .is_ok_and(|names| !names.iter().any(|name| self.changed_since(&join(path, name), moment))),
            Ok(stamp) => stamp.is_some_and(|stamp| stamp.changed_since(moment)),
            Err(_) => true,
        }
    }
}
