//! Keeps content from being collected while it is read outside a project's lock.

use std::sync::Arc;

use neuron_model::{Entry, Time, TreeId};

use crate::Answer;
use crate::book::Book;
use crate::service::Service;

impl Service {
    /// What history mounts, and requests that are reading, keep from being collected.
    pub fn pinned_by_readers(&self) -> Vec<Entry> {
        // In this order, because a mount is made while its revision is held.
        let held: Vec<_> =
            self.held.lock().iter().filter_map(std::sync::Weak::upgrade).flat_map(|entries| entries.to_vec()).collect();
        self.live_mounts().values().flat_map(|(_, mount)| mount.history.pinned()).chain(held).collect()
    }

    /// Keeps `entries` from being collected for as long as the result lives.
    pub fn hold(&self, entries: Vec<Entry>) -> Arc<[Entry]> {
        let (entries, mut held) = (Arc::from(entries), self.held.lock());
        held.retain(|earlier| earlier.strong_count() > 0);
        held.push(Arc::downgrade(&entries));
        entries
    }

    /// A revision as a tree that stays readable.
    pub fn hold_rev(&self, book: &Book<'_>, rev: &str) -> Answer<Held> {
        let rev = rev.parse()?;
        // Trees are made here outside the project's lock, where a sweep's barrier does not reach.
        let _no_sweep = self.store.pause_sweeps();
        let tree = book.tree(&book.resolve(rev)?)?;
        Ok(Held { tree, time: book.time_of(rev)?, _hold: self.hold(vec![Entry::Dir { tree, mode: 0 }]) })
    }
}

pub struct Held {
    pub tree: TreeId,
    pub time: Time,
    _hold: Arc<[Entry]>,
}
