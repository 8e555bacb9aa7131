//! Finds a secret in the git objects that are kept with turns. Git compresses them, so only git can read them.

use std::collections::HashSet;

use neuron_gc::Reference;
use neuron_journal::Journal;
use neuron_model::{At, Cancellation, Content, Entry, History, KeptRepository, Operation, Plan, Result, TreeId, Turn};
use neuron_planner::Secret;

use super::contents::Findings;
use crate::vcs::replica::{Parts, replica};

/// The metadata that has the objects of the repository's commits.
pub fn object_trees(kept: &KeptRepository) -> impl Iterator<Item = TreeId> {
    kept.earlier.iter().copied().chain([kept.metadata])
}

fn all_object_trees(journal: Journal<'_>) -> Result<HashSet<TreeId>> {
    let mut trees = HashSet::new();
    for turn in journal.matching(|turn: &Turn| !turn.expired) {
        let Turn { git, origin, .. } = turn?;
        trees.extend(git.iter().chain(origin.shown_git.iter().map(|shown| &shown.kept)).flat_map(object_trees));
    }
    let of_operations = journal.matching(|found: &Operation| !found.expired).map(|found| found.map(|it| it.history));
    let of_plans = journal.matching(|found: &Plan| !found.expired).map(|found| found.map(|it| it.history));
    for history in of_operations.chain(of_plans) {
        let History { git, .. } = history?;
        trees.extend(git.into_iter().flat_map(|actions| actions.objects));
    }
    Ok(trees)
}

/// The kept metadata in which an object or an LFS file has the secret.
pub fn trees_with_secret(
    journal: Journal<'_>,
    secret: &Secret,
    cancellation: &Cancellation,
) -> Result<HashSet<TreeId>> {
    let (store, mut found) = (journal.store(), HashSet::new());
    for id in all_object_trees(journal)? {
        let tree = store.tree(id)?;
        let lfs = Vec::from_iter(tree.get(b"lfs").cloned().map(Reference::Other));
        let mut has_secret = !Findings::search(store, secret, &lfs, cancellation)?.blobs.is_empty();
        if !has_secret && matches!(tree.get(b"objects"), Some(Entry::Dir { .. })) {
            let replica = replica(store, id, None, Parts::Objects, cancellation)?;
            let objects = replica.git().objects_where(&|content| secret.is_in_stream(content));
            has_secret = !objects.at("search a turn's commits in", store.home())?.is_empty();
        }
        if has_secret {
            found.insert(id);
        }
    }
    Ok(found)
}
