//! Looking up, listing, making, removing and renaming. The kernel has already checked permissions and locked the
//! directories involved.

use rustix::fs::FileType;
use rustix::io::{Errno, Result};

use crate::View;
use crate::graph::Graph;
use crate::node::{Attr, Body, File, Lower, Node, NodeId, Source, Status};

/// What every Linux filesystem that a project may be on allows.
pub const NAME_MAX: usize = 255;
const SETGID: u32 = 0o2000;

/// Something to make.
pub enum New<'a> {
    /// The mode holds its type: a file, directory, socket or FIFO.
    Mode(u32),
    Symlink(&'a [u8]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rename {
    Replace,
    NoReplace,
    Exchange,
}

impl Graph {
    /// Hands a node to the kernel, which keeps it until it says otherwise.
    fn lend(&mut self, id: NodeId) -> Result<Status> {
        self.node_mut(id)?.lookups += 1;
        self.status(id)
    }

    fn check_changeable(&self, dir: NodeId) -> Result<()> {
        self.check_writable(dir)?;
        if self.node(dir)?.links.is_empty() { Err(Errno::NOENT) } else { Ok(()) }
    }

    fn make(&mut self, dir: NodeId, new: New<'_>) -> Result<NodeId> {
        let (parent, now) = (self.node(dir)?.attr, self.now());
        let inherits = parent.mode & SETGID;
        let (mode, size, body) = match new {
            New::Symlink(target) => {
                (FileType::Symlink.as_raw_mode() | 0o777, target.len(), Body::Symlink(target.into()))
            }
            New::Mode(mode) => match FileType::from_raw_mode(mode) {
                FileType::RegularFile => (mode, 0, Body::File(File::default())),
                FileType::Directory => (mode | inherits, 4096, Body::Dir(Box::default())),
                FileType::Fifo | FileType::Socket => (mode, 0, Body::Special),
                _ => return Err(Errno::PERM),
            },
        };
        let gid = if inherits == 0 { rustix::process::getegid().as_raw() } else { parent.gid };
        Ok(self.add(Node::new(Attr { mode, gid, size: size as u64, atime: now, mtime: now, ctime: now }, body), None))
    }
}

impl View {
    fn child(&self, graph: &mut Graph, dir: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        if name.len() > NAME_MAX { Err(Errno::NAMETOOLONG) } else { self.find(graph, dir, name) }
    }

    /// If there is no such name, tells instead whether the host could make one appear.
    pub fn lookup(&self, dir: NodeId, name: &[u8]) -> Result<std::result::Result<Status, bool>> {
        let mut graph = self.graph.lock();
        match self.child(&mut graph, dir, name)? {
            Some(id) => graph.lend(id).map(Ok),
            None => graph.dir(dir).map(|dir| Err(dir.lower == Lower::Host || dir.slot(name).is_some_and(|s| !s.owned))),
        }
    }

    /// Looks up a regular file by its node, if it still has a name.
    pub(crate) fn lookup_file(&self, id: NodeId) -> Result<Status> {
        let mut graph = self.graph.lock();
        match graph.node(id) {
            Ok(Node { body: Body::File(_), links, .. }) if !links.is_empty() => graph.lend(id),
            _ => Err(Errno::NOENT),
        }
    }

    pub fn forget(&self, id: NodeId, count: u64) {
        let mut graph = self.graph.lock();
        let Ok(node) = graph.node_mut(id) else { return };
        node.lookups = node.lookups.saturating_sub(count);
        if node.links.is_empty() && graph.release(id, false).is_ok() {
            let dead = std::mem::take(&mut graph.data.dead);
            drop(graph);
            self.files.remove(dead);
        }
    }

    /// Gives `take` each entry after `offset`, with its own offset, until it returns false. With `lend`, each entry
    /// that it takes counts as looked up.
    pub fn list(
        &self,
        dir: NodeId,
        offset: u64,
        lend: bool,
        mut take: impl FnMut(u64, &[u8], Status) -> bool,
    ) -> Result<()> {
        let mut graph = self.graph.lock();
        if offset == 0 { self.fill(&mut graph, dir) } else { self.load(&mut graph, dir) }?;
        let parent = graph.node(dir)?.links.first().map_or(dir, |link| link.0);
        for (own, name, id) in [(1, &b"."[..], dir), (2, b"..", parent)] {
            if offset < own && !take(own, name, graph.status(id)?) {
                return Ok(());
            }
        }
        let entries = graph.dir(dir)?.after(offset);
        let taken =
            entries.take_while(|&(offset, name, id)| graph.status(id).is_ok_and(|status| take(offset, name, status)));
        let taken: Vec<_> = taken.map(|(_, _, id)| id).collect();
        taken.into_iter().filter(|_| lend).try_for_each(|id| graph.lend(id).map(drop))
    }

    pub fn make(&self, dir: NodeId, name: &[u8], new: New<'_>) -> Result<Status> {
        let mut graph = self.graph.lock();
        self.check_free(&mut graph, dir, name)?;
        let id = graph.make(dir, new)?;
        graph.place(dir, name, Some(id))?;
        graph.lend(id)
    }

    /// For `O_TMPFILE`.
    pub fn make_nameless(&self, dir: NodeId, mode: u32) -> Result<Status> {
        let mut graph = self.graph.lock();
        graph.check_changeable(dir)?;
        let id = graph.make(dir, New::Mode(mode))?;
        graph.lend(id)
    }

    fn check_free(&self, graph: &mut Graph, dir: NodeId, name: &[u8]) -> Result<()> {
        graph.check_changeable(dir)?;
        self.child(graph, dir, name)?.map_or(Ok(()), |_| Err(Errno::EXIST))
    }

    pub fn link(&self, id: NodeId, dir: NodeId, name: &[u8]) -> Result<Status> {
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        self.check_free(&mut graph, dir, name)?;
        self.detach(&mut graph, id)?;
        graph.touch(id)?;
        graph.place(dir, name, Some(id))?;
        graph.lend(id)
    }

    /// Copies a borrowed file that is about to get another name, since nothing would notice the original change.
    fn detach(&self, graph: &mut Graph, id: NodeId) -> Result<()> {
        let borrowed = graph.file(id).is_ok_and(|file| matches!(file.source, Source::Host { .. }));
        if borrowed { self.upper(graph, id).map(drop) } else { Ok(()) }
    }

    /// Checks that `id` can go, or be replaced, on behalf of a directory or of something else.
    fn check_removable(&self, graph: &mut Graph, id: NodeId, as_dir: bool) -> Result<()> {
        match (graph.node(id)?.dir().is_some(), as_dir) {
            (true, false) => Err(Errno::ISDIR),
            (false, true) => Err(Errno::NOTDIR),
            (false, false) => Ok(()),
            (true, true) => {
                self.fill(graph, id)?;
                graph.dir(id)?.after(0).next().map_or(Ok(()), |_| Err(Errno::NOTEMPTY))
            }
        }
    }

    pub fn remove(&self, dir: NodeId, name: &[u8], as_dir: bool) -> Result<()> {
        let mut graph = self.graph.lock();
        graph.check_changeable(dir)?;
        let id = self.child(&mut graph, dir, name)?.ok_or(Errno::NOENT)?;
        self.check_removable(&mut graph, id, as_dir)?;
        graph.place(dir, name, None)?;
        graph.release(id, false)
    }

    pub fn rename(&self, (dir, name): (NodeId, &[u8]), (to_dir, to_name): (NodeId, &[u8]), how: Rename) -> Result<()> {
        let graph = &mut *self.graph.lock();
        graph.check_changeable(dir)?;
        graph.check_changeable(to_dir)?;
        let moving = self.child(graph, dir, name)?.ok_or(Errno::NOENT)?;
        let other = self.child(graph, to_dir, to_name)?;
        match (how, other) {
            (Rename::NoReplace, Some(_)) => return Err(Errno::EXIST),
            (Rename::Exchange, None) => return Err(Errno::NOENT),
            (_, Some(other)) if other == moving => return Ok(()),
            (Rename::Exchange, Some(other)) => self.detach(graph, other)?,
            (_, Some(other)) => self.check_removable(graph, other, graph.node(moving)?.dir().is_some())?,
            (_, None) => {}
        }
        self.detach(graph, moving)?;
        let returning = other.filter(|_| how == Rename::Exchange);
        graph.place(to_dir, to_name, Some(moving))?;
        graph.place(dir, name, returning)?;
        other.map_or(Ok(()), |other| graph.release(other, false))
    }
}
