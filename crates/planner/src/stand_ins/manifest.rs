//! A manifest in the place of the project, for merging onto a turn's base.

use neuron_model::{Bytes, Content, Found, ProjectFiles, RelPath, Result, TreeId};

use crate::trees::diff::found;

/// The files of a stored manifest.
pub struct ManifestFiles<'a, C>(pub &'a C, pub TreeId);

impl<C: Content> ProjectFiles for ManifestFiles<'_, C> {
    fn look(&self, path: &RelPath) -> Result<Found> {
        Ok(found(self.0.entry(self.1, path)?.as_ref()))
    }

    fn names(&self, dir: &RelPath) -> Result<Option<Vec<Bytes>>> {
        let tree = self.0.entry(self.1, dir)?.and_then(|entry| entry.tree()).map(|id| self.0.tree(id)).transpose()?;
        Ok(tree.map(|tree| tree.entries().iter().map(|(name, _)| name.clone()).collect()))
    }

    fn has_other_links(&self, _: &RelPath) -> Result<bool> {
        Ok(false)
    }
}
