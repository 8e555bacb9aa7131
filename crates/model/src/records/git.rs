//! What a turn's record says about git repositories.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::is_default;
use crate::records::git_actions::{GitActions, GitState};
use crate::values::bytes::Bytes;
use crate::values::ids::TreeId;
use crate::values::path::RelPath;

/// A git repository's HEAD.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The repository's working directory.
    pub repository: RelPath,
    /// The full name of the current branch. `None` when HEAD is detached.
    pub branch: Option<Bytes>,
    /// The commit at HEAD. `None` before the first commit.
    pub commit: Option<String>,
    /// The refs and the rest of the frozen metadata, if the turn had them to itself.
    pub metadata: Option<TreeId>,
    /// Why HEAD could not be read. `branch` and `commit` then mean nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A repository's metadata as a turn left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptRepository {
    /// The repository's refs and index, and the objects that the turn wrote.
    pub metadata: TreeId,
    /// The person's object directory, which holds the rest.
    pub objects: Option<Bytes>,
    /// The commits that refs named before the turn.
    pub known: Vec<String>,
    pub work: GitWork,
    /// Where the repository was when the turn began, if git failed to list the turn's commits. `known` and `work` are
    /// then empty, and are worked out when the commits are exported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undescribed_since: Option<Head>,
    /// The metadata that the turn's change starts from. `None` if the turn made the repository, or the change cannot land.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<TreeId>,
    /// The metadata of the turns that this one continues, for their objects. Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<TreeId>,
    /// Set at capture if the turn's policy lands commits. Otherwise it is worked out when the person asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<GitChange>,
    /// The commits that the turn made, and the copies of them that have landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_commits: Vec<String>,
}

/// What a turn changed in one repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitChange {
    /// The change as actions that expect the repository as the turn found it.
    pub actions: GitActions,
    /// Whether the turn ended in the middle of a merge or a rebase.
    pub is_unfinished: bool,
}

/// A repository that a turn saw as an earlier turn left it, and not as the person has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownRepository {
    /// The earlier turn's record of the repository.
    pub kept: KeptRepository,
    /// Whether the earlier turn's change is part of this turn's. It is not once the person has decided about that turn.
    pub is_inherited: bool,
}

/// A git worktree that a turn added. It stays in the turn's thread, and never reaches the person's repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentWorktree {
    /// The working directory of the repository that the worktree belongs to.
    pub repository: RelPath,
    /// The name of its directory in git's `worktrees`, and that directory's content.
    pub name: Bytes,
    pub metadata: TreeId,
    /// Where its files are, if that is in the project.
    pub path: Option<RelPath>,
}

/// What a turn did in one repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitWork {
    pub repository: RelPath,
    pub refs: Vec<RefChange>,
    /// Hash and subject of each new commit, newest first.
    pub commits: Vec<(String, String)>,
    #[serde(default)]
    pub state: GitState,
    /// The branch that the turn switched to, as it is shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub switched_to: Option<String>,
    /// The refs that the turn deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted: Vec<String>,
    /// How many entries of the index the turn changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub staged: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: String,
}
