//! What a turn's record says about git repositories.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptRepository {
    /// The repository's refs, and the objects that the turn wrote.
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
}

/// What a turn did in one repository. None of it is published.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GitWork {
    pub repository: RelPath,
    pub refs: Vec<RefChange>,
    /// Hash and subject of each new commit, newest first.
    pub commits: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: String,
}
