//! Makes nodes out of a directory's lower layer, when they are first wanted.

use std::sync::Arc;

use neuron_model::{Bytes, Content, Entry};
use neuron_worktree::{ListedEntry, Listing, Stamp, coarse_now};
use rustix::fs::{FileType, readlink};
use rustix::io::Result;

use crate::graph::node::{Attr, Body, Dir, File, HostEntry, Lower, Node, NodeId, Source};
use crate::graph::table::Graph;
use crate::view::errors::fault_errno;
use crate::view::host::{is_same_directory, join};
use crate::view::state::View;

/// One entry of a lower layer.
#[derive(Clone)]
pub struct LowerEntry {
    pub entry: Entry,
    pub stamp: Stamp,
    pub listing: Option<Arc<Listing>>,
    /// Where the entry is on the host.
    pub path: Bytes,
}

impl LowerEntry {
    pub fn seen(origin: &Bytes, seen: &ListedEntry) -> Self {
        Self {
            entry: seen.entry.clone(),
            stamp: seen.stamp,
            listing: seen.below.clone(),
            path: join(origin, &seen.name),
        }
    }

    pub fn attr(&self) -> Attr {
        Attr::of_entry(&self.entry, self.stamp)
    }
}

fn file(source: Source, source_len: u64) -> Body {
    Body::File(File::of(source, source_len))
}

fn dir(lower: Lower, origin: Bytes, listing: Option<Arc<Listing>>) -> Body {
    Body::Dir(Box::new(Dir::new(lower, origin, listing)))
}

impl View {
    /// Gives every entry of a directory's lower tree a slot.
    pub(crate) fn load(&self, graph: &mut Graph, id: NodeId) -> Result<()> {
        self.load_to_read(graph, id)?;
        graph.make_listed_nodes(id)
    }

    /// As [`Self::load`], except that the files may become [listed](crate::graph::listed) files.
    pub(crate) fn load_to_read(&self, graph: &mut Graph, id: NodeId) -> Result<()> {
        let node = graph.node(id)?;
        let dir = graph.dir(id)?;
        let Lower::Tree(tree) = dir.lower else { return Ok(()) };
        if dir.loaded || node.links.is_empty() {
            return Ok(());
        }
        graph.list_files(id)?;
        let (dir, has_listed_files) = (graph.dir(id)?, graph.listed.in_dir(id).is_some());
        let entries: Vec<(Bytes, LowerEntry)> = match &dir.listing {
            Some(listing) => {
                let is_listed = |seen: &ListedEntry| has_listed_files && matches!(seen.entry, Entry::File { .. });
                let others = listing.entries.iter().filter(|seen| !is_listed(seen));
                others.map(|seen| (seen.name.clone(), LowerEntry::seen(&dir.origin, seen))).collect()
            }
            None => {
                let tree = self.store.tree(tree).map_err(fault_errno)?;
                let bare = |name, entry| LowerEntry {
                    entry,
                    stamp: Stamp::default(),
                    listing: None,
                    path: join(&dir.origin, name),
                };
                tree.entries().iter().map(|(name, entry)| (name.clone(), bare(name, entry.clone()))).collect()
            }
        };
        for (name, lower) in entries {
            if graph.dir(id)?.slot(&name).is_none() {
                self.show(graph, id, &name, lower)?;
            }
        }
        graph.dir_mut(id)?.loaded = true;
        Ok(())
    }

    /// Fills an empty slot from the lower layer.
    pub(crate) fn show(&self, graph: &mut Graph, id: NodeId, name: &[u8], lower: LowerEntry) -> Result<()> {
        let (attr, ino) = (lower.attr(), lower.stamp.ino);
        let slot = graph.dir_mut(id)?.slot_mut(name);
        slot.shadows = true;
        let body = match lower.entry {
            Entry::File { blob, size, .. } => file(Source::Blob(blob), size),
            Entry::Symlink { target } => Body::Symlink(target),
            Entry::Dir { tree, .. } => dir(Lower::Tree(tree), lower.path, lower.listing),
            Entry::Unreadable if attr.kind() == FileType::Directory => dir(Lower::Host, lower.path, None),
            Entry::Unreadable => file(Source::Host { path: lower.path, ino }, attr.size),
            Entry::Borrowed => {
                slot.host_entry = Some(Box::new(HostEntry { path: lower.path, stamp: None, seen: coarse_now() }));
                // One entry that cannot be read must not take its directory with it.
                let _ = self.refresh(graph, id, name);
                return Ok(());
            }
        };
        let node = graph.add(Node::new(attr, body), Some(ino));
        graph.point(id, name, Some(node)).map(drop)
    }

    /// Looks again at the host, if the name follows it. A file that changed gets a new node, and with it a clean cache.
    pub(crate) fn refresh(&self, graph: &mut Graph, id: NodeId, name: &[u8]) -> Result<()> {
        let parent = graph.dir(id)?;
        let (path, was, node) = match parent.slot(name) {
            Some(slot) if slot.owned => return Ok(()),
            Some(slot) => match &slot.host_entry {
                Some(host_entry) => (host_entry.path.clone(), host_entry.stamp, slot.node),
                None => return Ok(()),
            },
            None if parent.lower == Lower::Host && !graph.node(id)?.links.is_empty() => {
                (join(&parent.origin, name), None, None)
            }
            None => return Ok(()),
        };
        let (seen, stamp) = (coarse_now(), self.host.stamp(path.as_path())?);
        graph.borrowed.note_lookup(id, name);
        if stamp.is_some_and(|stamp| !stamp.is_stable_at(seen)) {
            graph.borrowed.racy.insert((id, name.into()));
        }
        match (was.zip(node), stamp) {
            (None, None) => return Ok(()),
            (Some((was, node)), Some(now)) if was == now || is_same_directory(was, now) => {
                graph.node_mut(node)?.attr = now.into();
            }
            _ => {
                let new = stamp.map(|stamp| Ok(graph.add(borrow(&path, stamp)?, Some(stamp.ino)))).transpose()?;
                if let Some(old) = graph.point(id, name, new)? {
                    graph.release_replaced(old)?;
                }
            }
        }
        let slot = graph.dir_mut(id)?.slot_mut(name);
        slot.shadows = true;
        slot.host_entry = Some(Box::new(HostEntry { path, stamp, seen }));
        Ok(())
    }

    /// The node under one name.
    pub(crate) fn find(&self, graph: &mut Graph, id: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        self.load(graph, id)?;
        self.find_to_read(graph, id, name)
    }

    /// The node or listed file under one name.
    pub(crate) fn find_to_read(&self, graph: &mut Graph, id: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        self.load_to_read(graph, id)?;
        if let Some(file) = graph.listed.in_dir(id).and_then(|files| files.find(name)) {
            return Ok(Some(file));
        }
        self.refresh(graph, id, name)?;
        Ok(graph.dir(id)?.slot(name).and_then(|slot| slot.node))
    }

    /// Gives every entry of a directory a slot that is up to date.
    pub(crate) fn fill(&self, graph: &mut Graph, id: NodeId) -> Result<()> {
        self.load(graph, id)?;
        self.refresh_all(graph, id)
    }

    /// Looks again at the host for every name of a loaded directory that follows it.
    pub(crate) fn refresh_all(&self, graph: &mut Graph, id: NodeId) -> Result<()> {
        let dir = graph.dir(id)?;
        let mut names = if dir.lower == Lower::Host { self.host.names(dir.origin.as_path())? } else { Vec::new() };
        names.retain(|name| dir.slot(name).is_none());
        names.extend(
            dir.slots().filter(|(_, slot)| !slot.owned && slot.host_entry.is_some()).map(|(name, _)| name.clone()),
        );
        names.iter().try_for_each(|name| self.refresh(graph, id, name))
    }
}

fn borrow(path: &Bytes, stamp: Stamp) -> Result<Node> {
    let body = match stamp.kind() {
        FileType::Directory => dir(Lower::Host, path.clone(), None),
        FileType::Symlink => Body::Symlink(readlink(path.as_path(), Vec::new())?.into_bytes().into()),
        _ => file(Source::Host { path: path.clone(), ino: stamp.ino }, stamp.size),
    };
    Ok(Node { borrowed_link: stamp.kind() == FileType::Symlink, ..Node::new(stamp.into(), body) })
}
