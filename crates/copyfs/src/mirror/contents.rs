//! Moves the content of single files: into a mirror from the store or the host, and from a mirror into the store.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::symlink;
use std::path::Path;

use neuron_model::{At, Bytes, Cancellation, Found, Leaf, Result};
use neuron_store_db::{Store, Trust, write_sparsely};
use neuron_worktree::{ReadMode, Stamp, look_at, open_to_read};
use rustix::fs::{CWD, FileType};

use crate::disk::clock::wait_past;
use crate::disk::files::is_dir;
use crate::mirror::model::Source;

/// Makes `path`, which must not exist, from `source`. Its mode and mtime are left to the caller. Nothing is made for a
/// borrowed file that the person has removed meanwhile.
pub fn create(store: &Store, path: &Path, source: &Source, host_path: &Path) -> Result<()> {
    let created = match source {
        Source::Stored { leaf: Leaf::File { blob, .. }, .. } => {
            File::create_new(path).and_then(|file| write_sparsely(store.reader(*blob), &file))
        }
        Source::Stored { leaf: Leaf::Symlink { target }, .. } => symlink(target.as_path(), path),
        Source::Borrowed(stamp) if !is_dir(stamp) => match copy(host_path, stamp, path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            copied => return copied.at("copy", host_path),
        },
        Source::Unreadable { is_dir: false } => File::create_new(path).map(drop),
        Source::Stored { leaf: Leaf::Dir { .. }, .. }
        | Source::Borrowed(_)
        | Source::Unreadable { is_dir: true }
        | Source::Own => fs::create_dir(path),
    };
    created.at("create", path)
}

fn copy(from: &Path, stamp: &Stamp, to: &Path) -> io::Result<()> {
    // The stamp is to stand for what is copied, so a save after this must change it.
    wait_past([stamp]);
    if stamp.kind() == FileType::Symlink {
        return symlink(fs::read_link(from)?, to);
    }
    let original = open_to_read(CWD, &Bytes::from(from))?;
    io::copy(&mut original.take(stamp.size), &mut File::create_new(to)?).map(drop)
}

/// What is at `path`, with a file's content hashed and not stored.
pub fn hash(path: &Path) -> Result<Found> {
    look_at(CWD, &Bytes::from(path), ReadMode::HashOnly, path)
}

/// What is at `path`, with a file's content put into the store.
pub fn store_file(store: &Store, path: &Path, cancellation: &Cancellation) -> Result<Found> {
    // The file may be overwritten once this is stored, so a damaged earlier copy must not stand in for it.
    let into_store = ReadMode::Into(store, Trust::Nothing);
    look_at(CWD, &Bytes::from(path), ReadMode::Cancellable(&into_store, cancellation), path)
}

/// Whether a tree can hold what has this stamp, which it cannot for a socket or FIFO.
pub fn is_storable(stamp: &Stamp) -> bool {
    matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink | FileType::Directory)
}
