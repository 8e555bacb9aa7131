//! The project's scratch as the running turn found it.

use std::collections::BTreeMap;

use neuron_model::{Bytes, EarlierScratch, RelPath};

/// What was under one written name.
pub struct Remembered {
    /// `None` if it cannot be put back.
    pub own: Option<EarlierScratch>,
    pub entries: BTreeMap<Bytes, Remembered>,
}

/// Each highest path that is scratch, with what was there.
pub type RememberedScratch = BTreeMap<RelPath, Remembered>;

impl Remembered {
    /// Adds the steps that put all of this back. `None` if a part cannot be.
    pub fn add_steps(&self, path: &RelPath, steps: &mut Vec<(RelPath, EarlierScratch)>) -> Option<()> {
        steps.push((path.clone(), self.own.clone()?));
        self.entries.iter().try_for_each(|(name, entry)| entry.add_steps(&path.join(name), steps))
    }
}
