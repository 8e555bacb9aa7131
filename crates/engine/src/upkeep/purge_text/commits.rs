//! Finds a secret in the git objects that are kept with turns. Git compresses them, so only git can read them.

use std::collections::HashSet;

use neuron_gc::Reference;
use neuron_journal::Journal;
use neuron_model::{At, Cancellation, Content, Entry, History, KeptRepository, Operation, Plan, Result, TreeId, Turn};
use neuron_planner::Secret;
use neuron_store_db::Store;

use super::contents::Findings;
use crate::base::Answer;
use crate::base::reservations::Resource;
use crate::plans::asking::wait_until_free;
use crate::projects::locked::Locked;
use crate::upkeep::purge::refuse_unless_at_rest;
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

/// The kept metadata in which an object or an LFS file has the secret. The project's lock is released while git runs, and
/// the project is at rest afterwards.
pub fn trees_with_secret(locked: &mut Locked<'_>, secret: &Secret) -> Answer<HashSet<TreeId>> {
    let (store, cancellation) = (locked.store(), locked.cancellation().clone());
    let (mut searched, mut found) = (HashSet::new(), HashSet::new());
    loop {
        wait_until_free(locked, &[Resource::Project])?;
        refuse_unless_at_rest(locked)?;
        // Turns may have come while git ran.
        let new: Vec<_> = all_object_trees(locked.journal)?.into_iter().filter(|id| searched.insert(*id)).collect();
        if new.is_empty() {
            return Ok(found);
        }
        for id in new {
            if locked.released(|| has_secret(store, id, secret, &cancellation))? {
                found.insert(id);
            }
        }
        locked.core.refuse_if_out_of_service(locked.project)?;
    }
}

fn has_secret(store: &Store, id: TreeId, secret: &Secret, cancellation: &Cancellation) -> Result<bool> {
    let tree = store.tree(id)?;
    let lfs = Vec::from_iter(tree.get(b"lfs").cloned().map(Reference::Other));
    if !Findings::search(store, secret, &lfs, cancellation)?.blobs.is_empty() {
        return Ok(true);
    }
    if !matches!(tree.get(b"objects"), Some(Entry::Dir { .. })) {
        return Ok(false);
    }
    let replica = replica(store, id, None, Parts::Objects, cancellation)?;
    let objects = replica.git().objects_where(&|content| secret.is_in_stream(content));
    Ok(!objects.at("search a turn's commits in", store.home())?.is_empty())
}
