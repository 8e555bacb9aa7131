//! What is known about the copy of one directory of the host, and how a turn's writes are found from that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, Leaf, RelPath, Result, Time};
use neuron_workspace::HostFiles;
use neuron_worktree::Stamp;
use serde::{Deserialize, Serialize};

use crate::disk::files::{Denied, is_dir, walk};
use crate::disk::paths::{PathMap, locate, within};

#[derive(Default, Serialize, Deserialize)]
pub struct Mirror {
    /// The directory that the mirror stands for.
    pub host: Bytes,
    /// Whether that directory is a cache, of which everything is borrowed.
    pub is_cache: bool,
    /// Every path of the mirror as it was when the latest turn began.
    pub start: PathMap<Placed>,
    /// The topmost paths at which the snapshot found version-control metadata.
    pub private: BTreeSet<RelPath>,
    pub scratch: Scratch,
}

#[derive(Serialize, Deserialize)]
pub struct Placed {
    pub source: Source,
    pub stamp: Stamp,
}

/// Where a path of a mirror comes from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// From the snapshot, with the mtime of the person's file.
    Stored { leaf: Leaf, mtime: Time },
    /// Copied from the host's file, which had this stamp.
    Borrowed(Stamp),
    /// An empty file or directory with mode 000 stands for what could not be read.
    Unreadable { is_dir: bool },
    /// The mirror's own: scratch, or the top of a cache that the host lacks.
    Own,
}

/// The ignored paths that a thread's turns wrote.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scratch {
    /// The topmost ignored paths that were written.
    pub tops: BTreeSet<RelPath>,
    /// Each path at or below a top that was written or deleted, with the stamp of the host's file that it replaced.
    pub replaced: PathMap<Option<Stamp>>,
    /// The directories that were made only to hold tops.
    pub holders: BTreeSet<RelPath>,
}

/// A mirror's files at one moment, compared with the start of the latest turn.
#[derive(Default)]
pub struct Comparison {
    pub stamps: PathMap<Stamp>,
    /// The paths that were made, changed or deleted, and the directories above them.
    pub written: PathMap<()>,
    /// The directories that could not be listed.
    pub unreadable: Vec<RelPath>,
}

impl Comparison {
    pub fn wrote(&self, path: &RelPath) -> bool {
        self.written.contains_key(path)
    }

    pub fn has_dir(&self, path: &RelPath) -> bool {
        self.stamps.get(path).is_some_and(is_dir)
    }
}

impl Mirror {
    /// `dir` is where the mirror's files are.
    pub fn compare(&self, dir: &Path, denied: Denied) -> Result<Comparison> {
        let mut walk = walk(dir, denied)?;
        // Unreadable is not absent.
        for unreadable in &walk.unreadable {
            for (path, placed) in within(&self.start, unreadable) {
                walk.stamps.entry(path.clone()).or_insert(placed.stamp);
            }
        }
        let changed = walk.stamps.iter().filter(|&(path, stamp)| self.start_stamp(path) != Some(stamp));
        let deleted = self.start.keys().filter(|path| !walk.stamps.contains_key(path));
        let mut written = PathMap::new();
        for path in changed.map(|(path, _)| path).chain(deleted) {
            let mut path = path.clone();
            while written.insert(path.clone(), ()).is_none() && !path.is_root() {
                path = path.parent();
            }
        }
        Ok(Comparison { stamps: walk.stamps, written, unreadable: walk.unreadable })
    }

    pub fn start_stamp(&self, path: &RelPath) -> Option<&Stamp> {
        self.start.get(path).map(|placed| &placed.stamp)
    }

    pub fn start_source(&self, path: &RelPath) -> Option<&Source> {
        self.start.get(path).map(|placed| &placed.source)
    }

    pub fn host_path(&self, path: &RelPath) -> PathBuf {
        locate(self.host.as_path(), path)
    }

    /// The stamp of the host's file at `path`. There is none below a link, or below a directory that is left out.
    pub fn host_stamp(&self, host: &HostFiles, path: &RelPath) -> rustix::io::Result<Option<Stamp>> {
        let mut reached = self.host.as_path().to_owned();
        for name in path.as_path() {
            if !host.stamp(&reached)?.as_ref().is_some_and(is_dir) {
                return Ok(None);
            }
            reached.push(name);
        }
        host.stamp(&reached)
    }
}
