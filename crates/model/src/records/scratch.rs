//! What a turn's record holds about the ignored paths that it wrote.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::content::tree::{Entry, Leaf};
use crate::values::bytes::Bytes;
use crate::values::ids::{BlobId, TreeId};
use crate::values::path::RelPath;
use crate::values::time::Time;

/// An ignored directory, such as `node_modules`, that lands with a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DependencyDir {
    pub path: RelPath,
    /// Two manifests that hold only the paths which the thread changed: as the person had them, and as the thread has them.
    pub before: TreeId,
    pub after: TreeId,
    /// The turn's changed manifests and lockfiles that govern the directory.
    pub governed_by: Vec<RelPath>,
}

/// How to take one turn's writes out of its thread's scratch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScratchUndo {
    /// The workspace's own number for the turn. What was written after that turn is left alone.
    pub epoch: u64,
    /// What to put at each path, in this order.
    pub steps: Vec<(RelPath, EarlierScratch)>,
    /// The topmost paths whose earlier scratch the turn overwrote and nobody kept. Each can only be dropped whole.
    pub lost: Vec<RelPath>,
}

/// What a workspace had at an ignored path before a turn wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EarlierScratch {
    /// Whatever the person has there.
    Borrowed,
    /// The person's directory, with earlier turns' writes in it. Those follow as steps of their own.
    BorrowedDir,
    /// An earlier turn had deleted the person's file.
    Deleted,
    /// An earlier turn's file, link or new directory, with its mtime.
    Written(Leaf, Time),
    /// An earlier turn's large file.
    Kept(KeptFile),
    /// A file or directory of the person's that an earlier turn had moved, or whose attributes it had changed.
    Moved { from: Bytes, lower: MovedContent, mode: u32, mtime: Time },
}

/// An earlier version of a large file, which the workspace keeps outside the store's packs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFile {
    /// The workspace's own number for the file.
    pub number: u64,
    pub size: u64,
    pub mode: u32,
    pub mtime: Time,
    /// The blob that the file was written over, and how many of its bytes counted.
    pub blob: Option<(BlobId, u64)>,
    /// The ranges within those bytes that were written over.
    pub written: Vec<Range<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MovedContent {
    BorrowedFile { inode: u64, size: u64 },
    BorrowedDir,
    TrackedDir(TreeId),
}

impl EarlierScratch {
    /// The stored content that putting this back needs.
    pub fn stored(&self) -> Option<Entry> {
        match *self {
            Self::Written(ref leaf @ Leaf::File { .. }, _) => leaf.entry(),
            Self::Kept(KeptFile { blob: Some((blob, size)), mode, .. }) => Some(Entry::File { blob, size, mode }),
            Self::Moved { lower: MovedContent::TrackedDir(tree), mode, .. } => Some(Entry::Dir { tree, mode }),
            _ => None,
        }
    }
}

impl ScratchUndo {
    /// Takes back this turn's writes, and then those of the turn before it.
    pub fn followed_by(mut self, earlier: Self) -> Self {
        self.steps.extend(earlier.steps);
        self.lost.extend(earlier.lost);
        self
    }

    /// For when the content that the steps would put back is no longer kept.
    pub fn without_content(self) -> Self {
        let lost = self.paths().cloned().collect();
        Self { steps: Vec::new(), lost, ..self }
    }

    /// The large files that the steps put back, each with its path.
    pub fn kept_files(&self) -> impl Iterator<Item = (&RelPath, &KeptFile)> {
        self.steps.iter().filter_map(|(path, earlier)| match earlier {
            EarlierScratch::Kept(file) => Some((path, file)),
            _ => None,
        })
    }

    /// The paths that are changed by taking the writes back.
    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.steps.iter().map(|(path, _)| path).chain(&self.lost)
    }

    /// The paths at and below which no scratch is left afterwards.
    pub fn cleared(&self) -> impl Iterator<Item = &RelPath> {
        let borrowed = self.steps.iter().filter(|(_, earlier)| *earlier == EarlierScratch::Borrowed);
        borrowed.map(|(path, _)| path).chain(&self.lost)
    }
}
