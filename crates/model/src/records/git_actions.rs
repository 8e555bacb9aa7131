//! Changes to a git repository, as a turn makes them and as a plan carries them out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::is_default;
use crate::values::bytes::Bytes;
use crate::values::ids::{BlobId, TreeId, TurnId};
use crate::values::path::RelPath;

/// Turn `expected` into `target`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move<T> {
    pub expected: T,
    pub target: T,
}

impl<T: Clone + PartialEq> Move<T> {
    /// `None` if the two are equal.
    pub fn between(expected: T, target: T) -> Option<Self> {
        (expected != target).then_some(Self { expected, target })
    }

    pub fn inverse(&self) -> Self {
        Self { expected: self.target.clone(), target: self.expected.clone() }
    }

    /// Whether `now` is one of the two sides.
    pub fn allows(&self, now: &T) -> bool {
        *now == self.expected || *now == self.target
    }
}

/// Where a repository's HEAD is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The full name of the branch. `None` when HEAD is detached.
    pub branch: Option<Bytes>,
    /// `None` before the first commit.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefValue {
    Object(String),
    /// The full name of another ref.
    Symbolic(Bytes),
}

impl RefValue {
    pub fn object(&self) -> Option<&str> {
        match self {
            Self::Object(object) => Some(object),
            Self::Symbolic(_) => None,
        }
    }
}

/// What the index has for a path that is not in conflict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IndexEntry {
    pub mode: u32,
    pub object: String,
    /// Whether the path lies outside a sparse checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub skip_worktree: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub assume_unchanged: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub intent_to_add: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: String,
    pub message: Bytes,
}

/// The full name of a ref, and its move. `None` stands for no such ref.
pub type RefMove = (Bytes, Move<Option<RefValue>>);
/// A path in a repository, and the move of its entry in the index.
pub type IndexMove = (Bytes, Move<Option<IndexEntry>>);

/// All that a new repository gets of the configuration that it had in its turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewRepository {
    pub is_sha256: bool,
    pub has_reftable: bool,
    /// The keys and values that name its remotes, and its branches' upstreams.
    pub remotes: Vec<(String, Bytes)>,
    /// The topmost directory that the turn made for the repository.
    pub new_directory: Option<RelPath>,
    /// The hash of its configuration file as it was created.
    pub config: Option<BlobId>,
}

/// What is to change in one repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GitActions {
    /// The repository's working directory.
    pub repository: RelPath,
    /// Set if the repository itself is created or removed.
    pub existence: Option<Move<Option<NewRepository>>>,
    /// Set if HEAD or the index changes. Neither does unless HEAD is where it is expected.
    pub head: Option<Move<Position>>,
    /// Sorted by name.
    pub refs: Vec<RefMove>,
    /// The whole list of stashes, newest first.
    pub stashes: Option<Move<Vec<Stash>>>,
    /// Sorted by path.
    pub index: Vec<IndexMove>,
    /// The kept metadata of the turns that wrote the objects which the targets need, oldest first.
    pub objects: Vec<TreeId>,
    /// What the actions make of each turn's git work in this repository.
    pub turns: Vec<(TurnId, Move<GitState>)>,
    /// The commits that were made by replaying or signing a turn's own.
    pub copies: Vec<String>,
    /// The ref on which a turn's commits are to wait if the repository changes before these actions are made.
    pub fallback: Option<RefMove>,
}

/// Whether a ref only records what another repository has, so that it can move whatever becomes of the rest.
pub fn is_remote_ref(name: &[u8]) -> bool {
    name.starts_with(b"refs/remotes/")
}

impl GitActions {
    pub fn is_empty(&self) -> bool {
        let moves_head = self.head.as_ref().is_some_and(|head| head.expected != head.target);
        self.existence.is_none()
            && !moves_head
            && self.refs.is_empty()
            && self.stashes.is_none()
            && self.index.is_empty()
    }

    pub fn inverse(&self) -> Self {
        fn each<K: Clone, T: Clone + PartialEq>(moves: &[(K, Move<T>)]) -> Vec<(K, Move<T>)> {
            moves.iter().map(|(key, moved)| (key.clone(), moved.inverse())).collect()
        }
        Self {
            repository: self.repository.clone(),
            existence: self.existence.as_ref().map(Move::inverse),
            head: self.head.as_ref().map(Move::inverse),
            refs: each(&self.refs),
            stashes: self.stashes.as_ref().map(Move::inverse),
            index: each(&self.index),
            objects: self.objects.clone(),
            turns: each(&self.turns),
            ..Self::default()
        }
    }

    /// Only the moves of remote-tracking refs.
    pub fn remote_part(&self) -> Self {
        let refs = self.refs.iter().filter(|(name, _)| is_remote_ref(name)).cloned().collect();
        Self { repository: self.repository.clone(), refs, objects: self.objects.clone(), ..Self::default() }
    }

    pub fn local_refs(&self) -> impl Iterator<Item = &RefMove> {
        self.refs.iter().filter(|(name, _)| !is_remote_ref(name))
    }

    /// The objects that the targets name, but for submodules' commits and what a sparse checkout leaves out.
    pub fn needed_objects(&self) -> Vec<&str> {
        let refs = self.refs.iter().filter_map(|(_, moved)| moved.target.as_ref()?.object());
        let head = self.head.iter().filter_map(|head| head.target.commit.as_deref());
        let stashes = self.stashes.iter().flat_map(|stashes| &stashes.target).map(|stash| &*stash.commit);
        let entries = self.index.iter().filter_map(|(_, moved)| moved.target.as_ref());
        let blobs = entries.filter(|entry| entry.mode != 0o160000 && !entry.skip_worktree && !entry.intent_to_add);
        refs.chain(head).chain(stashes).chain(blobs.map(|entry| &*entry.object)).collect()
    }
}

impl Move<Vec<Stash>> {
    /// The list that `now` becomes. Stashes that somebody else has made or dropped meanwhile stay so.
    pub fn applied_to(&self, now: &[Stash]) -> Vec<Stash> {
        let is_known = |stash: &Stash| self.expected.contains(stash) || self.target.contains(stash);
        if now == self.expected || (now.iter().all(is_known) && self.target.ends_with(now)) {
            return self.target.clone();
        }
        let added = self.target.iter().filter(|stash| !self.expected.contains(stash) && !now.contains(stash));
        let kept = now.iter().filter(|stash| self.target.contains(stash) || !self.expected.contains(stash));
        added.chain(kept).cloned().collect()
    }
}

/// Where a turn's git work is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GitState {
    /// The work is only kept with the turn.
    #[default]
    Kept,
    /// The commits are in the person's repository, on a ref under `refs/neuron-store/`.
    Waiting,
    Landed,
}
