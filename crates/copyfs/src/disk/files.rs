//! Walks, syncs and removes the real files of a mirror. No symbolic link is followed.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use neuron_model::{At, RelPath, Result, Time};
use neuron_worktree::Stamp;
use rustix::fs::{FileType, lstat};

use crate::disk::paths::{PathMap, locate};

const OWNER_ACCESS: u32 = 0o700;

pub fn is_dir(stamp: &Stamp) -> bool {
    stamp.kind() == FileType::Directory
}

pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode)).at("set the mode of", path)
}

/// `None` if there is nothing at `path`.
pub fn stamp(path: &Path) -> Result<Option<Stamp>> {
    match lstat(path).map_err(io::Error::from) {
        Ok(stat) => Ok(Some(stat.into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).at("inspect", path),
    }
}

/// What a walk does with a directory whose mode denies its owner something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    /// Leaves the mode alone, and reports the directory if it cannot be listed.
    Report,
    /// Gives the owner all access. The walk's stamp is from before that.
    Unlock,
}

#[derive(Default)]
pub struct Walk {
    /// Every path that was found, the top too.
    pub stamps: PathMap<Stamp>,
    /// The directories that could not be listed.
    pub unreadable: Vec<RelPath>,
}

/// Fails if `top` is missing, because that must not look like the deletion of every file.
pub fn walk(top: &Path, denied: Denied) -> Result<Walk> {
    let mut walk = Walk::default();
    let mut waiting = vec![(RelPath::root(), Stamp::from(lstat(top).at("inspect", top)?))];
    while let Some((path, stamp)) = waiting.pop() {
        if is_dir(&stamp) {
            let dir = locate(top, &path);
            if denied == Denied::Unlock && stamp.mode & OWNER_ACCESS != OWNER_ACCESS {
                set_mode(&dir, stamp.permissions() | OWNER_ACCESS)?;
            }
            match list(&dir, &path) {
                Ok(entries) => waiting.extend(entries),
                Err(error) if error.kind() == ErrorKind::PermissionDenied && denied == Denied::Report => {
                    walk.unreadable.push(path.clone());
                }
                Err(error) => return Err(error).at("list", &dir),
            }
        }
        walk.stamps.insert(path, stamp);
    }
    Ok(walk)
}

fn list(dir: &Path, path: &RelPath) -> io::Result<Vec<(RelPath, Stamp)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        match lstat(entry.path()) {
            Ok(stat) => entries.push((path.join(entry.file_name().as_encoded_bytes()), stat.into())),
            // A running turn has removed it.
            Err(rustix::io::Errno::NOENT) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(entries)
}

/// Removes a file or an empty directory.
pub fn remove(path: &Path, stamp: &Stamp) -> Result<()> {
    if is_dir(stamp) { fs::remove_dir(path) } else { fs::remove_file(path) }.at("remove", path)
}

/// Removes whatever is at and below `top`, read-only directories too.
pub fn remove_all(top: &Path) -> Result<()> {
    if stamp(top)?.is_some() {
        for (path, stamp) in walk(top, Denied::Unlock)?.stamps.iter().rev() {
            remove(&locate(top, path), stamp)?;
        }
    }
    Ok(())
}

/// Makes durable what has changed at or below `top` since `moment`.
pub fn sync_changes(top: &Path, moment: Time) -> Result<()> {
    for (path, stamp) in walk(top, Denied::Report)?.stamps {
        if !stamp.changed_since(moment) || !(is_dir(&stamp) || stamp.kind() == FileType::RegularFile) {
            continue;
        }
        let path = locate(top, &path);
        match File::open(&path) {
            Ok(file) => file.sync_all().at("sync", &path)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // The only way to sync a file that cannot be opened is to sync its whole filesystem.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return rustix::fs::syncfs(File::open(top).at("open", top)?).at("sync", top);
            }
            Err(error) => return Err(error).at("open", &path),
        }
    }
    Ok(())
}
