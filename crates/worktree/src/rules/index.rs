//! Git's index keeps a path tracked whatever the ignore rules say. An index is read only when something is ignored,
//! and is then cached from scan to scan.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use neuron_git::{IndexPaths, Repository};
use neuron_model::{At, Bytes, RelPath, Result};
use parking_lot::Mutex;

use crate::files::stamp::Stamp;

/// The indexes that earlier scans read. Git replaces an index whole, so its stamp tells when to read it again.
#[derive(Default)]
pub struct Indexes {
    cached: Mutex<HashMap<PathBuf, CachedIndex>>,
    /// Paths that an index has begun or ceased to list.
    changed: Mutex<Vec<RelPath>>,
}

#[derive(Clone)]
struct CachedIndex {
    dir: RelPath,
    repository: Repository,
    stamp: Stamp,
    paths: Arc<IndexPaths>,
}

/// The repository that governs a directory, for one pass.
pub struct TrackedBy {
    dir: RelPath,
    repository: Repository,
    paths: Mutex<Option<Arc<IndexPaths>>>,
}

impl TrackedBy {
    /// `dir` is the repository's working directory in the project.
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
        Ok(paths.contains(name) || (is_dir && paths.has_any_below(name)))
    }
}

impl Indexes {
    /// The paths of the project that an index has begun or ceased to list since this was last called.
    pub fn changes(&self) -> Vec<RelPath> {
        let cached: Vec<_> = self.cached.lock().iter().map(|(file, index)| (file.clone(), index.clone())).collect();
        for (file, CachedIndex { dir, repository, .. }) in cached {
            // The walk reports the error, if it still needs this index.
            if self.read(&dir, &repository).is_err() {
                self.cached.lock().remove(&file);
                self.changed.lock().push(dir);
            }
        }
        std::mem::take(&mut self.changed.lock())
    }

    fn read(&self, dir: &RelPath, repository: &Repository) -> Result<Arc<IndexPaths>> {
        let file = repository.index_file();
        let stamp = match rustix::fs::stat(&file) {
            Err(rustix::io::Errno::NOENT) => Stamp::default(),
            stat => Stamp::from(stat.at("read", &file)?),
        };
        let old = self.cached.lock().get(&file).map(|index| (index.stamp, index.paths.clone()));
        let paths = match old {
            Some((old_stamp, paths)) if old_stamp == stamp => paths,
            _ => {
                let is_missing = stamp == Stamp::default();
                let paths = if is_missing { IndexPaths::default() } else { IndexPaths::read(repository)? };
                if let Some((_, old_paths)) = &old {
                    self.note_changed(dir, paths.differences(old_paths));
                }
                Arc::new(paths)
            }
        };
        let index = CachedIndex { dir: dir.clone(), repository: repository.clone(), stamp, paths: paths.clone() };
        self.cached.lock().insert(file, index);
        Ok(paths)
    }

    fn note_changed(&self, dir: &RelPath, listed: Vec<&[u8]>) {
        let mut changed = self.changed.lock();
        for path in listed {
            let in_project = RelPath::new(dir.as_path().join(Bytes::from(path).as_path()).as_path());
            // An entry that is no valid path, such as a sparse index's directory, stands for the whole repository.
            changed.push(in_project.unwrap_or_else(|_| dir.clone()));
        }
    }
}
