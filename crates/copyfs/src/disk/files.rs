//! Inspects and removes the real files of a mirror. No symbolic link is followed.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use neuron_model::{At, Bytes, Result};
use neuron_worktree::{Stamp, list_dir, open_dir};
use rustix::fs::{AtFlags, CWD, FileType, Mode, chmodat, fstat, renameat, statat, unlinkat};
use rustix::io::Errno;

const OWNER_ACCESS: u32 = 0o700;

/// A removal moves any directory that lies deeper than this to the top, so that its own depth has a bound.
const DEEPEST_REMOVAL: usize = 200;

pub fn is_dir(stamp: &Stamp) -> bool {
    stamp.kind() == FileType::Directory
}

/// `None` if `dir` has nothing called `name`.
pub fn stamp_at(dir: impl AsFd, name: &[u8]) -> rustix::io::Result<Option<Stamp>> {
    match statat(dir, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(stat) => Ok(Some(stat.into())),
        Err(Errno::NOENT) => Ok(None),
        Err(errno) => Err(errno),
    }
}

/// `None` if there is nothing at `path`.
pub fn stamp(path: &Path) -> Result<Option<Stamp>> {
    stamp_at(CWD, &Bytes::from(path)).at("inspect", path)
}

/// Gives the owner all access to the directory `name`, whose stamp is `stamp`, and opens it.
pub fn unlock(parent: BorrowedFd<'_>, name: &[u8], stamp: &Stamp) -> rustix::io::Result<OwnedFd> {
    if stamp.mode & OWNER_ACCESS != OWNER_ACCESS {
        chmodat(parent, name, Mode::from_raw_mode(stamp.permissions() | OWNER_ACCESS), AtFlags::empty())?;
    }
    open_dir(parent, name)
}

/// Removes whatever is at and below `name`, read-only directories too.
pub fn remove_at(parent: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<()> {
    match stamp_at(parent, name)? {
        None => Ok(()),
        Some(stamp) if is_dir(&stamp) => loop {
            let top = unlock(parent, name, &stamp)?;
            if remove_entries(top.as_fd(), top.as_fd(), 0)? == 0 {
                return unlinkat(parent, name, AtFlags::REMOVEDIR);
            }
        },
        Some(_) => unlinkat(parent, name, AtFlags::empty()),
    }
}

/// Empties `dir`, which lies `depth` directories below `top`. Returns how many directories it has moved to `top`.
fn remove_entries(top: BorrowedFd<'_>, dir: BorrowedFd<'_>, depth: usize) -> rustix::io::Result<usize> {
    let mut moved = 0;
    for (name, _) in list_dir(dir)? {
        let Some(stamp) = stamp_at(dir, &name)? else { continue };
        if !is_dir(&stamp) {
            unlinkat(dir, &*name, AtFlags::empty())?;
            continue;
        }
        let below = unlock(dir, &name, &stamp)?;
        if depth == DEEPEST_REMOVAL {
            renameat(dir, &*name, top, format!("deep-{}", fstat(&below)?.st_ino))?;
            moved += 1;
        } else {
            moved += remove_entries(top, below.as_fd(), depth + 1)?;
            unlinkat(dir, &*name, AtFlags::REMOVEDIR)?;
        }
    }
    Ok(moved)
}

pub fn remove_all(top: &Path) -> Result<()> {
    remove_at(CWD, &Bytes::from(top)).at("remove", top)
}
