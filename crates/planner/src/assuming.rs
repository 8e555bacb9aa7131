//! Planning for files that have unsaved text, without that text.
//!
//! Such a file is taken to be as the change expects it. Its action is then the change itself, which is merged into the
//! buffer later, and no plan holds anything that the person has not saved.

use std::collections::HashMap;

use neuron_model::{Bytes, Content, Found, Leaf, Present, RelPath, Result};

use crate::reconcile::carry;
use crate::{Delta, Manner};

pub struct Assuming<'a, P> {
    present: &'a P,
    assumed: HashMap<RelPath, Found>,
}

fn is_edit(delta: &Delta) -> bool {
    [&delta.from, &delta.to].iter().all(|side| matches!(side, Found::Leaf(Leaf::File { .. })))
}

impl<'a, P: Present> Assuming<'a, P> {
    /// `deltas` are about to be made to unsaved files.
    pub fn before<'d>(present: &'a P, deltas: impl Iterator<Item = &'d Delta>) -> Self {
        let assumed = deltas.filter(|delta| is_edit(delta)).map(|delta| (delta.path.clone(), delta.from.clone()));
        Self { present, assumed: assumed.collect() }
    }

    /// `deltas` have been made to them, in this order. Each may have started from the saved file, without the others.
    pub fn after(content: &impl Content, present: &'a P, deltas: impl Iterator<Item = Delta>) -> Result<Self> {
        let mut assumed = HashMap::new();
        for Delta { path, from, to } in deltas.filter(is_edit) {
            let after = carry(content, &from, &to, assumed.get(&path).unwrap_or(&from), Manner::Merge)?;
            assumed.insert(path, after.unwrap_or(Found::Opaque));
        }
        Ok(Self { present, assumed })
    }
}

impl<P: Present> Present for Assuming<'_, P> {
    fn look(&self, path: &RelPath) -> Result<Found> {
        self.assumed.get(path).map_or_else(|| self.present.look(path), |assumed| Ok(assumed.clone()))
    }

    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>> {
        self.present.names(dir)
    }

    fn has_other_links(&self, path: &RelPath) -> Result<bool> {
        self.present.has_other_links(path)
    }
}
