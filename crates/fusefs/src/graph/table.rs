//! The nodes of a view, their names, and the record of what has been written.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use neuron_model::{Bytes, ScratchUndo, Time};
use neuron_worktree::coarse_now;
use rustix::io::{Errno, Result};

use crate::graph::borrowed::BorrowedNames;
use crate::graph::data_state::DataState;
use crate::graph::listed::Listed;
use crate::graph::node::{Attr, Body, Dir, Epoch, File, Node, NodeId, Slot, Source, Status};
use crate::graph::remembered::RememberedScratch;

pub struct Graph {
    pub nodes: HashMap<NodeId, Box<Node>>,
    pub listed: Listed,
    /// The high half of the newest id.
    pub serial: u32,
    /// Whether `serial` has wrapped around, so that the numbers after it may be in use.
    has_wrapped: bool,
    pub epoch: Epoch,
    /// Whether a turn is running. Between turns nothing can be written.
    pub takes_writes: bool,
    /// The earliest time that a write can get.
    pub earliest_time: Time,
    /// What the next checkpoint must write or delete.
    pub dirty_nodes: HashSet<NodeId>,
    pub dirty_slots: HashSet<(NodeId, Bytes)>,
    pub data: DataState,
    pub borrowed: BorrowedNames,
    /// `None` until a turn has begun.
    pub earlier_scratch: Option<RememberedScratch>,
    /// What the next rebase must take out of the scratch.
    pub scratch_to_undo: Vec<ScratchUndo>,
}

impl Graph {
    pub fn new() -> Self {
        let attr = Attr { mode: 0o40500, gid: 0, size: 0, atime: Time(0), mtime: Time(0), ctime: Time(0) };
        let root = Node { owned: true, ..Node::new(attr, Body::Dir(Box::default())) };
        Self {
            nodes: HashMap::from([(NodeId::ROOT, Box::new(root))]),
            listed: Listed::default(),
            serial: 0,
            has_wrapped: false,
            epoch: 0,
            takes_writes: false,
            earliest_time: Time(0),
            dirty_nodes: HashSet::new(),
            dirty_slots: HashSet::new(),
            data: DataState::default(),
            borrowed: BorrowedNames::default(),
            earlier_scratch: None,
            scratch_to_undo: Vec::new(),
        }
    }

    pub fn node(&self, id: NodeId) -> Result<&Node> {
        self.nodes.get(&id).map(|node| &**node).ok_or(Errno::STALE)
    }

    pub fn node_mut(&mut self, id: NodeId) -> Result<&mut Node> {
        self.nodes.get_mut(&id).map(|node| &mut **node).ok_or(Errno::STALE)
    }

    /// As [`Self::node`], for a listed file too.
    pub fn node_or_listed(&self, id: NodeId) -> Result<Cow<'_, Node>> {
        self.node(id).map(Cow::Borrowed).or_else(|errno| self.listed.node(id).map(Cow::Owned).ok_or(errno))
    }

    /// The number of references that the kernel holds to a node or a listed file.
    pub fn lookups_mut(&mut self, id: NodeId) -> Result<&mut u64> {
        let own = self.nodes.get_mut(&id).map(|node| &mut node.lookups);
        own.or_else(|| self.listed.lookups_mut(id)).ok_or(Errno::STALE)
    }

    /// Makes the files of a directory's listing listed files. Does nothing if the directory has slots already, or no
    /// unused serial numbers are left.
    pub fn list_files(&mut self, id: NodeId) -> Result<()> {
        let dir = self.dir(id)?;
        if let Some(listing) = dir.listing.clone()
            && !listing.entries.is_empty()
            && dir.slots().next().is_none()
            && !self.has_wrapped
            && let Ok(last) = u32::try_from(u64::from(self.serial) + listing.entries.len() as u64)
        {
            self.listed.insert(id, listing, self.serial + 1);
            self.serial = last;
        }
        Ok(())
    }

    /// Gives each listed file of a directory a node and a slot.
    pub fn make_listed_nodes(&mut self, dir: NodeId) -> Result<()> {
        let Some(files) = self.listed.remove(dir) else { return Ok(()) };
        for (name, id, node) in files.nodes(dir) {
            *self.dir_mut(dir)?.slot_mut(name) = Slot { node: Some(id), shadows: true, ..Slot::default() };
            self.nodes.insert(id, Box::new(node));
        }
        Ok(())
    }

    /// The visible entries of a directory after `offset`, listed files included, each with its own offset.
    pub fn entries_after(
        &self,
        id: NodeId,
        offset: u64,
    ) -> Result<Box<dyn Iterator<Item = (u64, &Bytes, NodeId)> + '_>> {
        let dir = self.dir(id)?;
        let Some(files) = self.listed.in_dir(id) else { return Ok(Box::new(dir.after(offset))) };
        let entries = files.after(offset);
        Ok(Box::new(
            entries.filter_map(|(offset, name, id)| Some((offset, name, id.or_else(|| dir.slot(name)?.node)?))),
        ))
    }

    pub fn dir(&self, id: NodeId) -> Result<&Dir> {
        self.node(id)?.dir().ok_or(Errno::NOTDIR)
    }

    pub fn dir_mut(&mut self, id: NodeId) -> Result<&mut Dir> {
        if let Body::Dir(dir) = &mut self.node_mut(id)?.body { Ok(dir) } else { Err(Errno::NOTDIR) }
    }

    pub fn file(&self, id: NodeId) -> Result<&File> {
        self.node(id)?.file()
    }

    pub fn file_mut(&mut self, id: NodeId) -> Result<&mut File> {
        if let Body::File(file) = &mut self.node_mut(id)?.body { Ok(file) } else { Err(Errno::INVAL) }
    }

    pub fn is_borrowed_file(&self, id: NodeId) -> bool {
        self.file(id).is_ok_and(|file| matches!(file.source, Source::Host { .. }))
    }

    /// Makes a file's content that of `source` alone.
    pub fn set_source(&mut self, id: NodeId, source: Source, source_len: u64) -> Result<()> {
        let old = std::mem::replace(self.file_mut(id)?, File::of(source, source_len));
        self.data.retire(old.upper);
        self.dirty_nodes.insert(id);
        Ok(())
    }

    pub fn status(&self, id: NodeId) -> Result<Status> {
        let node = self.node_or_listed(id)?;
        // A directory says 1, which tools take for "subdirectories are not counted".
        let links = if id == NodeId::ROOT { 1 } else { node.links.len() as u32 };
        let filled = match &node.body {
            Body::File(File { upper: Some(upper), source_len, .. }) => {
                node.attr.size.min(source_len.saturating_add(upper.filled))
            }
            _ => node.attr.size,
        };
        Ok(Status { id, attr: node.attr, links, filled, borrowed: node.follows_host() || node.borrowed_link })
    }

    /// Times come from the clock that stamps files outside the view, so that the two can be compared.
    pub fn now(&mut self) -> Time {
        self.earliest_time = self.earliest_time.max(coarse_now());
        self.earliest_time
    }

    /// Adds a nameless node. `ino` is the inode that it stands for, if any.
    pub fn add(&mut self, node: Node, ino: Option<u64>) -> NodeId {
        loop {
            self.has_wrapped |= self.serial == u32::MAX;
            self.serial = self.serial.wrapping_add(1).max(1);
            let id = NodeId::new(self.serial, ino.unwrap_or(self.serial.into()));
            if self.node_or_listed(id).is_err() {
                self.nodes.insert(id, Box::new(node));
                return id;
            }
        }
    }

    /// Points a name at `new`, and returns what it pointed at. The caller must [`Self::release`] that, unless it gives
    /// it another name.
    pub fn point(&mut self, dir: NodeId, name: &[u8], new: Option<NodeId>) -> Result<Option<NodeId>> {
        let old = std::mem::replace(&mut self.dir_mut(dir)?.slot_mut(name).node, new);
        if let Some(old) = old {
            self.node_mut(old)?.links.retain(|link| link.0 != dir || &link.1[..] != name);
        }
        if let Some(new) = new {
            let links = &mut self.node_mut(new)?.links;
            if links.is_empty() {
                // Most nodes have one name, and a first push would make room for four.
                links.reserve_exact(1);
            }
            links.push((dir, name.into()));
        }
        Ok(old)
    }

    /// Forgets a name altogether, so that the lower layer can show again. Writers of what was there get `ESTALE`.
    pub fn discard(&mut self, dir: NodeId, name: &[u8]) -> Result<()> {
        let old = self.point(dir, name, None)?;
        if self.dir_mut(dir)?.remove(name).is_some_and(|slot| slot.owned) {
            self.dirty_slots.insert((dir, name.into()));
        }
        if let Some(old) = old {
            self.release_replaced(old)?;
        }
        Ok(())
    }

    /// As [`Self::release`], for a node that a rebase or the host has replaced. Its writers get `ESTALE`.
    pub fn release_replaced(&mut self, id: NodeId) -> Result<()> {
        let node = self.node_mut(id)?;
        node.stale |= node.links.is_empty() && id != NodeId::ROOT;
        self.release(id)
    }

    /// Lets go of a node that has lost a name, if that was its last.
    pub fn release(&mut self, id: NodeId) -> Result<()> {
        let nameless = self.node(id)?.links.is_empty() && id != NodeId::ROOT;
        if nameless {
            // A program may have one of the directory's files open.
            self.make_listed_nodes(id)?;
        }
        let node = self.node(id)?;
        let names: Vec<_> = match node.dir() {
            Some(dir) if nameless => dir.slots().map(|(name, _)| name.clone()).collect(),
            _ => Vec::new(),
        };
        if node.owned {
            self.dirty_nodes.insert(id);
        }
        names.iter().try_for_each(|name| self.discard(id, name))?;
        if nameless
            && self.node(id)?.lookups == 0
            && let Some(Body::File(file)) = self.nodes.remove(&id).map(|node| node.body)
        {
            self.data.retire(file.upper);
        }
        Ok(())
    }

    /// Refuses what may not be written now. A listed file gets its node here.
    pub fn check_writable(&mut self, id: NodeId) -> Result<()> {
        if let Some((dir, _)) = self.listed.locate(id) {
            self.make_listed_nodes(dir)?;
        }
        match self.node(id)? {
            node if node.stale => Err(Errno::STALE),
            _ if !self.takes_writes || id == NodeId::ROOT => Err(Errno::ROFS),
            _ => Ok(()),
        }
    }

    /// Records that the turn wrote `id`, and so everything above it.
    pub fn touch(&mut self, id: NodeId) -> Result<&mut Node> {
        self.data.unsaved.note_write();
        self.own(id, self.epoch)?;
        self.dirty_nodes.insert(id);
        self.node_mut(id)
    }

    /// Keeps `id` and everything above it in checkpoints, marked as written no earlier than in `epoch`.
    pub fn own(&mut self, id: NodeId, epoch: Epoch) -> Result<()> {
        // Not by recursion: a turn can nest directories deeper than a serving thread's stack allows.
        let mut waiting = vec![id];
        while let Some(id) = waiting.pop() {
            let node = self.node_mut(id)?;
            if node.owned && node.written >= epoch {
                continue;
            }
            node.owned = true;
            node.written = node.written.max(epoch);
            for (dir, name) in node.links.clone() {
                self.own_slot(dir, &name)?;
                waiting.push(dir);
            }
            self.dirty_nodes.insert(id);
        }
        Ok(())
    }

    pub fn own_slot(&mut self, dir: NodeId, name: &[u8]) -> Result<&mut Slot> {
        self.dirty_slots.insert((dir, name.into()));
        Ok(self.dir_mut(dir)?.set_owned(name, true))
    }

    /// Points a name at `new` as [`Self::point`] does, and records that as a write of the turn.
    pub fn place(&mut self, dir: NodeId, name: &[u8], new: Option<NodeId>) -> Result<Option<NodeId>> {
        let (old, epoch, now) = (self.point(dir, name, new)?, self.epoch, self.now());
        let slot = self.own_slot(dir, name)?;
        slot.placed = epoch;
        if new.is_none() && !slot.shadows {
            self.dir_mut(dir)?.remove(name);
        }
        let attr = &mut self.touch(dir)?.attr;
        (attr.mtime, attr.ctime) = (now, now);
        for id in old.into_iter().chain(new) {
            self.node_mut(id)?.attr.ctime = now;
        }
        if let Some(new) = new {
            self.touch(new)?;
        }
        Ok(old)
    }

    /// Whether this turn wrote the slot, or anything at or below it.
    pub fn is_written(&self, slot: &Slot) -> bool {
        slot.placed == self.epoch
            || slot.node.and_then(|id| self.nodes.get(&id)).is_some_and(|node| node.written == self.epoch)
    }
}
