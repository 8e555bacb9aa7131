//! The directory that takes the place of `/run/neuron-store` for one run.

use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::mounts::boundary::OWN_DIR;

/// The directory is removed when this is dropped.
pub struct RunDirectory {
    path: PathBuf,
    _lock: File,
}

impl RunDirectory {
    /// Makes an empty directory in `parent`. Runs in one `workspace` get the same path unless they overlap, because build
    /// tools start afresh when the home directory has moved.
    pub fn new(parent: &Path, workspace: &Path) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        workspace.hash(&mut hasher);
        let mut number = 0;
        loop {
            let path = parent.join(format!("{:06x}-{number}", hasher.finish() >> 40));
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            // Another run may be removing its directory just now.
            let lock = File::open(&path).ok().filter(|lock| lock.try_lock().is_ok());
            let is_there =
                |lock: &File| path.metadata().ok().map(|now| now.ino()) == lock.metadata().ok().map(|own| own.ino());
            if let Some(_lock) = lock.filter(is_there) {
                let directory = Self { path, _lock };
                // A run that was killed has left its files.
                return directory.clear().map(|()| directory);
            }
            number += 1;
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where this run has what a turn with mounts has at `path`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        path.strip_prefix(OWN_DIR).map_or_else(|_| path.to_owned(), |rest| self.path.join(rest))
    }

    pub(crate) fn clear(&self) -> io::Result<()> {
        // A turn may have made directories read-only.
        let mut waiting = vec![self.path.clone()];
        while let Some(dir) = waiting.pop() {
            let _ = fs::set_permissions(&dir, Permissions::from_mode(0o700));
            let entries = fs::read_dir(&dir).into_iter().flatten().flatten();
            waiting.extend(
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
            );
        }
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
        }
        Ok(())
    }
}

impl Drop for RunDirectory {
    fn drop(&mut self) {
        let _ = self.clear().and_then(|()| fs::remove_dir(&self.path));
    }
}
