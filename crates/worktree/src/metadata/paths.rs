//! Recognises metadata by its name, or by the pointers that lead to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use neuron_git::{GIT_DIR_ENTRIES, Repository};
use neuron_model::RelPath;

use crate::files::root::Root;
use crate::metadata::dirs::{Handling, MetadataDir};

pub const GIT: &[u8] = b".git";
pub const JJ: &[u8] = b".jj";

/// What git, jj, Mercurial, Sapling and Subversion keep at the top of a checkout.
const NAMES: [(&[u8], MetadataDir); 5] = [
    (GIT, MetadataDir::Git),
    (JJ, MetadataDir::Jj),
    (b".hg", MetadataDir::Mercurial),
    (b".sl", MetadataDir::Mercurial),
    (b".svn", MetadataDir::Files),
];

/// Whether an entry with this name is version-control metadata, in whichever directory it is.
pub fn is_metadata_name(name: &[u8]) -> bool {
    NAMES.iter().any(|(known, _)| *known == name)
}

/// Whether an entry with this name makes its directory the top of a checkout that follows git's ignore rules.
pub fn starts_git_rules(name: &[u8]) -> bool {
    name == GIT || name == JJ
}

/// Whether `dir` is the top of a checkout.
pub fn is_checkout(dir: &Path) -> bool {
    NAMES.iter().any(|&(name, _)| {
        let path = dir.join(neuron_model::Bytes::from(name).as_path());
        if name == GIT { path.symlink_metadata().is_ok() } else { path.is_dir() }
    })
}

/// The metadata of one project.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MetadataPaths {
    /// The topmost paths of metadata that has no name of [`NAMES`], each with what a snapshot does with a directory
    /// there.
    others: BTreeMap<RelPath, Handling>,
}

impl MetadataPaths {
    /// Adds the git directories in the project that the checkout at `dir` uses.
    pub fn add(&mut self, root: &Root, dir: &RelPath, repository: &Repository) {
        // The common directory comes first, because a linked worktree's own usually lies inside it.
        for git_dir in [&repository.common_dir, &repository.git_dir] {
            let Ok(inside) = git_dir.strip_prefix(root.path()) else { continue };
            let git_dir = RelPath::new(inside).unwrap_or_else(|_| RelPath::root());
            if self.contains(&git_dir) {
                continue;
            }
            if dir.is_within(&git_dir) {
                // A bare repository with a worktree inside it: that worktree's files are the project's.
                let entries = GIT_DIR_ENTRIES
                    .map(|name| (git_dir.join(name.as_bytes()), MetadataDir::Git.handling_of(name.as_bytes())));
                self.others.extend(entries);
            } else {
                self.others.insert(git_dir, Handling::Freeze(MetadataDir::Git));
            }
        }
    }

    /// Whether `path` is metadata, or lies in metadata.
    pub fn contains(&self, path: &RelPath) -> bool {
        path.components().any(is_metadata_name) || self.others.keys().any(|other| path.is_within(other))
    }

    /// What a snapshot does with a directory called `name` in the project's directory `dir`. `None` if that name is no
    /// metadata.
    pub(crate) fn at(&self, dir: &RelPath, name: &[u8]) -> Option<Handling> {
        match NAMES.iter().find(|(known, _)| *known == name) {
            Some(&(_, kind)) => Some(Handling::Freeze(kind)),
            None if self.others.is_empty() => None,
            None => self.others.get(&dir.join(name)).copied(),
        }
    }

    /// Whether metadata that is not known by its name lies below `dir`.
    pub(crate) fn lies_below(&self, dir: &RelPath) -> bool {
        self.others.keys().any(|other| other.is_within(dir))
    }
}

impl Root {
    /// The git repositories of those `dirs` that are the top of a checkout.
    pub fn repositories_at(&self, dirs: impl IntoIterator<Item = RelPath>) -> BTreeMap<RelPath, Repository> {
        let dirs: BTreeSet<_> = dirs.into_iter().filter(|dir| !self.leaves_out(dir)).collect();
        dirs.into_iter().filter_map(|dir| Repository::of_checkout(&self.join(&dir)).map(|found| (dir, found))).collect()
    }

    /// The git repositories whose checkouts hold any of `paths`, and that of the project's top.
    pub fn repositories_above<'a>(&self, paths: impl Iterator<Item = &'a RelPath>) -> BTreeMap<RelPath, Repository> {
        let mut dirs = BTreeSet::from([RelPath::root()]);
        for path in paths {
            for dir in path.ancestors() {
                if !dirs.insert(dir) {
                    break;
                }
            }
        }
        self.repositories_at(dirs)
    }
}
