//! The result of a scan.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_git::{Position, Repository, head_at};
use neuron_model::{Fault, Head, RelPath, Result};

use crate::files::root::Root;
use crate::listing::Listing;

/// A snapshot, with what a view needs besides.
#[derive(Clone)]
pub struct Scan {
    pub listing: Arc<Listing>,
    /// Paths that were still changing in the last pass. With any, the listing is of no one moment.
    pub restless: Vec<RelPath>,
    pub repositories: Vec<(RelPath, Repository)>,
    /// Metadata that lies outside the project, as a linked worktree's does, and objects borrowed from another clone.
    pub outside: BTreeMap<PathBuf, Arc<Listing>>,
}

impl Scan {
    /// Fails with [`Fault::Restless`] if files were still changing in the last pass.
    pub fn stable(self) -> Result<Self> {
        if self.restless.is_empty() { Ok(self) } else { Err(Fault::Restless(self.restless)) }
    }

    /// Where each repository's HEAD is, with its metadata as this scan froze it.
    pub fn heads(&self, root: &Root) -> Vec<Head> {
        self.heads_by(root, Repository::position)
    }

    /// As [`Self::heads`], with `position` to say where a HEAD is.
    pub fn heads_by(&self, root: &Root, position: impl Fn(&Repository) -> io::Result<Position>) -> Vec<Head> {
        let frozen = |path: &Path| match path.strip_prefix(root.path()) {
            Ok(inside) => {
                let (mut listing, mut is_metadata) = (&self.listing, false);
                for name in inside {
                    let seen = listing.get(name.as_encoded_bytes())?;
                    listing = seen.below.as_ref()?;
                    is_metadata |= seen.private;
                }
                // The tree of a bare repository that has a worktree inside it names none of its metadata.
                is_metadata.then_some(listing)
            }
            Err(_) => self.outside.get(path),
        };
        let head = |(dir, repository): &(RelPath, Repository)| {
            head_at(position(repository), dir, frozen(&repository.common_dir).map(|listing| listing.tree))
        };
        self.repositories.iter().map(head).collect()
    }
}
