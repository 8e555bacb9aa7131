//! The git metadata that a turn sees in place of the person's: that of the held turn which it continues, and the worktrees
//! that its thread has added.

use std::time::SystemTime;

use neuron_git::{OWN_DIR, Repository};
use neuron_journal::{Durability, Thread};
use neuron_model::{AgentWorktree, Bytes, Content, Entry, Found, RelPath, Result, ShownRepository, TreeId, Turn};
use neuron_planner::edit_tree;
use neuron_store_db::Store;
use neuron_workspace::Workspace;
use neuron_worktree::Scan;

use super::metadata;
use crate::projects::locked::Locked;

/// The directories of a git directory that say where the work stands.
const STATE_DIRS: [&str; 6] = ["refs", "reftable", "logs", "sequencer", "rebase-merge", "rebase-apply"];
/// The files of a git directory that do not.
const SETUP_FILES: [&str; 6] = ["config", "config.worktree", "description", "commondir", "gitdir", "shallow"];

/// Has `turn` begin with the git work of the turn that it continues.
pub fn inherit_git_work(earlier: &Turn, turn: &mut Turn) {
    if turn.origin.policy.commits {
        let shown = earlier.git_to_land().map(|kept| ShownRepository { kept: kept.clone(), is_inherited: true });
        turn.origin.shown_git = shown.collect();
    }
}

/// From now on, only what `turn` has itself done in git counts as its work.
pub fn disown_git_work(turn: &mut Turn) {
    for shown in &mut turn.origin.shown_git {
        shown.is_inherited = false;
    }
}

/// Whether a captured turn has done anything in git that the turn which it continues had not.
pub fn has_own_git_work(turn: &Turn) -> bool {
    let summary = |kept: &neuron_model::KeptRepository| {
        let change = kept.change.clone()?;
        Some((neuron_model::GitActions { objects: Vec::new(), ..change.actions }, change.is_unfinished))
    };
    let inherited: Vec<_> =
        turn.origin.shown_git.iter().filter(|shown| shown.is_inherited).map(|shown| summary(&shown.kept)).collect();
    turn.git.len() != inherited.len() || turn.git.iter().any(|kept| !inherited.contains(&summary(kept)))
}

/// The person's git directory, with the state of the work from the turn's.
fn with_state_of(store: &Store, persons: Option<TreeId>, turns: TreeId) -> Result<TreeId> {
    let is_state = |(name, entry): &&(Bytes, Entry)| {
        let is_among = |names: &[&str]| names.iter().any(|known| **name == *known.as_bytes());
        if matches!(entry, Entry::File { .. }) { !is_among(&SETUP_FILES) } else { is_among(&STATE_DIRS) }
    };
    let (persons, turns) = (store.tree_or_empty(persons)?, store.tree(turns)?);
    let rest = persons
        .entries()
        .iter()
        .filter(|entry| !is_state(entry) && !turns.entries().iter().any(|own| own.0 == entry.0 && is_state(&own)));
    store.put_tree(rest.chain(turns.entries().iter().filter(is_state)).cloned().collect())
}

/// `scan` with the metadata that `turn` is to see.
pub fn show_git(locked: &Locked<'_>, turn: &Turn, worktrees: &[AgentWorktree], scan: &Scan) -> Result<Scan> {
    let (store, root, now) = (locked.store(), locked.root, SystemTime::now().into());
    let mut scan = scan.clone();
    for ShownRepository { kept, .. } in &turn.origin.shown_git {
        let workdir = root.join(&kept.work.repository);
        match Repository::at(&workdir) {
            Some(Repository { git_dir, common_dir }) => {
                scan = scan
                    .with_metadata(store, root, &common_dir, now, |tree| with_state_of(store, tree, kept.metadata))?;
                if let Some(own) = metadata::entry(store, kept.metadata, OWN_DIR)?.as_ref().and_then(Entry::tree) {
                    scan = scan.with_metadata(store, root, &git_dir, now, |tree| with_state_of(store, tree, own))?;
                }
            }
            None => scan = scan.with_metadata(store, root, &workdir.join(".git"), now, |_| Ok(kept.metadata))?,
        }
    }
    for AgentWorktree { repository, name, metadata, .. } in worktrees {
        let Some(repository) = Repository::at(&root.join(repository)) else { continue };
        let dir = RelPath::root().join(b"worktrees");
        scan = scan.with_metadata(store, root, &repository.common_dir, now, |tree| {
            // The edit makes the directory of worktrees if the person has none.
            let tree = edit_tree(store, tree, &[(dir.clone(), Found::Leaf(neuron_model::Leaf::Dir { mode: 0o755 }))])?;
            let (top, own) = (store.tree(tree)?, store.entry(tree, &dir)?.as_ref().and_then(Entry::tree));
            let with = |entries: &[(Bytes, Entry)], name: &Bytes, tree| {
                let others = entries.iter().filter(|(other, _)| other != name).cloned();
                store.put_tree(others.chain([(name.clone(), Entry::Dir { tree, mode: 0o755 })]).collect())
            };
            with(top.entries(), &"worktrees".into(), with(store.tree_or_empty(own)?.entries(), name, *metadata)?)
        })?;
    }
    Ok(scan)
}

/// Forgets each worktree whose files are no longer in the thread's scratch, or are about to be dropped.
pub fn forget_dropped_worktrees(thread: &mut Thread, scratch: &[RelPath], unwanted: &[RelPath]) {
    let overlaps =
        |path: &RelPath, others: &[RelPath]| others.iter().any(|other| path.is_within(other) || other.is_within(path));
    thread.worktrees.retain(|worktree| {
        worktree.path.as_ref().is_none_or(|path| overlaps(path, scratch) && !overlaps(path, unwanted))
    });
}

/// Records the worktrees that the thread has added, and has the workspace take their files for scratch. This comes before
/// the workspace is sealed, and its writers must be stopped.
pub fn keep_worktrees(locked: &Locked<'_>, workspace: &dyn Workspace, turn: &Turn) -> Result<()> {
    let (store, before) = (locked.store(), locked.journal.thread(&turn.thread)?.worktrees);
    let (mut worktrees, mut seen) = (before.clone(), Vec::new());
    for head in turn.heads.iter().filter(|_| turn.origin.policy.commits || !before.is_empty()) {
        let Some(Repository { common_dir, .. }) = Repository::at(&locked.root.join(&head.repository)) else { continue };
        if seen.contains(&common_dir) || !workspace.wrote_any(&common_dir, &["worktrees"])? {
            continue;
        }
        let Some(frozen) = head.metadata else { continue };
        let persons =
            store.tree_or_empty(metadata::entry(store, frozen, "worktrees")?.as_ref().and_then(Entry::tree))?;
        let added = workspace.store_entries(&common_dir.join("worktrees"), &|name| persons.get(name).is_none())?;
        worktrees.retain(|worktree| worktree.repository != head.repository);
        for (name, entry) in store.tree_or_empty(added)?.entries() {
            let Some(tree) = entry.tree() else { continue };
            let own_dir = common_dir.join("worktrees").join(name.as_path());
            let mut files =
                workspace.host_path(&metadata::named_path(&own_dir, &metadata::read(store, tree, "gitdir")?));
            files.pop();
            let path = files.strip_prefix(locked.root.path()).ok().and_then(|inside| RelPath::new(inside).ok());
            worktrees.push(AgentWorktree {
                repository: head.repository.clone(),
                name: name.clone(),
                metadata: tree,
                path,
            });
        }
        seen.push(common_dir);
    }
    workspace.take_for_scratch(worktrees.iter().filter_map(|worktree| worktree.path.clone()).collect());
    if worktrees == before {
        return Ok(());
    }
    locked
        .journal
        .write(Durability::Lazy, |edit| edit.update_thread(&turn.thread, |thread| thread.worktrees = worktrees))
}
