//! Reads what is at one path, without believing any cache.

use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use neuron_model::{At, BlobId, Cancellation, Found, Leaf, RelPath, Result};
use neuron_store_db::{SparseReader, Store, Trust};
use rustix::fs::{Advice, AtFlags, FileType, fadvise, readlinkat, statat};
use rustix::io::Errno;

use crate::files::filesystem::FilesystemKind;
use crate::files::root::{Root, open_to_read};
use crate::files::stamp::Stamp;

/// What to do with a file's content while hashing it.
#[derive(Clone, Copy)]
pub enum ReadMode<'a> {
    /// Only hash the content.
    HashOnly,
    /// Also put the content into the store.
    Into(&'a Store, Trust),
    /// As the inner mode, but the read fails once the work has been cancelled.
    Cancellable(&'a ReadMode<'a>, &'a Cancellation),
}

impl ReadMode<'_> {
    /// Reads an open regular file from where its offset is. `path` is for errors.
    pub fn read(self, mut file: &std::fs::File, stamp: Stamp, path: &Path) -> Result<Leaf> {
        if !FilesystemKind::of(file).is_local() {
            // Pages that the kernel has cached may be older than the server's.
            let _ = fadvise(file, 0, None, Advice::DontNeed);
        }
        // Reading one byte more shows that the file grew. Following a growing file to its end might never finish.
        let start = file.stream_position().at("read", path)?;
        let (blob, size) = self.take(&mut SparseReader::new(file, start..start + stamp.size + 1), stamp.size, path)?;
        Ok(Leaf::File { blob, size, mode: stamp.permissions() })
    }

    fn take(self, source: &mut dyn Read, size: u64, path: &Path) -> Result<(BlobId, u64)> {
        match self {
            Self::Into(store, trust) => store.put_stream(source, size, path, trust),
            Self::HashOnly => {
                let mut hasher = blake3::Hasher::new();
                hasher.update_reader(source).at("read", path)?;
                Ok((BlobId(hasher.finalize().into()), hasher.count()))
            }
            Self::Cancellable(inner, cancellation) => inner.take(&mut cancellation.guard(source), size, path),
        }
    }
}

/// What is under `name` in `dir`. `path` is for errors.
pub fn look_at(dir: impl AsFd, name: &[u8], mode: ReadMode<'_>, path: &Path) -> Result<Found> {
    let refused = |errno| match errno {
        Errno::NOENT => Ok(Found::Absent),
        // The last three mean that the entry changed its type between two calls.
        Errno::ACCESS | Errno::PERM | Errno::AGAIN | Errno::LOOP | Errno::INVAL | Errno::NXIO => Ok(Found::Opaque),
        _ => Err(errno).at("read", path),
    };
    let stamp = match statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(stat) => Stamp::from(stat),
        Err(errno) => return refused(errno),
    };
    match stamp.kind() {
        FileType::Directory => Ok(Found::Leaf(Leaf::Dir { mode: stamp.permissions() })),
        FileType::Symlink => readlinkat(&dir, name, Vec::new())
            .map_or_else(refused, |target| Ok(Found::Leaf(Leaf::Symlink { target: target.into_bytes().into() }))),
        FileType::RegularFile => match open_to_read(&dir, name).and_then(|file| Ok((Stamp::of(&file)?, file))) {
            Ok((stamp, file)) if stamp.kind() == FileType::RegularFile => {
                mode.read(&file, stamp, path).map(Found::Leaf)
            }
            Ok(_) => Ok(Found::Opaque),
            Err(errno) => refused(errno),
        },
        _ => Ok(Found::Opaque),
    }
}

impl Root {
    pub fn look(&self, path: &RelPath, mode: ReadMode<'_>) -> Result<Found> {
        match self.dir(&path.parent()) {
            _ if self.leaves_out(path) => Ok(Found::Opaque),
            Ok(Some(dir)) => look_at(dir, path.name(), mode, &self.join(path)),
            Ok(None) => Ok(Found::Absent),
            Err(Errno::ACCESS) => Ok(Found::Opaque),
            Err(errno) => Err(errno).at("open", self.join(&path.parent())),
        }
    }
}
