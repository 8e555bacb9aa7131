//! The files of directories that have only been read. Such a *listed* file has no node and no slot: its id and its
//! attributes follow from the scanned listing, which all views share. So it costs a view 12 bytes, where a node and its
//! slot cost about 500.
//!
//! Invariant: a directory with listed files has exactly the names of its listing. Whatever would change the directory or
//! one of its files first gives all of them nodes, with the same ids.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use neuron_model::{Bytes, Entry};
use neuron_worktree::Listing;

use crate::graph::node::{Attr, Body, File, Node, NodeId, Source, offset_of};

/// The listed files of one directory.
pub struct ListedFiles {
    listing: Arc<Listing>,
    /// The serial number of the listing's first entry. The others count up from it.
    first_serial: u32,
    /// For each entry, the references that the kernel holds.
    lookups: Box<[u64]>,
    /// The entries' indexes, in the order of their offsets.
    by_offset: Box<[u32]>,
}

impl ListedFiles {
    fn new(listing: Arc<Listing>, first_serial: u32) -> Self {
        let count = listing.entries.len();
        let mut by_offset: Box<[u32]> = (0..count as u32).collect();
        by_offset.sort_by_cached_key(|&index| offset_of(&listing.entries[index as usize].name));
        Self { listing, first_serial, lookups: vec![0; count].into(), by_offset }
    }

    /// `None` if the entry is not a file.
    fn id_at(&self, index: usize) -> Option<NodeId> {
        let seen = self.listing.entries.get(index).filter(|seen| matches!(seen.entry, Entry::File { .. }))?;
        Some(NodeId::new(self.first_serial + index as u32, seen.stamp.ino))
    }

    /// The listed file of this name.
    pub fn find(&self, name: &[u8]) -> Option<NodeId> {
        self.id_at(self.listing.position(name)?)
    }

    fn node_at(&self, dir: NodeId, index: usize) -> Option<Node> {
        let seen = &self.listing.entries[index];
        let &Entry::File { blob, size, .. } = &seen.entry else { return None };
        let node = Node::new(Attr::of_entry(&seen.entry, seen.stamp), Body::File(File::of(Source::Blob(blob), size)));
        Some(Node { links: vec![(dir, seen.name.clone())], lookups: self.lookups[index], ..node })
    }

    /// Each file's name and id, and the node that it would have in the directory `dir`.
    pub fn nodes(&self, dir: NodeId) -> impl Iterator<Item = (&Bytes, NodeId, Node)> {
        let entries = self.listing.entries.iter().enumerate();
        entries.filter_map(move |(index, seen)| Some((&seen.name, self.id_at(index)?, self.node_at(dir, index)?)))
    }

    /// Every name of the listing after `offset`, with its own offset, and with its id if it is a listed file.
    pub fn after(&self, offset: u64) -> impl Iterator<Item = (u64, &Bytes, Option<NodeId>)> {
        let name = |index: u32| &self.listing.entries[index as usize].name;
        let passed = self.by_offset.partition_point(|&index| offset_of(name(index)) <= offset);
        let entry = move |&index: &u32| (offset_of(name(index)), name(index), self.id_at(index as usize));
        self.by_offset[passed..].iter().map(entry)
    }
}

/// The listed files of a view.
#[derive(Default)]
pub struct Listed {
    by_dir: HashMap<NodeId, ListedFiles>,
    /// Each of those directories, under its first serial number.
    by_serial: BTreeMap<u32, NodeId>,
}

impl Listed {
    /// The files get the serial numbers from `first_serial` on, one for each entry of the listing.
    pub fn insert(&mut self, dir: NodeId, listing: Arc<Listing>, first_serial: u32) {
        self.by_dir.insert(dir, ListedFiles::new(listing, first_serial));
        self.by_serial.insert(first_serial, dir);
    }

    pub fn remove(&mut self, dir: NodeId) -> Option<ListedFiles> {
        let files = self.by_dir.remove(&dir)?;
        self.by_serial.remove(&files.first_serial);
        Some(files)
    }

    pub fn in_dir(&self, dir: NodeId) -> Option<&ListedFiles> {
        self.by_dir.get(&dir)
    }

    /// The directory of a listed file, and the file's index in its listing.
    pub fn locate(&self, id: NodeId) -> Option<(NodeId, usize)> {
        let (&first_serial, &dir) = self.by_serial.range(..=id.serial()).next_back()?;
        let index = (id.serial() - first_serial) as usize;
        (self.in_dir(dir)?.id_at(index)? == id).then_some((dir, index))
    }

    /// The node that a listed file would have.
    pub fn node(&self, id: NodeId) -> Option<Node> {
        let (dir, index) = self.locate(id)?;
        self.in_dir(dir)?.node_at(dir, index)
    }

    pub fn lookups_mut(&mut self, id: NodeId) -> Option<&mut u64> {
        let (dir, index) = self.locate(id)?;
        self.by_dir.get_mut(&dir)?.lookups.get_mut(index)
    }
}
