//! What the person should know of a turn's git work before it lands.

use std::collections::{HashMap, HashSet};
use std::io;

use neuron_git::{CommitReader, Git, checked_out};
use neuron_journal::{Journal, delta_at};
use neuron_model::{
    BlobId, Bytes, Cancellation, Content, Found, GitActions, KeptRepository, Leaf, Move, Operation, OperationState,
    Reason, ReasonCode, RelPath, Result, Turn,
};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_worktree::Root;

use super::change::Replicas;
use crate::vcs::discards::{hash, with_lf};
use crate::vcs::findings::in_project;

/// How many of the project's newest turns or operations are searched for who made a commit or wrote a file.
const RECORDS_SEARCHED: usize = 2000;
/// How many of a turn's commits are searched for a file that the turn has taken out of the project.
const COMMITS_SEARCHED: usize = 20;

/// Whether `file` is what git stores under the hash `stored`, exactly or but for CRLF line ends.
fn is_stored_as(store: &Store, file: &Found, stored: Option<BlobId>) -> Result<bool> {
    Ok(hash(file) == stored || (stored.is_some() && with_lf(store, file)?.map(|text| BlobId::of(&text)) == stored))
}

/// The commits that the actions take off the repository's branches, tags and stashes. `git` has the refs as they are
/// afterwards. Any ref that still has its commits makes up for a branch that is deleted. For one that is rewritten, only a ref
/// that the turn has put there does.
fn lost_commits(git: &Git, actions: &GitActions) -> io::Result<HashSet<String>> {
    let (mut rewritten, mut given_up) = (Vec::new(), Vec::new());
    for (name, Move { expected, target }) in actions.local_refs() {
        let is_rewritten = name.starts_with(b"refs/heads/") && target.is_some();
        let group = if is_rewritten { &mut rewritten } else { &mut given_up };
        group.extend(expected.as_ref().and_then(|value| value.object()));
    }
    let detached = actions.head.iter().filter(|head| head.expected.branch.is_none() && head.expected != head.target);
    given_up.extend(detached.filter_map(|head| head.expected.commit.as_deref()));

    let mut lost = HashSet::new();
    let placed: Vec<_> = actions.local_refs().filter_map(|(_, moved)| moved.target.as_ref()?.object()).collect();
    lost.extend(git.commits(&rewritten, &placed)?.into_iter().map(|(commit, _)| commit));
    lost.extend(git.unreachable(&given_up)?);
    if let Some(Move { expected, target }) = &actions.stashes {
        lost.extend(expected.iter().filter(|stash| !target.contains(stash)).map(|stash| stash.commit.clone()));
    }
    Ok(lost)
}

/// Whether the actions lose a commit that the turn's thread did not make.
pub fn rewrites_history(journal: Journal<'_>, turn: &Turn, git: &Git, actions: &GitActions) -> io::Result<bool> {
    let mut lost = lost_commits(git, actions)?;
    let mut earlier = journal.all::<Turn>().take(RECORDS_SEARCHED);
    while !lost.is_empty()
        && let Some(other) = earlier.next().transpose()?
    {
        for commit in other.git.iter().filter(|_| other.thread == turn.thread).flat_map(|kept| &kept.own_commits) {
            lost.remove(commit);
        }
    }
    Ok(!lost.is_empty())
}

/// Takes `discards_work` away from each file whose earlier content is in one of the turn's stashes or commits.
pub fn excuse_kept_work(
    store: &Store,
    git: &Git,
    kept: &KeptRepository,
    deltas: &[Delta],
    reasons: &mut Vec<Reason>,
    cancellation: &Cancellation,
) -> io::Result<()> {
    let stashes = kept.change.iter().flat_map(|change| &change.actions.stashes).flat_map(|stashes| &stashes.target);
    let stashes = stashes.map(|stash| &stash.commit).filter(|commit| kept.own_commits.contains(commit));
    // A stash keeps untracked files in its third parent.
    let holders = stashes.flat_map(|commit| [commit.clone(), format!("{commit}^3")]);
    let holders = holders.chain(kept.work.commits.iter().map(|(commit, _)| commit.clone()));
    for commit in holders.take(COMMITS_SEARCHED) {
        let discarded = reasons.iter().filter(|reason| reason.code == ReasonCode::DiscardsWork);
        let files = discarded.filter_map(|reason| delta_at(deltas, reason.path.as_ref()?));
        let files: Vec<_> = files.filter_map(|delta| Some((delta, delta.path.below(&kept.work.repository)?))).collect();
        if files.is_empty() {
            break;
        }
        if !git.missing(&[&commit])?.is_empty() {
            continue;
        }
        let reader = CommitReader { git_dir: &git.repository.git_dir, commit: &commit, cancellation };
        let paths: Vec<_> = files.iter().map(|&(_, path)| path).collect();
        let mut excused = HashSet::new();
        for ((delta, _), stored) in files.iter().zip(reader.hashes(&paths)?) {
            if is_stored_as(store, &delta.from, stored)? {
                excused.insert(Reason::at(ReasonCode::DiscardsWork, &delta.path));
            }
        }
        reasons.retain(|reason| !excused.contains(reason));
    }
    Ok(())
}

/// The files in the turn's commits that had changes of the person's which no commit had.
pub fn persons_work_in_commits(
    (journal, root): (Journal<'_>, &Root),
    turn: &Turn,
    kept: &KeptRepository,
    replicas: &Replicas,
    cancellation: &Cancellation,
) -> io::Result<Vec<RelPath>> {
    let (store, git, dir) = (journal.store(), replicas.end.git(), &kept.work.repository);
    let Some(start) = &replicas.start else { return Ok(Vec::new()) };
    let stashes = kept.change.iter().flat_map(|change| &change.actions.stashes).flat_map(|stashes| &stashes.target);
    let stashes: Vec<_> = stashes.map(|stash| &stash.commit).collect();
    let commits: Vec<_> = kept.own_commits.iter().filter(|commit| !stashes.contains(commit)).cloned().collect();
    let Some(commit) = start.position()?.commit.filter(|_| !commits.is_empty()) else { return Ok(Vec::new()) };
    let changed = git.paths_changed_by(&commits)?;
    let paths: Vec<&[u8]> = changed.iter().map(|path| &path[..]).collect();
    let reader = CommitReader { git_dir: &git.repository.git_dir, commit: &commit, cancellation };

    // Each file as the turn found it, and as it was committed then.
    let mut differing = HashMap::new();
    for (path, stored) in changed.iter().zip(reader.hashes(&paths)?) {
        let Some(path) = in_project(dir, path) else { continue };
        let found =
            Found::from(store.entry(turn.base, &path)?.and_then(|entry| entry.leaf()).filter(|leaf| !leaf.is_dir()));
        if !is_stored_as(store, &found, stored)? {
            differing.insert(path, (found, stored));
        }
    }
    forget_what_operations_wrote(journal, &mut differing)?;
    if differing.is_empty() {
        return Ok(Vec::new());
    }

    // A file that git filters differs from its commit although it has no change. The index knows such a file by its times.
    let suspects: Vec<_> = differing.into_keys().collect();
    let paths: Vec<_> = suspects.iter().map(|path| path.below(dir).unwrap_or_default()).collect();
    let (repository, committed) = (&start.git().repository, reader.files(&paths)?);
    let index = repository.index_file();
    let indexed = if index.is_file() { checked_out(&index, repository, &paths)? } else { vec![None; paths.len()] };
    let mut found = Vec::new();
    for ((path, committed), indexed) in suspects.iter().zip(committed).zip(indexed) {
        let is_clean = committed.zip(indexed).zip(root.stamp(path)).is_some_and(|((committed, indexed), stamp)| {
            committed.object == indexed.object && indexed.describes(stamp.size, stamp.mtime)
        });
        if !is_clean {
            found.push(path.clone());
        }
    }
    found.sort();
    Ok(found)
}

/// Takes out of `files` each one that only operations have changed since it was as committed.
fn forget_what_operations_wrote(
    journal: Journal<'_>,
    files: &mut HashMap<RelPath, (Found, Option<BlobId>)>,
) -> Result<()> {
    let mut operations = journal.all::<Operation>().take(RECORDS_SEARCHED);
    while !files.is_empty()
        && let Some(operation) = operations.next().transpose()?
    {
        // A save is the person's own edit.
        if operation.state != OperationState::Committed
            || operation.expired
            || operation.verb == neuron_model::Verb::Save
        {
            continue;
        }
        for action in operation.receipts.iter().map(|receipt| &receipt.action) {
            if let Some((version, stored)) = files.get_mut(&action.path)
                && hash(version) == action.new_leaf().and_then(Leaf::hash)
            {
                *version = action.old_leaf().cloned().into();
                if is_stored_as(journal.store(), version, *stored)? {
                    files.remove(&action.path);
                }
            }
        }
    }
    Ok(())
}

/// Leaves to each of several checkouts of one repository the branch that it has checked out, and all other refs to the first.
pub fn share_refs(actions: &mut GitActions, others: &[Bytes], is_first: bool) {
    let head = actions.head.clone();
    let is_own = |name: &Bytes| {
        head.iter().flat_map(|head| [&head.expected, &head.target]).any(|side| side.branch.as_ref() == Some(name))
    };
    actions.refs.retain(|(name, _)| is_own(name) || (is_first && !others.contains(name)));
    if !is_first {
        actions.stashes = None;
    }
}
