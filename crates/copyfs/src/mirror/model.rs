//! What is known about the copy of one directory of the host, and how a turn's writes are found from that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, Leaf, RelPath, Result, Time};
use neuron_workspace::HostFiles;
use neuron_worktree::Stamp;
use serde::{Deserialize, Serialize};

use crate::disk::files::is_dir;
use crate::disk::tree::{PathMap, Tree, add_with_ancestors, locate};
use crate::disk::walk::{Denied, walk};

#[derive(Default, Serialize, Deserialize)]
pub struct Mirror {
    /// The directory that the mirror stands for.
    pub host: Bytes,
    /// Whether that directory is a cache, of which everything is borrowed.
    pub is_cache: bool,
    /// Whether the mirror has any [`Source::Linked`].
    pub has_links: bool,
    /// For a large cache: the hash of its topmost entries when it was last compared with the person's.
    pub outline: Option<u64>,
    /// The topmost paths at which the snapshot found version-control metadata.
    pub private: BTreeSet<RelPath>,
    /// Every path of the mirror as it was when the latest turn began. It has records of its own.
    #[serde(skip)]
    pub start: Option<Tree<Placed>>,
    /// The scratch has a record of its own.
    #[serde(skip)]
    pub scratch: Scratch,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    pub source: Source,
    pub stamp: Stamp,
}

impl AsRef<Stamp> for Placed {
    fn as_ref(&self) -> &Stamp {
        &self.stamp
    }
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
    /// A symbolic link to the host's file or directory, which had this stamp and is not worth copying. Only a cache has these.
    Linked(Stamp),
    /// An empty directory, where the host has one that another mirror stands for.
    MountPoint,
    /// A `.git` file with this text, which leads to a mirror where the person's leads to their own metadata.
    GitFile(Bytes),
}

impl Source {
    /// The stamp of the host's file, if this stands for one that is not in the store.
    pub fn host_stamp(&self) -> Option<Stamp> {
        match self {
            Self::Borrowed(stamp) | Self::Linked(stamp) => Some(*stamp),
            _ => None,
        }
    }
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
pub struct Comparison {
    pub stamps: Tree<Stamp>,
    /// The paths that were made, changed or deleted, and the directories above them.
    pub written: PathMap<()>,
    /// The directories that their owner may not list, unless the walk has unlocked them.
    pub denied: Vec<RelPath>,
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
        let mut walk = walk(dir, self.start.as_ref(), denied)?;
        // Unreadable is not absent.
        for path in walk.denied.iter().filter(|_| denied == Denied::Skip) {
            if let Some((now, start)) = walk.stamps.at_mut(path).zip(self.start_at(path)) {
                now.below = stamps_of(start).below;
            }
        }
        let mut written = PathMap::new();
        find_writes(&RelPath::root(), self.start.as_ref(), Some(&walk.stamps), &mut written);
        Ok(Comparison { stamps: walk.stamps, written, denied: walk.denied })
    }

    pub fn start_at(&self, path: &RelPath) -> Option<&Tree<Placed>> {
        self.start.as_ref()?.at(path)
    }

    pub fn start_stamp(&self, path: &RelPath) -> Option<&Stamp> {
        self.start_at(path).map(|tree| &tree.value.stamp)
    }

    pub fn start_source(&self, path: &RelPath) -> Option<&Source> {
        self.start_at(path).map(|tree| &tree.value.source)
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

fn stamps_of(tree: &Tree<Placed>) -> Tree<Stamp> {
    let below = tree.below.iter().map(|(name, tree)| (name.clone(), stamps_of(tree))).collect();
    Tree { value: tree.value.stamp, below }
}

/// Adds to `written` each path at or below `path` whose stamp is not the same in both trees.
fn find_writes(path: &RelPath, start: Option<&Tree<Placed>>, now: Option<&Tree<Stamp>>, written: &mut PathMap<()>) {
    if start.map(|start| start.value.stamp) != now.map(|now| now.value) {
        add_with_ancestors(written, path);
    }
    for (name, entry) in now.iter().flat_map(|now| &now.below) {
        let before = start.and_then(|start| start.below.get(name));
        if is_dir(&entry.value) || before.is_none_or(|before| before.value.stamp != entry.value) {
            find_writes(&path.join(name), before, Some(entry), written);
        }
    }
    for (name, before) in start.iter().flat_map(|start| &start.below) {
        if !now.is_some_and(|now| now.below.contains_key(name)) {
            find_writes(&path.join(name), Some(before), None, written);
        }
    }
}
