//! Looks up, lists and opens what a history mount shows.

use std::collections::HashMap;
use std::sync::Arc;

use neuron_model::{Bytes, Content, Entry};
use neuron_store_db::Store;
use parking_lot::Mutex;
use rustix::io::{Errno, Result};

use crate::history::nodes::{Item, Node, Nodes, ROOT};
use crate::view::errors::fault_errno;

/// Gives the entries of the virtual directories, which lie above the stored trees. A path is the names from the mount's root.
pub trait VirtualDirs: Send + Sync {
    fn find(&self, path: &[Bytes]) -> neuron_model::Result<Option<Item>>;
    fn list(&self, dir: &[Bytes]) -> neuron_model::Result<Vec<(Bytes, Item)>>;
}

/// What a name in a directory leads to.
pub enum Named {
    Item(Item),
    /// A stored tree lacks the name, and always will.
    Nothing,
    /// A virtual directory lacks the name, and may gain it at any moment.
    NothingYet,
}

/// The filesystem of one history mount.
pub struct History {
    pub(super) store: Arc<Store>,
    virtual_dirs: Box<dyn VirtualDirs>,
    pub(super) nodes: Mutex<Nodes>,
}

impl History {
    pub fn new(store: Arc<Store>, virtual_dirs: Box<dyn VirtualDirs>, root: Item) -> Self {
        Self { store, virtual_dirs, nodes: Mutex::new(Nodes::new(root)) }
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

    /// The names in virtual directories, at most `depth` below the root, that no longer stand for what the kernel was told.
    pub(crate) fn outdated(&self, depth: usize) -> Vec<(u64, Bytes)> {
        let nodes = self.nodes.lock();
        let virtual_entries =
            nodes.virtual_entries.iter().take_while(|(own, _)| *own <= depth).filter_map(|(_, id)| nodes.by_id.get(id));
        let known: Vec<_> =
            virtual_entries.filter_map(|node| Some((node.parent, node.path.clone()?, node.item.clone()))).collect();
        drop(nodes);
        // Each directory is listed once, since finding one name in it may cost as much.
        let mut listings = HashMap::new();
        let outdated = known.into_iter().filter_map(|(parent, mut path, item)| {
            let name = path.pop()?;
            let list = || self.virtual_dirs.list(&path).unwrap_or_default().into_iter().collect::<HashMap<_, _>>();
            (listings.entry(parent).or_insert_with(list).get(&name) != Some(&item)).then_some((parent, name))
        });
        outdated.collect()
    }

    /// A node's item, and its path if it has one.
    pub(super) fn describe(&self, id: u64) -> Result<(Item, Vec<Bytes>)> {
        self.nodes.lock().get(id).map(|node| (node.item.clone(), node.path.clone().unwrap_or_default()))
    }

    pub(super) fn find(&self, dir: u64, name: &Bytes) -> Result<Named> {
        match self.describe(dir)? {
            (Item::VirtualDir, path) => {
                let item = self.virtual_dirs.find(&[path, vec![name.clone()]].concat()).map_err(fault_errno)?;
                Ok(item.map_or(Named::NothingYet, Named::Item))
            }
            (Item::Stored(entry, time), _) => {
                let tree = self.store.tree(entry.tree().ok_or(Errno::NOTDIR)?).map_err(fault_errno)?;
                let entry = tree.get(name).filter(|entry| **entry != Entry::Borrowed);
                Ok(entry.map_or(Named::Nothing, |entry| Named::Item(Item::Stored(entry.clone(), time))))
            }
        }
    }

    /// Returns a handle, and what it leads to.
    pub(super) fn open(&self, id: u64) -> Result<(u64, Item)> {
        let (item, path) = self.describe(id)?;
        let listing = match &item {
            Item::VirtualDir => self.virtual_dirs.list(&path).map_err(fault_errno)?,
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
        let handle = nodes.last;
        nodes.open.insert(handle, (item.clone(), Arc::new(listing)));
        Ok((handle, item))
    }
}
