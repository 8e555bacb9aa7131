//! The nodes and open handles of a history mount that the kernel knows.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use neuron_model::{Bytes, Entry, Time};
use rustix::io::{Errno, Result};

/// What a name in the mount stands for.
#[derive(Clone, PartialEq)]
pub enum Item {
    /// A directory that is no stored tree, such as the list of turns. Its entries may change.
    VirtualDir,
    /// Stored content, shown with this time.
    Stored(Entry, Time),
}

pub struct Node {
    pub parent: u64,
    pub name: Bytes,
    pub item: Item,
    /// The node's path, if it is the root or an entry of a virtual directory.
    pub path: Option<Vec<Bytes>>,
    pub lookups: u64,
}

/// A directory's entries as they were when it was opened.
pub type Listing = Arc<Vec<(Bytes, Item)>>;

#[derive(Default)]
pub struct Nodes {
    pub by_id: HashMap<u64, Node>,
    by_name: HashMap<(u64, Bytes), u64>,
    /// The entries of virtual directories, each with its depth.
    pub virtual_entries: BTreeSet<(usize, u64)>,
    /// Each open file or directory. These are what the mount keeps from being collected.
    pub open: HashMap<u64, (Item, Listing)>,
    /// Numbers nodes and handles.
    pub last: u64,
}

pub const ROOT: u64 = 1;

impl Nodes {
    pub fn new(root: Item) -> Self {
        let root = Node { parent: ROOT, name: Bytes::default(), item: root, path: Some(Vec::new()), lookups: 1 };
        Self { by_id: HashMap::from([(ROOT, root)]), last: ROOT, ..Self::default() }
    }

    pub fn get(&self, id: u64) -> Result<&Node> {
        self.by_id.get(&id).ok_or(Errno::STALE)
    }

    /// The node for a name, which is new if the name now stands for something else. The node counts as looked up.
    pub fn count_lookup(&mut self, parent: u64, name: &Bytes, item: &Item) -> u64 {
        let known = self.by_name.get(&(parent, name.clone())).and_then(|id| Some((*id, self.by_id.get_mut(id)?)));
        if let Some((id, node)) = known.filter(|(_, node)| node.item == *item) {
            node.lookups += 1;
            return id;
        }
        let dir =
            self.by_id.get(&parent).filter(|node| node.item == Item::VirtualDir).and_then(|node| node.path.as_deref());
        let path = dir.map(|dir| [dir, std::slice::from_ref(name)].concat());
        self.last += 1;
        self.virtual_entries.extend(path.as_ref().map(|path| (path.len(), self.last)));
        self.by_name.insert((parent, name.clone()), self.last);
        self.by_id.insert(self.last, Node { parent, name: name.clone(), item: item.clone(), path, lookups: 1 });
        self.last
    }

    pub fn forget(&mut self, id: u64, count: u64) {
        let Some(node) = self.by_id.get_mut(&id).filter(|_| id != ROOT) else { return };
        node.lookups = node.lookups.saturating_sub(count);
        if node.lookups > 0 {
            return;
        }
        let (key, depth) = ((node.parent, node.name.clone()), node.path.as_ref().map_or(0, Vec::len));
        self.by_id.remove(&id);
        self.virtual_entries.remove(&(depth, id));
        if self.by_name.get(&key) == Some(&id) {
            self.by_name.remove(&key);
        }
    }
}
