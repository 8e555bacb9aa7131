//! Git's index, which keeps a path tracked whatever the ignore rules say. It is read only when something is ignored.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use neuron_model::{At, RelPath, Result};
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
pub struct Indexes(Mutex<HashMap<PathBuf, (Stamp, Arc<Paths>)>>);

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
            unread => unread.insert(indexes.read(&self.repository)?).clone(),
        };
        let name = path.below(&self.dir).unwrap_or_default();
        let inside = [name, b"/"].concat();
        Ok(paths.first_from(name) == Some(name)
            || (is_dir && paths.first_from(&inside).is_some_and(|listed| listed.starts_with(&inside))))
    }
}

impl Paths {
    fn first_from(&self, wanted: &[u8]) -> Option<&[u8]> {
        let at = self.spans.partition_point(|&(start, end)| &self.bytes[start..end] < wanted);
        self.spans.get(at).map(|&(start, end)| &self.bytes[start..end])
    }
}

impl Indexes {
    fn read(&self, repository: &Repository) -> Result<Arc<Paths>> {
        let file = repository.git_dir.join("index");
        let stamp = match rustix::fs::stat(&file) {
            Err(rustix::io::Errno::NOENT) => return Ok(Arc::default()),
            stat => Stamp::from(stat.at("read", &file)?),
        };
        if let Some((_, paths)) = self.0.lock().get(&file).filter(|(known, _)| *known == stamp) {
            return Ok(paths.clone());
        }
        let hash = if repository.is_sha256() { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 };
        // A damaged index is not an empty one: that would turn tracked files into scratch.
        let index = gix_index::File::at(&file, hash, true, Default::default())
            .map_err(|error| io::Error::other(format!("{error}; `git reset` rebuilds a removed index")))
            .at("read git's index", &file)?;
        let mut paths = Paths::default();
        for entry in index.entries() {
            let start = paths.bytes.len();
            paths.bytes.extend_from_slice(entry.path(&index));
            paths.spans.push((start, paths.bytes.len()));
        }
        let paths = Arc::new(paths);
        self.0.lock().insert(file, (stamp, paths.clone()));
        Ok(paths)
    }
}
