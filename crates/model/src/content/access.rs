//! The two things that a planner may read: stored content, and the project as it is now.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::content::tree::{Entry, Leaf, Tree};
use crate::fault::Result;
use crate::values::bytes::Bytes;
use crate::values::ids::{BlobId, TreeId};
use crate::values::path::RelPath;

/// Immutable content, named by hash and checked when read.
pub trait Content {
    fn tree(&self, id: TreeId) -> Result<Arc<Tree>>;
    /// Up to `len` bytes from `offset`; fewer only at the end.
    fn read(&self, id: BlobId, offset: u64, len: usize) -> Result<Vec<u8>>;
    fn put(&self, bytes: &[u8]) -> Result<BlobId>;
    fn put_tree(&self, tree: Tree) -> Result<TreeId>;

    /// The tree `id`, or an empty tree for `None`.
    fn tree_or_empty(&self, id: Option<TreeId>) -> Result<Arc<Tree>> {
        id.map_or_else(|| Ok(Arc::default()), |id| self.tree(id))
    }

    /// What `root` holds at `path`. A path below a borrowed or unreadable directory counts as borrowed or unreadable
    /// too.
    fn entry(&self, root: TreeId, path: &RelPath) -> Result<Option<Entry>> {
        let mut entry = Entry::Dir { tree: root, mode: 0o755 };
        for name in path.components() {
            let next = match entry {
                Entry::Dir { tree, .. } => self.tree(tree)?.get(name).cloned(),
                Entry::Borrowed | Entry::Unreadable => break,
                Entry::File { .. } | Entry::Symlink { .. } => None,
            };
            let Some(next) = next else { return Ok(None) };
            entry = next;
        }
        Ok(Some(entry))
    }
}

/// What is at a path of the project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    /// Nothing, which includes a path whose parent is missing or is not a real directory.
    Absent,
    Leaf(Leaf),
    /// Something whose content cannot be kept: unreadable, or a socket, FIFO or device.
    Opaque,
}

impl Found {
    pub fn is(&self, state: Option<&Leaf>) -> bool {
        match self {
            Self::Absent => state.is_none(),
            Self::Leaf(leaf) => state == Some(leaf),
            Self::Opaque => false,
        }
    }

    pub fn is_dir(&self) -> bool {
        matches!(self, Self::Leaf(Leaf::Dir { .. }))
    }

    pub fn leaf(self) -> Option<Leaf> {
        match self {
            Self::Leaf(leaf) => Some(leaf),
            Self::Absent | Self::Opaque => None,
        }
    }
}

impl From<Option<Leaf>> for Found {
    fn from(state: Option<Leaf>) -> Self {
        state.map_or(Self::Absent, Self::Leaf)
    }
}

/// The project's files as they are now. The content of a file that this reports can be read from the store.
pub trait ProjectFiles {
    fn look(&self, path: &RelPath) -> Result<Found>;
    /// Every name in a directory, ignored ones too; `None` if it cannot be listed.
    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>>;
    fn has_other_links(&self, path: &RelPath) -> Result<bool>;
}
