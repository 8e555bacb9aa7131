//! Works out what a turn changed in a repository, by comparing its metadata at the end with that at the start.

use std::collections::BTreeSet;
use std::io;

use neuron_git::{Git, Index, Refs, Replica, STASH, remote_settings};
use neuron_model::{
    Bytes, Cancellation, Content, GitActions, GitChange, KeptRepository, Move, NewRepository, Position, RefMove,
    RelPath, Result, Stash, Turn, is_remote_ref,
};
use neuron_store_db::Store;
use neuron_worktree::HiddenPaths;

use super::metadata;
use crate::base::parallel::both;
use crate::secrets::git::without_marks;
use crate::vcs::replica::{Parts, replica};

/// The refs that never land. A replacement would change what the person's own commits show. The rest are git's or our own
/// notes on work in progress, and the stashes, which land as a list.
const PRIVATE_REFS: [&str; 6] =
    ["refs/replace/", "refs/bisect/", "refs/worktree/", "refs/rewritten/", WAITING_REFS, STASH];

/// Where a turn's commits wait if they cannot land.
pub const WAITING_REFS: &str = "refs/neuron-store/";

/// How many of the newest reflog entries are searched for the commits that a turn made.
const REFLOG_ENTRIES: usize = 1000;

/// A repository at the two ends of a turn.
pub struct Replicas {
    /// `None` if the turn made the repository.
    pub start: Option<Replica>,
    pub end: Replica,
}

/// One end of a turn.
#[derive(Default)]
struct Side {
    refs: Refs,
    position: Position,
    stashes: Vec<Stash>,
    index: Index,
}

impl Side {
    fn of(replica: &Replica) -> io::Result<Self> {
        let refs = replica.all_refs()?.clone();
        let git = replica.git();
        Ok(Self { stashes: git.stashes(&refs)?, index: git.index()?, position: replica.position()?, refs })
    }
}

fn ref_moves(start: &Refs, end: &Refs) -> Vec<RefMove> {
    let may_land = |name: &&Bytes| !PRIVATE_REFS.iter().any(|private| name.starts_with(private.as_bytes()));
    let names: BTreeSet<_> = start.keys().chain(end.keys()).filter(may_land).collect();
    let moved = |name: &Bytes| Some((name.clone(), Move::between(start.get(name).cloned(), end.get(name).cloned())?));
    names.into_iter().filter_map(moved).collect()
}

/// The topmost directory at or above `dir` that the turn made.
fn new_directory(store: &Store, turn: &Turn, dir: &RelPath) -> Result<Option<RelPath>> {
    let mut topmost = None;
    for dir in std::iter::once(dir.clone()).chain(dir.ancestors()).filter(|dir| !dir.is_root()) {
        if store.entry(turn.base, &dir)?.is_none() {
            topmost = Some(dir);
        }
    }
    Ok(topmost)
}

impl Replicas {
    pub fn of(store: &Store, kept: &KeptRepository, parts: Parts, cancellation: &Cancellation) -> Result<Self> {
        let write = |tree| replica(store, tree, kept.objects.as_ref(), parts, cancellation);
        Ok(Self { start: kept.since.map(write).transpose()?, end: write(kept.metadata)? })
    }

    /// The turn's change, and the commits that it made itself.
    pub fn change(&self, store: &Store, turn: &Turn, kept: &KeptRepository) -> io::Result<(GitChange, Vec<String>)> {
        let (git, at_start) = (self.end.git(), self.start.as_ref().map(Replica::git));
        let (start, end) = both(|| self.start.as_ref().map(Side::of).transpose(), || Side::of(&self.end));
        let (mut start, end) = (start?.unwrap_or_default(), end?);
        let mut existence = None;
        if at_start.is_none() {
            start.position.branch = end.position.branch.clone().or(Some("refs/heads/main".into()));
            let new = NewRepository {
                is_sha256: git.repository.is_sha256(),
                has_reftable: metadata::entry(store, kept.metadata, "reftable")?.is_some(),
                remotes: remote_settings(&metadata::read(store, kept.metadata, "config")?),
                new_directory: new_directory(store, turn, &kept.work.repository)?,
                config: None,
            };
            existence = Move::between(None, Some(new));
        }
        let mut index_moves = start.index.moves_to(&end.index);
        without_marks(&HiddenPaths::of(&turn.origin.policy), &kept.work.repository, &mut index_moves);
        let concerns_head = start.position != end.position || !index_moves.is_empty() || existence.is_some();
        let actions = GitActions {
            repository: kept.work.repository.clone(),
            existence,
            head: concerns_head.then_some(Move { expected: start.position, target: end.position }),
            refs: ref_moves(&start.refs, &end.refs),
            stashes: Move::between(start.stashes, end.stashes),
            index: index_moves,
            objects: kept.earlier.iter().copied().chain([kept.metadata]).collect(),
            ..GitActions::default()
        };
        let is_unfinished = (end.index.has_conflicts() || git.is_mid_operation()?)
            && !start.index.has_conflicts()
            && !at_start.map(Git::is_mid_operation).transpose()?.unwrap_or(false);
        let own_commits = self.own_commits(&actions)?;
        Ok((GitChange { actions, is_unfinished }, own_commits))
    }

    fn own_commits(&self, actions: &GitActions) -> io::Result<Vec<String>> {
        let branches =
            actions.refs.iter().filter(|(name, moved)| name.starts_with(b"refs/heads/") && moved.target.is_some());
        let logs: Vec<Bytes> = branches.map(|(name, _)| name.clone()).chain(["HEAD".into()]).collect();
        let moves_head = actions.head.as_ref().is_some_and(|head| head.expected != head.target);
        let mut own = BTreeSet::new();
        if moves_head || actions.refs.iter().any(|(name, _)| !is_remote_ref(name)) {
            let (earlier, now) = both(
                || self.start.as_ref().map(|start| start.git().commits_made_on(&logs, 2 * REFLOG_ENTRIES)).transpose(),
                || self.end.git().commits_made_on(&logs, REFLOG_ENTRIES),
            );
            own.extend(now?.difference(&earlier?.unwrap_or_default()).cloned());
        }
        if let Some(Move { expected, target }) = &actions.stashes {
            own.extend(target.iter().filter(|stash| !expected.contains(stash)).map(|stash| stash.commit.clone()));
        }
        Ok(own.into_iter().collect())
    }
}
