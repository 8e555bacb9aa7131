//! A project's history as a read-only filesystem. Nothing is read until it is asked for, so mounting is instant.

mod adapter;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use neuron_model::{Bytes, Content, Entry, Time};
use neuron_store_db::Store;
use parking_lot::Mutex;
use rustix::io::{Errno, Result};

pub(crate) use self::adapter::Adapter;
use crate::view::fault_errno;

/// What a name in the mount stands for.
#[derive(Clone, PartialEq)]
pub enum Item {
    /// A directory whose contents the [`Catalogue`] gives, and which may change.
    Shelf,
    /// Stored content, shown with this time.
    Stored(Entry, Time),
}

/// The part of the mount above the stored trees. A path is the names from the mount's root.
pub trait Catalogue: Send + Sync {
    fn find(&self, path: &[Bytes]) -> neuron_model::Result<Option<Item>>;
    fn list(&self, shelf: &[Bytes]) -> neuron_model::Result<Vec<(Bytes, Item)>>;
}

struct Node {
    parent: u64,
    name: Bytes,
    item: Item,
    /// Its path, if it is a shelf or stands directly on one.
    place: Option<Vec<Bytes>>,
    lookups: u64,
}

/// A directory's entries as they were when it was opened.
type Listing = Arc<Vec<(Bytes, Item)>>;

#[derive(Default)]
struct Nodes {
    by_id: HashMap<u64, Node>,
    by_name: HashMap<(u64, Bytes), u64>,
    /// The nodes that stand on a shelf, each with its depth.
    shelved: BTreeSet<(usize, u64)>,
    /// Each open file or directory. These are what the mount keeps from being collected.
    open: HashMap<u64, (Item, Listing)>,
    /// Numbers nodes and handles.
    last: u64,
}

const ROOT: u64 = 1;

pub struct History {
    store: Arc<Store>,
    catalogue: Box<dyn Catalogue>,
    nodes: Mutex<Nodes>,
}

impl Nodes {
    fn get(&self, id: u64) -> Result<&Node> {
        self.by_id.get(&id).ok_or(Errno::STALE)
    }

    /// The node for a name, new if the name now stands for something else. It counts as looked up.
    fn lend(&mut self, parent: u64, name: &Bytes, item: &Item) -> u64 {
        let known = self.by_name.get(&(parent, name.clone())).and_then(|id| Some((*id, self.by_id.get_mut(id)?)));
        if let Some((id, node)) = known.filter(|(_, node)| node.item == *item) {
            node.lookups += 1;
            return id;
        }
        let shelf =
            self.by_id.get(&parent).filter(|node| node.item == Item::Shelf).and_then(|node| node.place.as_deref());
        let place = shelf.map(|shelf| [shelf, std::slice::from_ref(name)].concat());
        self.last += 1;
        self.shelved.extend(place.as_ref().map(|place| (place.len(), self.last)));
        self.by_name.insert((parent, name.clone()), self.last);
        self.by_id.insert(self.last, Node { parent, name: name.clone(), item: item.clone(), place, lookups: 1 });
        self.last
    }

    fn forget(&mut self, id: u64, count: u64) {
        let Some(node) = self.by_id.get_mut(&id).filter(|_| id != ROOT) else { return };
        node.lookups = node.lookups.saturating_sub(count);
        if node.lookups > 0 {
            return;
        }
        let (key, depth) = ((node.parent, node.name.clone()), node.place.as_ref().map_or(0, Vec::len));
        self.by_id.remove(&id);
        self.shelved.remove(&(depth, id));
        if self.by_name.get(&key) == Some(&id) {
            self.by_name.remove(&key);
        }
    }
}

impl History {
    pub fn new(store: Arc<Store>, catalogue: Box<dyn Catalogue>, root: Item) -> Self {
        let mut nodes = Nodes { last: ROOT, ..Nodes::default() };
        nodes.by_id.insert(
            ROOT,
            Node { parent: ROOT, name: Bytes::default(), item: root, place: Some(Vec::new()), lookups: 1 },
        );
        Self { store, catalogue, nodes: Mutex::new(nodes) }
    }

    /// What must not be collected: all that is open, and the whole of a mount of one tree.
    pub fn pinned(&self) -> Vec<Entry> {
        let nodes = self.nodes.lock();
        let items = nodes.open.values().map(|(item, _)| item).chain(nodes.by_id.get(&ROOT).map(|root| &root.item));
        items.filter_map(|item| if let Item::Stored(entry, _) = item { Some(entry.clone()) } else { None }).collect()
    }

    /// The files that the kernel may have cached although their content has been purged.
    pub(crate) fn purged(&self) -> Vec<u64> {
        let is_purged = |node: &Node| matches!(node.item, Item::Stored(Entry::File { blob, .. }, _) if self.store.flaw(blob).is_some());
        self.nodes.lock().by_id.iter().filter(|(_, node)| is_purged(node)).map(|(id, _)| *id).collect()
    }

    /// The names on shelves, at most `depth` below the root, that no longer stand for what the kernel was told.
    pub(crate) fn outdated(&self, depth: usize) -> Vec<(u64, Bytes)> {
        let nodes = self.nodes.lock();
        let shelved =
            nodes.shelved.iter().take_while(|(own, _)| *own <= depth).filter_map(|(_, id)| nodes.by_id.get(id));
        let known: Vec<_> =
            shelved.filter_map(|node| Some((node.parent, node.place.clone()?, node.item.clone()))).collect();
        drop(nodes);
        // Each shelf is listed once, since finding one name on it may cost as much.
        let mut shelves = HashMap::new();
        let outdated = known.into_iter().filter_map(|(parent, mut place, item)| {
            let name = place.pop()?;
            let list = || self.catalogue.list(&place).unwrap_or_default().into_iter().collect::<HashMap<_, _>>();
            (shelves.entry(parent).or_insert_with(list).get(&name) != Some(&item)).then_some((parent, name))
        });
        outdated.collect()
    }

    fn describe(&self, id: u64) -> Result<(Item, Vec<Bytes>)> {
        self.nodes.lock().get(id).map(|node| (node.item.clone(), node.place.clone().unwrap_or_default()))
    }

    /// Also says whether `dir` is a shelf.
    fn find(&self, dir: u64, name: &Bytes) -> Result<(Option<Item>, bool)> {
        match self.describe(dir)? {
            (Item::Shelf, path) => {
                Ok((self.catalogue.find(&[path, vec![name.clone()]].concat()).map_err(fault_errno)?, true))
            }
            (Item::Stored(entry, time), _) => {
                let tree = self.store.tree(entry.tree().ok_or(Errno::NOTDIR)?).map_err(fault_errno)?;
                Ok((
                    tree.get(name)
                        .filter(|entry| **entry != Entry::Borrowed)
                        .map(|entry| Item::Stored(entry.clone(), time)),
                    false,
                ))
            }
        }
    }

    /// Returns a handle, and whether what it leads to can change.
    fn open(&self, id: u64) -> Result<(u64, bool)> {
        let (item, path) = self.describe(id)?;
        let listing = match &item {
            Item::Shelf => self.catalogue.list(&path).map_err(fault_errno)?,
            Item::Stored(Entry::Dir { tree, .. }, time) => {
                let tree = self.store.tree(*tree).map_err(fault_errno)?;
                let shown = tree.entries().iter().filter(|(_, entry)| *entry != Entry::Borrowed);
                shown.map(|(name, entry)| (name.clone(), Item::Stored(entry.clone(), *time))).collect()
            }
            Item::Stored(Entry::Unreadable, _) => return Err(Errno::ACCESS),
            Item::Stored(Entry::File { blob, .. }, _) => {
                self.store.spare(*blob);
                Vec::new()
            }
            Item::Stored(..) => Vec::new(),
        };
        let mut nodes = self.nodes.lock();
        nodes.last += 1;
        let (handle, changes) = (nodes.last, item == Item::Shelf);
        nodes.open.insert(handle, (item, Arc::new(listing)));
        Ok((handle, changes))
    }
}
