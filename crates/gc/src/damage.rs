//! Finds the paths that damage affects.

use std::collections::HashMap;
use std::rc::Rc;

use neuron_model::{BlobId, Bytes, Content, Entry, Fault, RelPath, Result, TreeId};
use neuron_store_db::{Flaw, Store};

use crate::mark::Reference;

/// Content that does not read back, and where a record has it. Git metadata and views have no path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Damage {
    pub hash: BlobId,
    pub path: Option<RelPath>,
}

/// Each damaged object below a tree, with the names that lead to it, innermost first.
type Below = Rc<Vec<(BlobId, Vec<Bytes>)>>;

/// Finds the damage below references. Every object must have been read beforehand, so that the store knows its flaws.
/// Each answer is remembered, so a long history costs little more than one snapshot.
pub struct Inspector<'a> {
    store: &'a Store,
    blobs: HashMap<BlobId, bool>,
    trees: HashMap<TreeId, Below>,
}

impl<'a> Inspector<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, blobs: HashMap::new(), trees: HashMap::new() }
    }

    pub fn inspect(&mut self, reference: &Reference) -> Result<Vec<Damage>> {
        let top = match reference {
            Reference::Manifest(_) => Some(RelPath::root()),
            Reference::File(path, _) => Some(path.clone()),
            Reference::Other(_) => None,
        };
        let path = |names: &[Bytes]| top.clone().map(|top| names.iter().rev().fold(top, |dir, name| dir.join(name)));
        Ok(self
            .entry(&reference.entry())?
            .iter()
            .map(|(hash, names)| Damage { hash: *hash, path: path(names) })
            .collect())
    }

    fn entry(&mut self, entry: &Entry) -> Result<Below> {
        match *entry {
            Entry::File { blob, .. } if !self.is_whole(blob)? => Ok(Rc::new(vec![(blob, Vec::new())])),
            Entry::Dir { tree, .. } if !self.is_whole(BlobId(tree.0))? => {
                Ok(Rc::new(vec![(BlobId(tree.0), Vec::new())]))
            }
            Entry::Dir { tree, .. } => self.tree(tree),
            _ => Ok(Rc::default()),
        }
    }

    fn tree(&mut self, id: TreeId) -> Result<Below> {
        if let Some(known) = self.trees.get(&id) {
            return Ok(known.clone());
        }
        let mut found = Vec::new();
        for (name, entry) in self.store.tree(id)?.entries() {
            found.extend(
                self.entry(entry)?.iter().map(|(hash, names)| (*hash, [names, std::slice::from_ref(name)].concat())),
            );
        }
        Ok(self.trees.entry(id).or_insert(Rc::new(found)).clone())
    }

    /// Whether a blob and all its chunks are in the store, without a flaw. A blob that was purged on purpose counts as
    /// whole.
    fn is_whole(&mut self, id: BlobId) -> Result<bool> {
        if let Some(&known) = self.blobs.get(&id) {
            return Ok(known);
        }
        let store = self.store;
        let is_there = |chunk: &BlobId| store.flaw(*chunk).is_none() && store.chunks(*chunk).is_ok();
        let whole = match store.chunks(id) {
            _ if store.flaw(id).is_some() => store.flaw(id) == Some(Flaw::Purged),
            Ok(chunks) => chunks.iter().all(is_there),
            Err(Fault::Damaged(_)) => false,
            Err(fault) => return Err(fault),
        };
        if !whole {
            store.mark_damaged(id);
        }
        self.blobs.insert(id, whole);
        Ok(whole)
    }
}
