//! Keeps content from being collected while it is read outside a project's lock.

use std::sync::{Arc, Weak};

use neuron_model::Entry;
use parking_lot::Mutex;

/// Its content is not collected for as long as this lives.
pub struct InUse {
    _entries: Arc<[Entry]>,
}

#[derive(Default)]
pub struct Readers(Mutex<Vec<Weak<[Entry]>>>);

impl Readers {
    pub fn keep(&self, entries: Vec<Entry>) -> InUse {
        let entries = Arc::from(entries);
        let mut kept = self.0.lock();
        kept.retain(|earlier| earlier.strong_count() > 0);
        kept.push(Arc::downgrade(&entries));
        InUse { _entries: entries }
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.0.lock().iter().filter_map(Weak::upgrade).flat_map(|entries| entries.to_vec()).collect()
    }
}
