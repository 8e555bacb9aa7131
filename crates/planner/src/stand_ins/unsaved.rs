//! Plans for files that have unsaved text, without reading that text.
//!
//! Such a file is taken to be as the change expects it. Its action is then the change itself, which is merged into the
//! buffer later, and no plan holds anything that the person has not saved.

use std::collections::HashMap;

use neuron_model::{Bytes, Content, Found, Leaf, ProjectFiles, RelPath, Result};

use crate::plans::outline::OnDivergence;
use crate::plans::reconcile::apply_change;
use crate::trees::diff::Delta;

/// The project's files, with those that have unsaved text taken to be as a change expects or leaves them.
pub struct WithUnsavedEdits<'a, P> {
    project: &'a P,
    assumed: HashMap<RelPath, Found>,
}

fn is_edit(delta: &Delta) -> bool {
    [&delta.from, &delta.to].iter().all(|side| matches!(side, Found::Leaf(Leaf::File { .. })))
}

impl<'a, P: ProjectFiles> WithUnsavedEdits<'a, P> {
    /// The project as `deltas` expect it, which are about to be made to unsaved files.
    pub fn before<'d>(project: &'a P, deltas: impl Iterator<Item = &'d Delta>) -> Self {
        let assumed = deltas.filter(|delta| is_edit(delta)).map(|delta| (delta.path.clone(), delta.from.clone()));
        Self { project, assumed: assumed.collect() }
    }

    /// The project after `deltas` have been made to unsaved files, in this order. Each may have started from the saved
    /// file, without the others.
    pub fn after(content: &impl Content, project: &'a P, deltas: impl Iterator<Item = Delta>) -> Result<Self> {
        let mut assumed = HashMap::new();
        for Delta { path, from, to } in deltas.filter(is_edit) {
            let after = apply_change(content, &from, &to, assumed.get(&path).unwrap_or(&from), OnDivergence::Merge)?;
            assumed.insert(path, after.unwrap_or(Found::Opaque));
        }
        Ok(Self { project, assumed })
    }
}

impl<P: ProjectFiles> ProjectFiles for WithUnsavedEdits<'_, P> {
    fn look(&self, path: &RelPath) -> Result<Found> {
        self.assumed.get(path).map_or_else(|| self.project.look(path), |assumed| Ok(assumed.clone()))
    }

    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>> {
        self.project.names(dir)
    }

    fn has_other_links(&self, path: &RelPath) -> Result<bool> {
        self.project.has_other_links(path)
    }
}
