//! Moves a view to a new snapshot for the thread's next turn, at the cost of what differs.
//!
//! What did not change keeps its node, and with it the kernel's caches. What changed gets a new node.
//!
//! Build outputs in scratch outlive a turn, and build tools compare them with sources by mtime. So while the thread
//! has scratch, mtimes are *pinned* to what the thread has seen: a file whose content differs from what the thread
//! last saw gets this turn's start, however old the person's copy is, and one with the same content keeps its time.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use neuron_model::{At, Bytes, Entry, RelPath, Time};
use neuron_workspace::Base;
use neuron_worktree::{Listing, Stamp, is_metadata_name};
use rustix::io::Result;

use crate::graph::Graph;
use crate::lower::Below;
use crate::node::{Attr, Body, Dir, Lower, Node, NodeId, Source};
use crate::{PROJECT, View, outside_name};

/// Something that the kernel must forget.
#[derive(Debug, PartialEq, Eq)]
pub enum Invalidation {
    Name(NodeId, Bytes),
    /// Attributes, and for a directory its listing.
    Node {
        id: NodeId,
        is_dir: bool,
    },
}

/// What becomes of a node.
#[derive(Clone, Copy)]
enum Verdict {
    Stays(NodeId),
    /// Replaced by one with the same content, and the person's inode number and times.
    Restamped,
    Changed,
}

pub struct Rebase<'a> {
    pub view: &'a View,
    pub graph: &'a mut Graph,
    invalidations: Vec<Invalidation>,
    start: Time,
    /// Forget everything that is borrowed, instead of only what has changed.
    pub afresh: bool,
    /// Processes live on in the view, and have its top directories mounted.
    pub inhabited: bool,
}

impl View {
    /// Begins a turn. The caller must pass the invalidations to the kernel, from a thread that serves no requests.
    pub fn rebase(&self, base: Base<'_>) -> neuron_model::Result<Vec<Invalidation>> {
        self.move_to(base, false)
    }

    /// As [`Self::rebase`], under processes that are only stopped. Times are pinned, so a file that they wrote keeps its
    /// node and their descriptors while its content stays the same. Borrowed directories outside the project stay too.
    pub fn rebase_inhabited(&self, base: Base<'_>) -> neuron_model::Result<Vec<Invalidation>> {
        self.move_to(base, true)
    }

    fn move_to(&self, base: Base<'_>, inhabited: bool) -> neuron_model::Result<Vec<Invalidation>> {
        self.close();
        self.files.close_all();
        let mut tops = BTreeMap::new();
        let frozen = base.scan.outside.iter().map(|(path, listing)| (outside_name(path), path.as_path(), listing));
        for (name, path, listing) in frozen.chain([(PROJECT.into(), base.root, &base.scan.listing)]) {
            let stamp = Stamp::from(rustix::fs::stat(path).at("inspect", path)?);
            let entry = Entry::Dir { tree: listing.tree, mode: stamp.permissions() };
            tops.insert(Bytes::from(&*name), Below { entry, stamp, listing: Some(listing.clone()), path: path.into() });
        }
        for path in base.caches {
            let borrowed =
                Below { entry: Entry::Borrowed, stamp: Stamp::default(), listing: None, path: path.as_path().into() };
            tops.entry(Bytes::from(&*outside_name(path))).or_insert(borrowed);
        }
        self.host.set_left_out(base.left_out.clone());

        let mut graph = self.graph.lock();
        let afresh = std::mem::replace(&mut graph.loans.left_out, base.left_out) != graph.loans.left_out;
        let mut rebase = Rebase { afresh, inhabited, ..Rebase::new(self, &mut graph) };
        self.fault(rebase.recall_loans().and_then(|()| rebase.root(tops, base.unwanted)))?;
        let Rebase { invalidations, start, .. } = rebase;
        (graph.epoch, graph.floor, graph.open) = (graph.epoch + 1, start, true);
        graph.dirty_nodes.insert(NodeId::ROOT);
        graph.data.unsaved.were_writes_lost = false;
        graph.data.failed_to_sync.clear();
        drop(graph);
        self.checkpoint(false).inspect_err(|_| self.close())?;
        Ok(invalidations)
    }
}

impl<'a> Rebase<'a> {
    pub fn new(view: &'a View, graph: &'a mut Graph) -> Self {
        // Later than every earlier write, and than every save of the person's.
        let start = Time(graph.floor.0 + 1).max(SystemTime::now().into());
        Self { view, graph, invalidations: Vec::new(), start, afresh: false, inhabited: false }
    }

    fn is_known(&self, id: NodeId) -> Result<bool> {
        Ok(id == NodeId::ROOT || self.graph.node(id)?.lookups > 0)
    }

    pub fn invalidate(&mut self, dir: NodeId, name: &[u8]) -> Result<()> {
        if self.is_known(dir)? {
            self.invalidations.push(Invalidation::Name(dir, name.into()));
        }
        self.invalidate_node(dir)
    }

    pub fn invalidate_node(&mut self, id: NodeId) -> Result<()> {
        let invalidation = Invalidation::Node { id, is_dir: self.graph.dir(id).is_ok() };
        if self.is_known(id)? && !self.invalidations.iter().rev().take(2).any(|earlier| *earlier == invalidation) {
            self.invalidations.push(invalidation);
        }
        Ok(())
    }

    pub fn discard(&mut self, dir: NodeId, name: &[u8]) -> Result<()> {
        self.graph.discard(dir, name)?;
        self.invalidate(dir, name)
    }

    fn root(&mut self, mut tops: BTreeMap<Bytes, Below>, unwanted: &[RelPath]) -> Result<()> {
        let mut pin = self.inhabited;
        for (name, slot) in self.graph.dir(NodeId::ROOT)?.copy_slots(|_| true) {
            pin |= match (tops.get(&name), slot.node) {
                (Some(top), Some(id)) if &name[..] == PROJECT.as_bytes() => {
                    self.prune(id, &RelPath::root(), &top.path, unwanted)?
                }
                (top, _) if self.inhabited && top.is_none_or(|top| top.entry == Entry::Borrowed) => {
                    tops.remove(&name);
                    false
                }
                (Some(top), _) if slot.scratch => {
                    self.keep_scratch(NodeId::ROOT, &name, &slot, &top.path, unwanted.contains(&RelPath::root()))?
                }
                (Some(_), _) => false,
                (None, _) => self.discard(NodeId::ROOT, &name).map(|()| false)?,
            };
        }
        for (name, top) in tops {
            let origin = top.path.clone();
            let is_project = &name[..] == PROJECT.as_bytes();
            self.entry(NodeId::ROOT, &name, top, pin && is_project)?;
            match self.graph.dir(NodeId::ROOT)?.slot(&name).and_then(|slot| slot.node) {
                // After a crash, the project's record says which tree the turn began from.
                Some(id) if is_project => self.graph.own(id, 0)?,
                Some(_) => {}
                None => {
                    let now = self.start;
                    let attr = Attr {
                        mode: 0o40700,
                        gid: rustix::process::getegid().as_raw(),
                        size: 0,
                        atime: now,
                        mtime: now,
                        ctime: now,
                    };
                    let id = self
                        .graph
                        .add(Node::new(attr, Body::Dir(Box::new(Dir::new(Lower::Empty, origin, None)))), None);
                    self.graph.point(NodeId::ROOT, &name, Some(id))?;
                }
            }
        }
        Ok(())
    }

    /// Makes one name show `below`, and returns whether the name is new.
    fn entry(&mut self, dir: NodeId, name: &[u8], below: Below, pin: bool) -> Result<bool> {
        let slot = self.graph.dir(dir)?.slot(name).cloned().unwrap_or_default();
        let same_loan = !self.afresh && slot.cover.as_ref().is_some_and(|cover| cover.path == below.path);
        if below.entry == Entry::Borrowed && (slot.scratch || (same_loan && self.recall(dir, name, false)?)) {
            return Ok(false);
        }
        let verdict = match slot.node.filter(|_| slot.cover.is_none()) {
            Some(id) if self.graph.dir(id).is_err() => self.leaf(id, &below, pin)?,
            Some(id) if self.directory(id, &below, pin)? => Verdict::Stays(id),
            _ => Verdict::Changed,
        };
        if let Verdict::Stays(id) = verdict {
            let owned = self.graph.node(id)?.owned;
            if slot.owned && (!owned || !slot.shadows || slot.scratch) {
                let slot = self.graph.own_slot(dir, name)?;
                (slot.owned, slot.shadows, slot.scratch) = (owned, true, false);
            }
            return Ok(false);
        }
        let is_frozen = below.entry.leaf().is_some();
        let raises = pin && is_frozen && matches!(verdict, Verdict::Changed);
        self.discard(dir, name)?;
        self.view.show(self.graph, dir, name, below)?;
        if let Some(id) = self.graph.dir(dir)?.slot(name).and_then(|slot| slot.node).filter(|_| raises) {
            self.raise(id)?;
        }
        Ok(slot.node.is_none() && is_frozen)
    }

    fn leaf(&mut self, id: NodeId, below: &Below, pin: bool) -> Result<Verdict> {
        let (node, attr) = (self.graph.node(id)?, below.attr());
        let same_content = match (&node.body, &below.entry) {
            (Body::File(file), Entry::File { blob, .. }) => file.upper.is_none() && file.source == Source::Blob(*blob),
            (Body::Symlink(shown), Entry::Symlink { target }) => shown == target,
            _ => false,
        };
        if !same_content || node.links.len() > 1 {
            return Ok(Verdict::Changed);
        } else if !node.owned && node.attr == attr && id.0 as u32 == below.stamp.ino as u32 {
            return Ok(Verdict::Stays(id));
        } else if !node.owned || !pin {
            return Ok(Verdict::Restamped);
        }
        // The thread wrote it, or its time was raised. It keeps that time, and follows the person's file in the rest.
        if node.attr.mode != attr.mode || !node.xattrs.is_empty() {
            let node = self.graph.node_mut(id)?;
            node.attr = Attr { mtime: node.attr.mtime, ..attr };
            node.xattrs.clear();
            self.graph.dirty_nodes.insert(id);
            self.invalidate_node(id)?;
        }
        Ok(Verdict::Stays(id))
    }

    /// Gives this turn's start to a new node and everything tracked below it.
    fn raise(&mut self, id: NodeId) -> Result<()> {
        self.graph.node_mut(id)?.attr.mtime = self.start;
        self.graph.own(id, 0)?;
        if self.graph.dir(id).is_err() {
            return Ok(());
        }
        self.view.load(self.graph, id)?;
        let tracked = self.graph.dir(id)?.copy_slots(|slot| slot.cover.is_none());
        tracked
            .into_iter()
            .filter(|(name, _)| !is_metadata_name(name))
            .filter_map(|(_, slot)| slot.node)
            .try_for_each(|id| self.raise(id))
    }

    /// Rebases a directory in place, if it still is one.
    fn directory(&mut self, id: NodeId, below: &Below, pin: bool) -> Result<bool> {
        let (node, dir) = (self.graph.node(id)?, self.graph.dir(id)?);
        let Some(listing) = below.listing.as_ref().filter(|_| dir.lower != Lower::Host) else { return Ok(false) };
        let (was_owned, old_attr, old_lower, moved) = (node.owned, node.attr, dir.lower, dir.origin != below.path);
        let same_listing = dir.listing.as_ref().is_some_and(|old| Arc::ptr_eq(old, listing));
        let has_borrowed = self.afresh && listing.totals.borrowed > 0;
        // Nobody has looked inside, so there is nothing to compare unless times must be pinned.
        let unseen = !dir.loaded && dir.slots().next().is_none() && (!pin || dir.lower == Lower::Tree(listing.tree));
        let mut names_changed = false;
        if unseen {
            self.invalidate_node(id)?;
        } else if was_owned || moved || has_borrowed || !same_listing {
            self.view.load(self.graph, id)?;
            names_changed = self.entries(id, &below.path, listing, pin)?;
        }

        let mtime = match pin {
            true if names_changed => self.start,
            true if was_owned => old_attr.mtime,
            _ => below.stamp.mtime,
        };
        let dir = self.graph.dir_mut(id)?;
        (dir.lower, dir.listing, dir.loaded) = (Lower::Tree(listing.tree), Some(listing.clone()), !unseen);
        dir.origin.clone_from(&below.path);
        let owned = mtime != below.stamp.mtime || dir.slots().any(|(_, slot)| slot.owned);
        let node = self.graph.node_mut(id)?;
        node.attr = Attr { mtime, ..below.attr() };
        node.xattrs.clear();
        let changed = node.attr != old_attr;
        node.owned &= owned;
        if was_owned && (!owned || changed || moved || old_lower != Lower::Tree(listing.tree)) {
            self.graph.dirty_nodes.insert(id);
        }
        if owned {
            self.graph.own(id, 0)?;
        }
        if changed {
            self.invalidate_node(id)?;
        }
        Ok(true)
    }

    /// Returns whether a tracked name came or went.
    fn entries(&mut self, id: NodeId, origin: &Bytes, listing: &Listing, pin: bool) -> Result<bool> {
        let (mut names_changed, dir) = (false, self.graph.dir(id)?);
        let owned: HashSet<_> = dir.slots().filter(|(_, slot)| slot.owned).map(|(name, _)| name.clone()).collect();
        // A file that neither the thread nor the person touched needs no look. In a wide directory, most are such.
        let earlier = dir.listing.clone().filter(|_| dir.origin == *origin);
        let mut earlier = earlier.iter().flat_map(|earlier| &earlier.entries).peekable();
        let mut doubted = Vec::new();
        for seen in &listing.entries {
            while earlier.next_if(|old| old.name < seen.name).is_some() {}
            let is_same = earlier
                .peek()
                .is_some_and(|old| old.name == seen.name && old.entry == seen.entry && old.stamp == seen.stamp);
            doubted.extend(
                (!is_same || !matches!(seen.entry, Entry::File { .. }) || owned.contains(&seen.name)).then_some(seen),
            );
        }
        let listed: HashSet<_> = listing.entries.iter().map(|seen| &seen.name).collect();
        let gone = dir.slots().filter(|(name, slot)| !slot.scratch && !listed.contains(name));
        let gone: Vec<_> =
            gone.map(|(name, slot)| (name.clone(), slot.node.is_some() && slot.cover.is_none())).collect();
        for (name, was_tracked) in gone {
            names_changed |= was_tracked;
            self.discard(id, &name)?;
        }
        for seen in doubted {
            names_changed |= self.entry(id, &seen.name, Below::seen(origin, seen), pin && !seen.private)?;
        }
        Ok(names_changed)
    }
}
