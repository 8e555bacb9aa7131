//! Finds out what a filesystem can do, by trying it on empty files in a temporary directory.
//!
//! A filesystem's type says little: two FUSE mounts or two SMB shares can differ in everything. Directories that are
//! known to follow POSIX are never probed.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use neuron_model::{At, Bytes, Leaf, RelPath, Result};
use neuron_worktree::{Root, Stamp, TEMPORARY_PREFIX, fold_case, follows_posix, list_dir, open_dir};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

/// A probe's directory that has been unchanged for this long was left by a crash.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// How a file is replaced without a chance of overwriting a save. The first way that works is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacing {
    /// The old and the new file swap names in one step.
    Exchange,
    /// The old file is moved aside, and the new one gets its name by a rename or a link that never replaces.
    Rename,
    /// The old file is moved aside, and the new content is copied into a file that is created exclusively.
    Copy,
}

/// What becomes of a name when a file is created under it.
#[derive(Clone, PartialEq)]
pub(crate) enum NameOutcome {
    Kept,
    /// The filesystem lists the file under this other spelling.
    Respelled(Bytes),
    /// The name is not allowed, or is the same to the filesystem as an earlier one.
    Refused,
}

/// A temporary directory, which is removed when this is dropped.
pub(crate) struct Probe {
    parent: OwnedFd,
    name: String,
    dir: OwnedFd,
    /// The directory that is probed, for errors.
    path: PathBuf,
    modes: HashMap<(u32, u32), u32>,
    has_symlinks: Option<bool>,
    /// The size of the files that a plan is to write on this filesystem.
    pub bytes_to_write: u64,
}

fn prefix() -> String {
    format!("{TEMPORARY_PREFIX}probe-")
}

fn names_in(dir: impl AsFd) -> rustix::io::Result<HashSet<Bytes>> {
    // A descriptor can be listed only once, so the directory is opened again.
    Ok(list_dir(open_dir(dir, b".")?)?.into_iter().map(|(name, _)| name).collect())
}

/// Removes what a probe can have made in `dir`: empty files, empty directories and links.
fn clear(dir: &OwnedFd) -> rustix::io::Result<()> {
    for name in names_in(dir)? {
        let stamp = Stamp::read(dir, &name)?;
        match stamp.kind() {
            FileType::Directory => fs::unlinkat(dir, &name[..], AtFlags::REMOVEDIR)?,
            FileType::RegularFile if stamp.size > 0 => {}
            _ => fs::unlinkat(dir, &name[..], AtFlags::empty())?,
        }
    }
    Ok(())
}

fn remove(parent: &OwnedFd, name: &[u8]) -> rustix::io::Result<()> {
    clear(&open_dir(parent, name)?)?;
    fs::unlinkat(parent, name, AtFlags::REMOVEDIR)
}

fn remove_abandoned(parent: &OwnedFd) {
    let names = names_in(parent).unwrap_or_default();
    for name in names.iter().filter(|name| name.starts_with(prefix().as_bytes())) {
        let is_old = |stamp: Stamp| stamp.mtime.plus(ABANDONED_AFTER) < SystemTime::now().into();
        if Stamp::read(parent, name).is_ok_and(is_old) {
            // A directory that stays is left out of snapshots, and the next probe tries again.
            let _ = remove(parent, name);
        }
    }
}

/// Whether an error says that the disk is full or failing, as opposed to what the filesystem allows.
fn is_fault(errno: Errno) -> bool {
    matches!(errno, Errno::NOSPC | Errno::DQUOT | Errno::IO | Errno::ROFS | Errno::NOMEM | Errno::MFILE)
}

impl Probe {
    /// A probe of the filesystem that `dir` is on. `None` if `dir` follows POSIX, is gone, or cannot be entered.
    pub(crate) fn unless_posix(root: &Root, dir: &RelPath) -> Result<Option<Self>> {
        let parent = match root.dir(dir).and_then(|found| open_dir(found.ok_or(Errno::NOENT)?, b".")) {
            Err(Errno::NOENT | Errno::ACCESS) => return Ok(None),
            opened => opened.at("open", root.join(dir))?,
        };
        if follows_posix(&parent) {
            return Ok(None);
        }
        remove_abandoned(&parent);
        let name = format!("{}{:016x}", prefix(), RandomState::new().hash_one(()));
        let path = root.join(dir);
        match fs::mkdirat(&parent, &name, Mode::RWXU) {
            // An operation opens up a read-only directory, but a plan must not. The one above is tried instead.
            Err(Errno::ACCESS) if !dir.is_root() => return Self::unless_posix(root, &dir.parent()),
            made => made.at("write in", &path)?,
        }
        let dir = open_dir(&parent, name.as_bytes()).at("write in", &path)?;
        Ok(Some(Self { parent, name, dir, path, modes: HashMap::new(), has_symlinks: None, bytes_to_write: 0 }))
    }

    fn create(&self, name: &[u8]) -> rustix::io::Result<OwnedFd> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        fs::openat(&self.dir, name, flags, Mode::RUSR | Mode::WUSR)
    }

    /// Runs `attempt`, and leaves the directory empty again.
    fn attempt<T>(&self, attempt: impl FnOnce() -> rustix::io::Result<T>) -> Result<T> {
        let outcome = attempt();
        clear(&self.dir).and(outcome).at("write in", &self.path)
    }

    /// `leaf` as it will read back once it is written. `None` if the filesystem cannot hold its kind.
    pub(crate) fn as_kept(&mut self, leaf: &Leaf) -> Result<Option<Leaf>> {
        Ok(match *leaf {
            Leaf::File { blob, size, mode } => {
                Some(Leaf::File { blob, size, mode: self.mode_kept(FileType::RegularFile, mode)? })
            }
            Leaf::Dir { mode } => Some(Leaf::Dir { mode: self.mode_kept(FileType::Directory, mode)? }),
            Leaf::Symlink { .. } => self.has_symlinks()?.then(|| leaf.clone()),
        })
    }

    /// The permission bits that a file or directory has after it was asked to have `mode`.
    pub(crate) fn mode_kept(&mut self, kind: FileType, mode: u32) -> Result<u32> {
        let key = (kind.as_raw_mode(), mode);
        if let Some(&kept) = self.modes.get(&key) {
            return Ok(kept);
        }
        let kept = self.attempt(|| {
            let made = if kind == FileType::Directory {
                fs::mkdirat(&self.dir, "a", Mode::RWXU)?;
                open_dir(&self.dir, b"a")?
            } else {
                self.create(b"a")?
            };
            // A filesystem with fixed modes either refuses this or ignores it.
            let _ = fs::fchmod(&made, Mode::from_raw_mode(mode));
            Ok(Stamp::of(&made)?.permissions())
        })?;
        self.modes.insert(key, kept);
        Ok(kept)
    }

    pub(crate) fn has_symlinks(&mut self) -> Result<bool> {
        if let Some(known) = self.has_symlinks {
            return Ok(known);
        }
        let works = self.attempt(|| match fs::symlinkat("target", &self.dir, "a") {
            Err(errno) if is_fault(errno) => Err(errno),
            made => Ok(made.is_ok()),
        })?;
        self.has_symlinks = Some(works);
        Ok(works)
    }

    /// Fails if the disk lacks the space to copy the plan's files into place. A file that is copied takes its space
    /// twice, and the second time only after the old file has been moved aside. A full disk must stop the operation
    /// before that.
    pub(crate) fn check_room_to_copy(&self) -> Result<()> {
        let disk = fs::fstatvfs(&self.dir).at("inspect", &self.path)?;
        // Some filesystems report no size at all.
        let is_short = disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) / 2 < self.bytes_to_write;
        if is_short && self.replacing()? == Replacing::Copy {
            Err(Errno::NOSPC).at("write in", &self.path)
        } else {
            Ok(())
        }
    }

    pub(crate) fn replacing(&self) -> Result<Replacing> {
        self.attempt(|| {
            self.create(b"a")?;
            self.create(b"b")?;
            let rename = |to, flags| fs::renameat_with(&self.dir, "a", &self.dir, to, flags).is_ok();
            let link = || fs::linkat(&self.dir, "a", &self.dir, "c", AtFlags::empty()).is_ok();
            Ok(if rename("b", RenameFlags::EXCHANGE) {
                Replacing::Exchange
            } else if rename("c", RenameFlags::NOREPLACE) || link() {
                Replacing::Rename
            } else {
                Replacing::Copy
            })
        })
    }

    /// What becomes of each of `names` when they are all created in one directory, in this order.
    pub(crate) fn try_names(&self, names: &[&[u8]]) -> Result<Vec<NameOutcome>> {
        self.attempt(|| {
            let mut created = Vec::new();
            for name in names {
                match self.create(name) {
                    Err(errno) if is_fault(errno) => return Err(errno),
                    made => created.push(made.is_ok()),
                }
            }
            let listed = names_in(&self.dir)?;
            let outcomes = names.iter().zip(created).map(|(&name, was_created)| {
                let lowercase = Bytes::from(fold_case(name));
                if was_created && listed.contains(name) {
                    NameOutcome::Kept
                } else if was_created && listed.contains(&lowercase) {
                    NameOutcome::Respelled(lowercase)
                } else {
                    NameOutcome::Refused
                }
            });
            Ok(outcomes.collect())
        })
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // A later probe removes the directory if this fails.
        let _ = remove(&self.parent, self.name.as_bytes());
    }
}
