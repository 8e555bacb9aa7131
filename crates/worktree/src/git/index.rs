//! Git's index, which keeps a path tracked whatever the ignore rules say. It is read only when something is ignored.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, Bytes, RelPath, Result, Time};
use parking_lot::Mutex;

use super::Repository;
use crate::Stamp;

/// The paths that an index lists, sorted, in one allocation.
#[derive(Default)]
struct Paths {
    bytes: Vec<u8>,
    spans: Vec<(usize, usize)>,
}

/// The indexes that earlier scans read. Git replaces an index whole, so its stamp tells when to read it again.
#[derive(Default)]
pub struct Indexes {
    read: Mutex<HashMap<PathBuf, Known>>,
    /// Paths that an index has begun or ceased to list.
    changed: Mutex<Vec<RelPath>>,
}

#[derive(Clone)]
struct Known {
    dir: RelPath,
    repository: Repository,
    stamp: Stamp,
    paths: Arc<Paths>,
}

/// The repository that governs a directory, for one pass.
pub struct TrackedBy {
    dir: RelPath,
    repository: Repository,
    paths: Mutex<Option<Arc<Paths>>>,
}

impl TrackedBy {
    pub fn new(dir: &RelPath, repository: Repository) -> Self {
        Self { dir: dir.clone(), repository, paths: Mutex::new(None) }
    }

    /// Whether the index lists `path` or, for a directory, anything in it.
    pub fn lists(&self, indexes: &Indexes, path: &RelPath, is_dir: bool) -> Result<bool> {
        let paths = match &mut *self.paths.lock() {
            Some(paths) => paths.clone(),
            unread => unread.insert(indexes.read(&self.dir, &self.repository)?).clone(),
        };
        let name = path.below(&self.dir).unwrap_or_default();
        let inside = [name, b"/"].concat();
        Ok(paths.first_from(name) == Some(name)
            || (is_dir && paths.first_from(&inside).is_some_and(|listed| listed.starts_with(&inside))))
    }
}

impl Paths {
    fn read(file: &Path, repository: &Repository) -> Result<Self> {
        // A damaged index is not an empty one: that would turn tracked files into scratch.
        let index = gix_index::File::at(file, repository.hash_kind(), true, Default::default())
            .map_err(|error| io::Error::other(format!("{error}; `git reset` rebuilds a removed index")))
            .at("read git's index", file)?;
        let mut paths = Self::default();
        for entry in index.entries() {
            let start = paths.bytes.len();
            paths.bytes.extend_from_slice(entry.path(&index));
            paths.spans.push((start, paths.bytes.len()));
        }
        Ok(paths)
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|&(start, end)| &self.bytes[start..end])
    }

    /// What only one of the two lists.
    fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a [u8]> {
        let (mut found, mut theirs) = (Vec::new(), other.iter().peekable());
        for ours in self.iter() {
            found.extend(std::iter::from_fn(|| theirs.next_if(|theirs| *theirs < ours)));
            found.extend(theirs.next_if_eq(&ours).is_none().then_some(ours));
        }
        found.extend(theirs);
        found
    }

    fn first_from(&self, wanted: &[u8]) -> Option<&[u8]> {
        let at = self.spans.partition_point(|&(start, end)| &self.bytes[start..end] < wanted);
        self.spans.get(at).map(|&(start, end)| &self.bytes[start..end])
    }
}

impl Indexes {
    /// The paths of the project on which an index has changed its mind since this was last called.
    pub fn changes(&self) -> Vec<RelPath> {
        let known: Vec<_> = self.read.lock().iter().map(|(file, known)| (file.clone(), known.clone())).collect();
        for (file, Known { dir, repository, .. }) in known {
            // The walk reports the trouble, if it still needs this index.
            if self.read(&dir, &repository).is_err() {
                self.read.lock().remove(&file);
                self.changed.lock().push(dir);
            }
        }
        std::mem::take(&mut self.changed.lock())
    }

    fn read(&self, dir: &RelPath, repository: &Repository) -> Result<Arc<Paths>> {
        let file = repository.git_dir.join("index");
        let stamp = match rustix::fs::stat(&file) {
            Err(rustix::io::Errno::NOENT) => Stamp::default(),
            stat => Stamp::from(stat.at("read", &file)?),
        };
        let old = self.read.lock().get(&file).map(|known| (known.stamp, known.paths.clone()));
        let paths = match old {
            Some((known, paths)) if known == stamp => paths,
            _ => {
                let paths = if stamp == Stamp::default() { Paths::default() } else { Paths::read(&file, repository)? };
                let differences = old.iter().flat_map(|(_, old)| paths.differences(old));
                // What is no path of ours, such as a sparse index's directory, puts the whole repository in doubt.
                let in_project = |listed| RelPath::new(dir.as_path().join(Bytes::from(listed).as_path()).as_path());
                self.changed
                    .lock()
                    .extend(differences.map(|listed| in_project(listed).unwrap_or_else(|_| dir.clone())));
                Arc::new(paths)
            }
        };
        let known = Known { dir: dir.clone(), repository: repository.clone(), stamp, paths: paths.clone() };
        self.read.lock().insert(file, known);
        Ok(paths)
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
