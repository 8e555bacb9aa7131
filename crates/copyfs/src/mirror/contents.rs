//! Copies the content of single files into a mirror.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use neuron_model::Bytes;
use neuron_store_db::{SparseReader, write_sparsely};
use neuron_worktree::{Stamp, open_to_read};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, openat, symlinkat, unlinkat};
use rustix::io::Errno;

use crate::disk::clock::wait_past;

/// The size of the pieces in which a file with holes is copied.
const PIECE: usize = 256 << 10;

/// What came of copying one of the host's files.
pub enum Copied {
    Done,
    /// The person has removed the file, or put something of another type in its place.
    Gone,
    Unreadable,
}

pub fn create_file(dir: BorrowedFd<'_>, name: &[u8]) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(openat(dir, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}

/// Makes `name` a copy of the file or symbolic link `from`, which had `stamp`. The copy shares its blocks where the
/// filesystem can do that.
pub fn copy(from: &Path, stamp: &Stamp, dir: BorrowedFd<'_>, name: &[u8]) -> io::Result<Copied> {
    // The stamp is to stand for what is copied, so a save after this must change it.
    wait_past([stamp]);
    if stamp.kind() == FileType::Symlink {
        return match fs::read_link(from) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => Ok(Copied::Gone),
            target => Ok(symlinkat(target?, dir, name).map(|()| Copied::Done)?),
        };
    }
    let original = match open_to_read(CWD, &Bytes::from(from)) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO) => return Ok(Copied::Gone),
        Err(Errno::ACCESS | Errno::PERM | Errno::AGAIN) => return Ok(Copied::Unreadable),
        opened => opened?,
    };
    let found = original.metadata()?;
    if !found.is_file() {
        return Ok(Copied::Gone);
    }
    let mut copy = create_file(dir, name)?;
    let copied = if found.blocks() * 512 < found.len() {
        write_sparsely(BufReader::with_capacity(PIECE, SparseReader::new(original, 0..stamp.size)), &copy)
    } else {
        io::copy(&mut original.take(stamp.size), &mut copy).map(drop)
    };
    // A share or a FUSE filesystem may open a file, and only then refuse to read it.
    let outcome = match copied.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::PermissionDenied) => Copied::Unreadable,
        Err(ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => Copied::Gone,
        _ => return copied.map(|()| Copied::Done),
    };
    unlinkat(dir, name, AtFlags::empty())?;
    Ok(outcome)
}

/// Whether a tree can hold what has this stamp, which it cannot for a socket or FIFO.
pub fn is_storable(stamp: &Stamp) -> bool {
    matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink | FileType::Directory)
}
