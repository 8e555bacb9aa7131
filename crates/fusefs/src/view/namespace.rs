//! Looking up, listing, making, removing and renaming. The kernel has already checked permissions and locked the
//! directories involved.

use rustix::fs::FileType;
use rustix::io::{Errno, Result};

use crate::graph::node::{Attr, Body, File, Lower, Node, NodeId, Status};
use crate::graph::table::Graph;
use crate::view::state::View;

/// What every Linux filesystem that a project may be on allows.
pub const NAME_MAX: usize = 255;
const SETGID: u32 = 0o2000;

/// What [`View::make`] makes.
pub enum New<'a> {
    /// The mode holds the type: a file, directory, socket or FIFO.
    Mode(u32),
    Symlink(&'a [u8]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rename {
    Replace,
    NoReplace,
    Exchange,
}

/// What a name in a directory leads to.
#[derive(Clone, Copy, Debug)]
pub enum Lookup {
    Found(Status),
    /// Only a write in the view or a rebase can make the name appear.
    Absent,
    /// The name is borrowed, so it appears as soon as the person makes it.
    AbsentOnHost,
}

/// Whether the entries that a listing gives out count as looked up, as they do for `readdirplus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookups {
    Counted,
    NotCounted,
}

/// What a caller means to remove or replace.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Directory,
    Other,
}

impl Graph {
    /// Counts a reference that the kernel is given. The node lives until the kernel has forgotten them all.
    fn count_lookup(&mut self, id: NodeId) -> Result<Status> {
        *self.lookups_mut(id)? += 1;
        self.status(id)
    }

    fn check_changeable(&mut self, dir: NodeId) -> Result<()> {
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

fn checked(name: &[u8]) -> Result<&[u8]> {
    if name.len() > NAME_MAX { Err(Errno::NAMETOOLONG) } else { Ok(name) }
}

impl View {
    fn child(&self, graph: &mut Graph, dir: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        self.find(graph, dir, checked(name)?)
    }

    /// A node that is found counts as looked up.
    pub fn resolve(&self, dir: NodeId, name: &[u8]) -> Result<Lookup> {
        let mut graph = self.graph.lock();
        if let Some(id) = self.find_to_read(&mut graph, dir, checked(name)?)? {
            return graph.count_lookup(id).map(Lookup::Found);
        }
        let dir = graph.dir(dir)?;
        let follows_host = dir.lower == Lower::Host || dir.slot(name).is_some_and(|slot| !slot.owned);
        Ok(if follows_host { Lookup::AbsentOnHost } else { Lookup::Absent })
    }

    /// Looks up a regular file by its node, if it still has a name.
    pub(crate) fn lookup_file(&self, id: NodeId) -> Result<Status> {
        let mut graph = self.graph.lock();
        let is_named_file = graph.node_or_listed(id).is_ok_and(|node| node.file().is_ok() && !node.links.is_empty());
        if is_named_file { graph.count_lookup(id) } else { Err(Errno::NOENT) }
    }

    pub fn forget(&self, id: NodeId, count: u64) {
        let mut graph = self.graph.lock();
        let Ok(lookups) = graph.lookups_mut(id) else { return };
        *lookups = lookups.saturating_sub(count);
        if graph.node(id).is_ok_and(|node| node.links.is_empty()) && graph.release(id).is_ok() {
            let dead = std::mem::take(&mut graph.data.dead);
            drop(graph);
            self.files.remove(dead);
        }
    }

    /// Gives `take` each entry after `offset`, with its own offset, until it returns false.
    pub fn read_dir(
        &self,
        dir: NodeId,
        offset: u64,
        lookups: Lookups,
        mut take: impl FnMut(u64, &[u8], Status) -> bool,
    ) -> Result<()> {
        let mut graph = self.graph.lock();
        self.load_to_read(&mut graph, dir)?;
        if offset == 0 {
            self.refresh_all(&mut graph, dir)?;
        }
        let parent = graph.node(dir)?.links.first().map_or(dir, |link| link.0);
        for (own, name, id) in [(1, &b"."[..], dir), (2, b"..", parent)] {
            if offset < own && !take(own, name, graph.status(id)?) {
                return Ok(());
            }
        }
        let entries = graph.entries_after(dir, offset)?;
        let taken =
            entries.take_while(|&(offset, name, id)| graph.status(id).is_ok_and(|status| take(offset, name, status)));
        let taken: Vec<_> = taken.map(|(_, _, id)| id).collect();
        if lookups == Lookups::Counted {
            for id in taken {
                *graph.lookups_mut(id)? += 1;
            }
        }
        Ok(())
    }

    pub fn make(&self, dir: NodeId, name: &[u8], new: New<'_>) -> Result<Status> {
        let mut graph = self.graph.lock();
        self.check_free(&mut graph, dir, name)?;
        let id = graph.make(dir, new)?;
        graph.place(dir, name, Some(id))?;
        graph.count_lookup(id)
    }

    /// Makes a file with no name, for `O_TMPFILE`.
    pub fn make_nameless(&self, dir: NodeId, mode: u32) -> Result<Status> {
        let mut graph = self.graph.lock();
        graph.check_changeable(dir)?;
        let id = graph.make(dir, New::Mode(mode))?;
        graph.count_lookup(id)
    }

    fn check_free(&self, graph: &mut Graph, dir: NodeId, name: &[u8]) -> Result<()> {
        graph.check_changeable(dir)?;
        if self.child(graph, dir, name)?.is_some() { Err(Errno::EXIST) } else { Ok(()) }
    }

    /// A borrowed file that gets another name is copied first, since nothing would notice the original change.
    pub fn link(&self, id: NodeId, dir: NodeId, name: &[u8]) -> Result<Status> {
        self.copy_if_borrowed(id)?;
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        self.check_free(&mut graph, dir, name)?;
        graph.touch(id)?;
        graph.place(dir, name, Some(id))?;
        graph.count_lookup(id)
    }

    /// Checks that `id` can be removed or replaced.
    fn check_removable(&self, graph: &mut Graph, id: NodeId, removal: Removal) -> Result<()> {
        match (graph.node(id)?.dir(), removal) {
            (Some(_), Removal::Other) => Err(Errno::ISDIR),
            (None, Removal::Directory) => Err(Errno::NOTDIR),
            (None, Removal::Other) => Ok(()),
            (Some(_), Removal::Directory) => {
                self.fill(graph, id)?;
                if graph.dir(id)?.after(0).next().is_some() { Err(Errno::NOTEMPTY) } else { Ok(()) }
            }
        }
    }

    pub fn unlink(&self, dir: NodeId, name: &[u8]) -> Result<()> {
        self.remove_name(dir, name, Removal::Other)
    }

    pub fn remove_dir(&self, dir: NodeId, name: &[u8]) -> Result<()> {
        self.remove_name(dir, name, Removal::Directory)
    }

    fn remove_name(&self, dir: NodeId, name: &[u8], removal: Removal) -> Result<()> {
        let mut graph = self.graph.lock();
        graph.check_changeable(dir)?;
        let id = self.child(&mut graph, dir, name)?.ok_or(Errno::NOENT)?;
        self.check_removable(&mut graph, id, removal)?;
        graph.place(dir, name, None)?;
        graph.release(id)
    }

    /// A borrowed file that moves is copied first, as for [`Self::link`].
    pub fn rename(&self, from: (NodeId, &[u8]), to: (NodeId, &[u8]), how: Rename) -> Result<()> {
        while let Some(borrowed) = self.rename_unless_borrowed(from, to, how)? {
            self.copy_if_borrowed(borrowed)?;
        }
        Ok(())
    }

    /// Renames, or changes nothing and returns a borrowed file that would move.
    fn rename_unless_borrowed(
        &self,
        (dir, name): (NodeId, &[u8]),
        (to_dir, to_name): (NodeId, &[u8]),
        how: Rename,
    ) -> Result<Option<NodeId>> {
        let graph = &mut *self.graph.lock();
        graph.check_changeable(dir)?;
        graph.check_changeable(to_dir)?;
        let moving = self.child(graph, dir, name)?.ok_or(Errno::NOENT)?;
        let other = self.child(graph, to_dir, to_name)?;
        match (how, other) {
            (Rename::NoReplace, Some(_)) => return Err(Errno::EXIST),
            (Rename::Exchange, None) => return Err(Errno::NOENT),
            (_, Some(other)) if other == moving => return Ok(None),
            (Rename::Exchange, Some(_)) | (_, None) => {}
            (_, Some(other)) => {
                let removal = if graph.node(moving)?.dir().is_some() { Removal::Directory } else { Removal::Other };
                self.check_removable(graph, other, removal)?;
            }
        }
        let returning = other.filter(|_| how == Rename::Exchange);
        if let Some(borrowed) = returning.into_iter().chain([moving]).find(|&id| graph.is_borrowed_file(id)) {
            return Ok(Some(borrowed));
        }
        graph.place(to_dir, to_name, Some(moving))?;
        graph.place(dir, name, returning)?;
        if let Some(other) = other {
            graph.release(other)?;
        }
        Ok(None)
    }
}
