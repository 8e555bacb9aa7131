//! Reads git's index: the paths that it lists, and what it knows of a file.

use std::io;
use std::path::{Path, PathBuf};

use neuron_model::{At, Result, Time};

use crate::repository::Repository;

/// The paths that an index lists, sorted, in one allocation. They are relative to the repository's working directory.
#[derive(Default)]
pub struct IndexPaths {
    bytes: Vec<u8>,
    spans: Vec<(usize, usize)>,
}

impl Repository {
    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }
}

impl IndexPaths {
    /// Fails if the index is missing or damaged. Taking a damaged one for empty would turn tracked files into scratch.
    pub fn read(repository: &Repository) -> Result<Self> {
        let file = repository.index_file();
        let index = gix_index::File::at(&file, repository.hash_kind(), true, Default::default())
            .map_err(|error| io::Error::other(format!("{error}; `git reset` rebuilds a removed index")))
            .at("read git's index", &file)?;
        let mut paths = Self::default();
        for entry in index.entries() {
            let start = paths.bytes.len();
            paths.bytes.extend_from_slice(entry.path(&index));
            paths.spans.push((start, paths.bytes.len()));
        }
        Ok(paths)
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.first_from(path) == Some(path)
    }

    /// Whether any listed path lies in the directory `dir`.
    pub fn has_any_below(&self, dir: &[u8]) -> bool {
        let prefix = [dir, b"/"].concat();
        self.first_from(&prefix).is_some_and(|listed| listed.starts_with(&prefix))
    }

    /// The paths that only one of the two indexes lists.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a [u8]> {
        let (mut found, mut theirs) = (Vec::new(), other.iter().peekable());
        for ours in self.iter() {
            while let Some(only_theirs) = theirs.next_if(|theirs| *theirs < ours) {
                found.push(only_theirs);
            }
            if theirs.next_if_eq(&ours).is_none() {
                found.push(ours);
            }
        }
        found.extend(theirs);
        found
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|&(start, end)| &self.bytes[start..end])
    }

    /// The first listed path that does not sort before `wanted`.
    fn first_from(&self, wanted: &[u8]) -> Option<&[u8]> {
        let at = self.spans.partition_point(|&(start, end)| &self.bytes[start..end] < wanted);
        self.spans.get(at).map(|&(start, end)| &self.bytes[start..end])
    }
}

/// An index's entry for a file: the object that git holds for it, and how the file looked when git last wrote or read it.
#[derive(Clone, Debug)]
pub struct CheckedOut {
    pub object: String,
    stat: gix_index::entry::Stat,
}

impl CheckedOut {
    /// Whether a file with this size and mtime is the one that git saw.
    pub fn describes(&self, size: u64, mtime: Time) -> bool {
        // The index has 32 bits for each number, and some builds of git leave out the nanoseconds.
        let (seconds, nanos) = (mtime.0.div_euclid(1_000_000_000) as u32, mtime.0.rem_euclid(1_000_000_000) as u32);
        self.stat.size == size as u32 && self.stat.mtime.secs == seconds && [0, nanos].contains(&self.stat.mtime.nsecs)
    }
}

/// The entry of each path in the index `file`, which is in the format of `repository`. A turn may have written it.
pub fn checked_out(file: &Path, repository: &Repository, paths: &[&[u8]]) -> io::Result<Vec<Option<CheckedOut>>> {
    let options = gix_index::decode::Options { alloc_limit_bytes: Some(1 << 30), ..Default::default() };
    let index = gix_index::File::at(file, repository.hash_kind(), true, options)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "the index that the turn left cannot be read"))?;
    let entry = |&path: &&[u8]| {
        let entry = index.entry_by_path(path.into())?;
        Some(CheckedOut { object: entry.id.to_string(), stat: entry.stat })
    };
    Ok(paths.iter().map(entry).collect())
}
