//! A file's owner, permission bits and extended attributes.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use neuron_store_db::{Record, Table};
use neuron_worktree::Stamp;
use rustix::buffer::spare_capacity;
use rustix::fs::{self, AtFlags, Gid, Mode, Stat, Uid, XattrFlags, chownat, fstat};
use serde::{Deserialize, Serialize};

/// A file's user and group. As a record, this is the owner that a removed path had, which is kept only if it was not
/// the owner of the path's directory.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    uid: u32,
    gid: u32,
}

impl Record for Owner {
    const TABLE: Table = Table::Owners;
    type Key = [u8];
}

impl From<Stat> for Owner {
    fn from(stat: Stat) -> Self {
        Self { uid: stat.st_uid, gid: stat.st_gid }
    }
}

impl Owner {
    pub fn of(file: impl AsFd) -> rustix::io::Result<Self> {
        fstat(file).map(Self::from)
    }

    /// Gives `file` to this owner as far as we may: only root can change the user. `file` may be an `O_PATH` handle.
    pub fn give(self, file: impl AsFd) {
        if Self::of(&file) != Ok(self) {
            let chown = |uid| chownat(&file, "", uid, Some(Gid::from_raw(self.gid)), AtFlags::EMPTY_PATH);
            let _ = chown(Some(Uid::from_raw(self.uid))).or_else(|_| chown(None));
        }
    }
}

/// Sets a file's permission bits. A filesystem with fixed bits may refuse even those that the file already has, which
/// is no failure.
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
