//! Takes a rejected turn's writes out of the scratch, at the end of a rebase.

use neuron_model::{Bytes, EarlierScratch, Leaf, MovedContent, RelPath, ScratchUndo, Time};
use rustix::fs::FileType;
use rustix::io::Result;

use crate::graph::node::{Attr, Body, Dir, Epoch, File, Lower, Node, NodeId, Slot, Source};
use crate::turn::invalidation::Rebase;
use crate::view::lower::LowerEntry;
use crate::view::state::View;

/// The directory in which a step is carried out.
struct Parent {
    id: NodeId,
    is_scratch: bool,
}

impl View {
    /// Has the next rebase carry out `undo`.
    pub fn undo_scratch_at_next_begin(&self, undo: ScratchUndo) {
        self.graph.lock().scratch_to_undo.push(undo);
    }

    /// The paths that `undos` cannot put back, because a power cut or a full disk has taken their earlier version.
    pub(crate) fn beyond_undo(&self, undos: &[ScratchUndo]) -> Vec<RelPath> {
        let files = undos.iter().flat_map(ScratchUndo::kept_files);
        files.filter(|(_, file)| !self.files.has_kept(file.number, file.size)).map(|(path, _)| path.clone()).collect()
    }
}

impl Rebase<'_> {
    pub fn undo_scratch(&mut self, undo: ScratchUndo) -> Result<()> {
        // The steps below a path that is left alone follow it directly.
        let mut left_alone: Option<RelPath> = None;
        for (path, earlier) in undo.steps {
            if left_alone.as_ref().is_some_and(|dir| path != *dir && path.is_within(dir)) {
                continue;
            }
            match self.parent_of(&path)? {
                Some(parent) if self.may_replace(&parent, path.name(), undo.epoch)? => {
                    self.put_back(&parent, path.name(), earlier)?;
                    left_alone = None;
                }
                _ => left_alone = Some(path),
            }
        }
        Ok(())
    }

    /// `None` if the directory is gone, or is ignored and no longer has any of the thread's scratch.
    fn parent_of(&mut self, path: &RelPath) -> Result<Option<Parent>> {
        let mut parent = Parent { id: self.view.project_node(self.graph)?, is_scratch: false };
        for name in path.parent().components() {
            let found = self.view.find(self.graph, parent.id, name)?;
            let Some(id) = found.filter(|&id| self.graph.dir(id).is_ok()) else { return Ok(None) };
            let slot = self.graph.dir(parent.id)?.slot(name).cloned().unwrap_or_default();
            if slot.host_entry.is_some() && !slot.owned {
                return Ok(None);
            }
            parent = Parent { id, is_scratch: parent.is_scratch || slot.scratch };
        }
        Ok(Some(parent))
    }

    /// Whether a name is as the rejected turn left it: not written since, nor tracked, nor made by the person.
    fn may_replace(&mut self, parent: &Parent, name: &[u8], epoch: Epoch) -> Result<bool> {
        self.view.find(self.graph, parent.id, name)?;
        let Slot { node, placed, owned, scratch, .. } =
            self.graph.dir(parent.id)?.slot(name).cloned().unwrap_or_default();
        let written = node.map(|id| self.graph.node(id)).transpose()?.map_or(0, |node| node.written);
        let is_scratch_or_free = parent.is_scratch || (owned && scratch) || node.is_none();
        Ok(is_scratch_or_free && placed.max(written) <= epoch)
    }

    fn put_back(&mut self, parent: &Parent, name: &[u8], earlier: EarlierScratch) -> Result<()> {
        let borrowed = self.show_lower(parent.id, name)?;
        let node = match earlier {
            EarlierScratch::Kept(kept) if !self.view.files.has_kept(kept.number, kept.size) => return Ok(()),
            EarlierScratch::Borrowed => return Ok(()),
            EarlierScratch::Deleted if borrowed.is_none() => return Ok(()),
            EarlierScratch::Deleted => None,
            EarlierScratch::BorrowedDir => match borrowed.filter(|&id| self.graph.dir(id).is_ok()) {
                Some(id) => Some(id),
                None => return Ok(()),
            },
            EarlierScratch::Written(leaf, mtime) => Some(self.graph.add(node_of(leaf, mtime, self.start), None)),
            EarlierScratch::Kept(kept) => {
                let body = Body::File(self.view.revive_file(self.graph, &kept)?);
                let attr = attr_of(FileType::RegularFile, kept.mode, kept.size, kept.mtime, self.start);
                Some(self.graph.add(Node::new(attr, body), None))
            }
            EarlierScratch::Moved { from, lower, mode, mtime } => {
                let (kind, size, body) = moved_body(from, lower);
                Some(self.graph.add(Node::new(attr_of(kind, mode, size, mtime, self.start), body), None))
            }
        };
        if node != borrowed
            && let Some(replaced) = self.graph.point(parent.id, name, node)?
        {
            self.graph.release_replaced(replaced)?;
        }
        self.graph.own_slot(parent.id, name)?.scratch = !parent.is_scratch;
        self.graph.own(node.unwrap_or(parent.id), 0)
    }

    /// Forgets what the thread has under a name, and returns the person's node there.
    fn show_lower(&mut self, dir: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        self.discard(dir, name)?;
        let parent = self.graph.dir(dir)?;
        let listed = parent.listing.as_ref().and_then(|listing| listing.get(&Bytes::from(name)));
        if let Some(lower) = listed.map(|listed| LowerEntry::seen(&parent.origin, listed)) {
            self.view.show(self.graph, dir, name, lower)?;
        }
        self.view.find(self.graph, dir, name)
    }
}

fn node_of(leaf: Leaf, mtime: Time, ctime: Time) -> Node {
    let (kind, mode, size, body) = match leaf {
        Leaf::File { blob, size, mode } => {
            (FileType::RegularFile, mode, size, Body::File(File::of(Source::Blob(blob), size)))
        }
        Leaf::Symlink { target } => (FileType::Symlink, 0o777, target.len() as u64, Body::Symlink(target)),
        Leaf::Dir { mode } => (FileType::Directory, mode, 4096, Body::Dir(Box::default())),
    };
    Node::new(attr_of(kind, mode, size, mtime, ctime), body)
}

fn moved_body(from: Bytes, lower: MovedContent) -> (FileType, u64, Body) {
    let dir = |lower, from| (FileType::Directory, 4096, Body::Dir(Box::new(Dir::new(lower, from, None))));
    match lower {
        MovedContent::BorrowedFile { inode, size } => {
            (FileType::RegularFile, size, Body::File(File::of(Source::Host { path: from, ino: inode }, size)))
        }
        MovedContent::BorrowedDir => dir(Lower::Host, from),
        MovedContent::TrackedDir(tree) => dir(Lower::Tree(tree), from),
    }
}

fn attr_of(kind: FileType, mode: u32, size: u64, mtime: Time, ctime: Time) -> Attr {
    let gid = rustix::process::getegid().as_raw();
    Attr { mode: kind.as_raw_mode() | mode, gid, size, atime: mtime, mtime, ctime }
}
