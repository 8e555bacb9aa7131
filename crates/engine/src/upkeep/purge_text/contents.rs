//! Finds the stored files that have a secret, and stores them and their trees again without it.

use std::collections::{HashMap, HashSet};
use std::io::{BufWriter, Seek};

use neuron_gc::Reference;
use neuron_model::{At, BlobId, Cancellation, Content, Entry, Result, TreeId};
use neuron_planner::Secret;
use neuron_store_db::{Flaw, Store, Trust};
use rayon::prelude::*;

#[derive(Default)]
pub struct Findings {
    pub blobs: HashSet<BlobId>,
    pub is_in_a_name: bool,
    pub is_in_a_link: bool,
}

impl Findings {
    /// Reads each different file that `references` reach, once.
    pub fn search(
        store: &Store,
        secret: &Secret,
        references: &[Reference],
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let (mut findings, mut blobs, mut trees) = (Self::default(), HashSet::new(), HashSet::new());
        findings.is_in_a_name =
            references.iter().any(|found| matches!(found, Reference::File(path, _) if secret.is_in(path.as_bytes())));
        let mut waiting: Vec<_> = references.iter().map(Reference::entry).collect();
        while let Some(entry) = waiting.pop() {
            match entry {
                Entry::File { blob, .. } if store.flaw(blob) != Some(Flaw::Purged) => drop(blobs.insert(blob)),
                Entry::Dir { tree, .. } if trees.insert(tree) => {
                    for (name, entry) in store.tree(tree)?.entries() {
                        findings.is_in_a_name |= secret.is_in(name);
                        waiting.push(entry.clone());
                    }
                }
                Entry::Symlink { target } => findings.is_in_a_link |= secret.is_in(&target),
                _ => {}
            }
        }
        let search = |blob| {
            let has_secret = secret.is_in_stream(cancellation.guard(store.reader(blob))).at("read", store.home());
            has_secret.map(|has_secret| has_secret.then_some(blob)).transpose()
        };
        findings.blobs = blobs.into_par_iter().filter_map(search).collect::<Result<_>>()?;
        Ok(findings)
    }
}

/// What stands for each file and tree that had the secret.
#[derive(Default)]
pub struct Replacements {
    blobs: HashMap<BlobId, BlobId>,
    /// A tree without the secret stands for itself.
    trees: HashMap<TreeId, TreeId>,
}

fn store_masked(store: &Store, secret: &Secret, blob: BlobId) -> std::io::Result<BlobId> {
    let mut copy = BufWriter::new(tempfile::tempfile_in(store.home())?);
    secret.copy_masked(store.reader(blob), &mut copy)?;
    let mut copy = copy.into_inner()?;
    copy.rewind()?;
    Ok(store.put_stream(copy, 0, store.home(), Trust::Nothing)?.0)
}

impl Replacements {
    /// The trees in `with_commits` are git metadata, and lose their objects.
    pub fn store(
        store: &Store,
        secret: &Secret,
        findings: &Findings,
        with_commits: &HashSet<TreeId>,
        references: &[Reference],
    ) -> Result<Self> {
        let mut replacements = Self::default();
        for &blob in &findings.blobs {
            replacements.blobs.insert(blob, store_masked(store, secret, blob).at("write to", store.home())?);
        }
        for tree in references.iter().filter_map(|reference| reference.entry().tree()) {
            replacements.replace_tree(store, secret, with_commits, tree)?;
        }
        Ok(replacements)
    }

    fn replace_tree(
        &mut self,
        store: &Store,
        secret: &Secret,
        with_commits: &HashSet<TreeId>,
        id: TreeId,
    ) -> Result<TreeId> {
        if let Some(&known) = self.trees.get(&id) {
            return Ok(known);
        }
        let old = store.tree(id)?;
        let mut entries = old.entries().to_vec();
        if with_commits.contains(&id) {
            entries.retain(|(name, _)| !matches!(&name[..], b"objects" | b"lfs"));
        }
        for (_, entry) in &mut entries {
            match entry {
                Entry::File { blob, .. } => *blob = *self.blobs.get(blob).unwrap_or(blob),
                Entry::Symlink { target } => *target = secret.masked(target).into(),
                Entry::Dir { tree, .. } => *tree = self.replace_tree(store, secret, with_commits, *tree)?,
                Entry::Borrowed | Entry::Unreadable => {}
            }
        }
        let new = if entries == old.entries() { id } else { store.put_tree(entries.into_iter().collect())? };
        self.trees.insert(id, new);
        Ok(new)
    }

    /// What replaces the hash of a file or a tree.
    pub fn of_hash(&self, hash: [u8; 32]) -> Option<[u8; 32]> {
        self.blobs.get(&BlobId(hash)).map(|blob| blob.0).or_else(|| self.trees.get(&TreeId(hash)).map(|tree| tree.0))
    }
}
