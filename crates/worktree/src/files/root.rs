//! A project's root directory, held open. Paths resolve from it without following a link.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use neuron_model::{At, Bytes, RelPath, Result, Time};
use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, RawDir, ResolveFlags, StatxFlags, fstat, open, openat, openat2, statat, statx,
};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::files::filesystem::FilesystemKind;
use crate::files::stamp::Stamp;

const DIRECTORY: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Tells a directory from another that later takes its path. Compare it with [`Root::is`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    ino: u64,
    /// The directory's birth time. Inode numbers are reused at once, and birth times are not. Some filesystems keep
    /// none.
    born: Option<Time>,
}

pub struct Root {
    path: PathBuf,
    fd: OwnedFd,
    left_out: Vec<PathBuf>,
    /// The directories of `left_out` that lie in the project, relative to it.
    left_out_inside: Vec<PathBuf>,
}

impl Root {
    /// Opens the project at `path`. All paths are canonical. Nothing in `left_out` is ever touched, not even with
    /// `stat`: the store may lie in a project, and so may mounts that this process serves.
    pub fn open(path: &Path, left_out: Vec<PathBuf>) -> Result<Self> {
        let fd = open(path, DIRECTORY, Mode::empty()).at("open", path)?;
        let left_out_inside = left_out.iter().filter_map(|dir| dir.strip_prefix(path).ok()).map(Into::into).collect();
        Ok(Self { path: path.to_owned(), fd, left_out, left_out_inside })
    }

    pub fn left_out(&self) -> &[PathBuf] {
        &self.left_out
    }

    pub fn leaves_out(&self, path: &RelPath) -> bool {
        self.left_out_inside.iter().any(|dir| path.as_path().starts_with(dir))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, path: &RelPath) -> PathBuf {
        if path.is_root() { self.path.clone() } else { self.path.join(path.as_path()) }
    }

    pub fn identity(&self) -> Result<Identity> {
        let wanted = StatxFlags::INO | StatxFlags::BTIME;
        let found = statx(&self.fd, "", AtFlags::EMPTY_PATH, wanted).at("inspect", &self.path)?;
        let has_birth = found.stx_mask & StatxFlags::BTIME.bits() != 0;
        let born = has_birth.then(|| Time::new(found.stx_btime.tv_sec, found.stx_btime.tv_nsec.into()));
        Ok(Identity { ino: found.stx_ino, born })
    }

    /// Whether this is the directory that had `earlier` as its identity.
    pub fn is(&self, earlier: Identity) -> Result<bool> {
        let now = self.identity()?;
        if now == earlier {
            return Ok(true);
        }
        Ok(match FilesystemKind::of(&self.fd) {
            // The first write to a directory of the lower layer copies it up, with a new birth time. From then on it
            // is merged from both layers, which overlayfs shows as a single link.
            FilesystemKind::Overlay if fstat(&self.fd).at("inspect", &self.path)?.st_nlink == 1 => true,
            kind if kind.keeps_inode_numbers() => false,
            // Without birth times, the path is all that there is to go by.
            _ => now.born.zip(earlier.born).is_none_or(|(now, earlier)| now == earlier),
        })
    }

    /// The stamp of `path`, without following a link. `None` if there is nothing there that can be inspected.
    pub fn stamp(&self, path: &RelPath) -> Option<Stamp> {
        let dir = self.dir(&path.parent()).ok().flatten().filter(|_| !self.leaves_out(path))?;
        statat(dir, path.name(), AtFlags::SYMLINK_NOFOLLOW).ok().map(Stamp::from)
    }

    /// A handle for `*at` calls; `None` if `dir` or a parent is missing or is not a real directory.
    pub fn dir(&self, dir: &RelPath) -> rustix::io::Result<Option<OwnedFd>> {
        if self.leaves_out(dir) {
            return Err(Errno::ACCESS);
        }
        let flags = DIRECTORY | OFlags::PATH;
        let path = if dir.is_root() { Path::new(".") } else { dir.as_path() };
        let opened = match openat2(&self.fd, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            // A path too long for one call, or a kernel or container without `openat2`.
            Err(Errno::NAMETOOLONG | Errno::NOSYS | Errno::PERM) => openat(&self.fd, ".", flags, Mode::empty())
                .and_then(|root| dir.components().try_fold(root, |at, name| openat(at, name, flags, Mode::empty()))),
            opened => opened,
        };
        match opened {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            opened => opened.map(Some),
        }
    }
}

impl AsFd for Root {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

/// Opens a file without following a link, and without waiting if a FIFO has taken its place.
pub fn open_to_read(dir: impl AsFd, name: &[u8]) -> rustix::io::Result<std::fs::File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    openat(dir, name, flags, Mode::empty()).map(Into::into)
}

/// Opens the directory `name` for listing, without following a link.
pub fn open_dir(parent: impl AsFd, name: &[u8]) -> rustix::io::Result<OwnedFd> {
    openat(parent, name, DIRECTORY, Mode::empty())
}

/// The names in the open directory `dir`, sorted, each with its type. The listing starts at the descriptor's offset and
/// leaves that at the end, so a descriptor can be listed only once.
pub fn list_dir(dir: impl AsFd) -> rustix::io::Result<Vec<(Bytes, FileType)>> {
    let (mut names, mut buffer) = (Vec::new(), Vec::with_capacity(32 << 10));
    let mut entries = RawDir::new(dir, buffer.spare_capacity_mut());
    while let Some(entry) = entries.next() {
        let entry = entry?;
        if RelPath::is_name(entry.file_name().to_bytes()) {
            names.push((Bytes::from(entry.file_name().to_bytes()), entry.file_type()));
        }
    }
    names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    // A name that is removed and made again during the listing can appear twice.
    names.dedup_by(|a, b| a.0 == b.0);
    Ok(names)
}

/// The deepest nesting that a path of `PATH_MAX` bytes can have.
pub const MAX_DEPTH: usize = 2048;
