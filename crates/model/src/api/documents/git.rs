//! The documents about git, and about which turn made what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::git_actions::{GitActions, Position, RefValue};
use crate::values::bytes::Bytes;
use crate::values::ids::{ThreadName, TurnId};
use crate::values::path::RelPath;

/// What a plan or an operation changes in one repository.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GitActionsDoc {
    pub repository: RelPath,
    pub creates: bool,
    pub removes: bool,
    /// The refs that move. HEAD is among them if it goes to another branch, or moves while it is detached.
    pub refs: Vec<RefActionDoc>,
    pub stashes_added: usize,
    pub stashes_dropped: usize,
    /// How many entries of the index change.
    pub index: usize,
}

/// Each side is an object, the full name of another ref, or null for no such ref.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RefActionDoc {
    pub name: String,
    pub expected: Option<String>,
    pub target: Option<String>,
}

impl From<&GitActions> for GitActionsDoc {
    fn from(actions: &GitActions) -> Self {
        let text = |bytes: &Bytes| String::from_utf8_lossy(bytes).into_owned();
        let value = |value: &RefValue| match value {
            RefValue::Object(object) => object.clone(),
            RefValue::Symbolic(name) => text(name),
        };
        let place = |position: &Position| position.branch.as_ref().map(text).or(position.commit.clone());
        let head = actions.head.iter().map(|head| RefActionDoc {
            name: "HEAD".into(),
            expected: place(&head.expected),
            target: place(&head.target),
        });
        let refs = actions.refs.iter().map(|(name, moved)| RefActionDoc {
            name: text(name),
            expected: moved.expected.as_ref().map(value),
            target: moved.target.as_ref().map(value),
        });
        let stashes = actions.stashes.clone().unwrap_or_default();
        Self {
            repository: actions.repository.clone(),
            creates: actions.existence.as_ref().is_some_and(|existence| existence.target.is_some()),
            removes: actions.existence.as_ref().is_some_and(|existence| existence.target.is_none()),
            refs: head.filter(|head| head.expected != head.target).chain(refs).collect(),
            stashes_added: stashes.target.iter().filter(|stash| !stashes.expected.contains(stash)).count(),
            stashes_dropped: stashes.expected.iter().filter(|stash| !stashes.target.contains(stash)).count(),
            index: actions.index.len(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CommitDoc {
    /// Null if HEAD has all of the changes already.
    pub commit: Option<String>,
    pub paths: Vec<RelPath>,
    /// What git and its hooks printed.
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlameDoc {
    pub path: RelPath,
    pub lines: Vec<BlamedLine>,
    /// The turns that the lines name, oldest first.
    pub turns: Vec<BlamedTurn>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlamedLine {
    /// The line's number, from 1.
    pub line: usize,
    /// Null for a line of the person's.
    pub turn: Option<TurnId>,
    /// The line without its end. Bytes that are not UTF-8 are replaced.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlamedTurn {
    pub id: TurnId,
    pub thread: ThreadName,
    pub agent: Option<String>,
    /// The prompt, or the command.
    pub message: String,
    pub started: String,
}

/// The state of the project that a trial is run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrialState {
    /// The project as the turn found it.
    Base,
    /// The project just before the turn landed.
    Before,
    /// The project just after the turn landed.
    After,
    /// The project as it would be with a held turn or a draft. If that turn conflicts, its own files.
    Proposed,
    /// The project's saved files as they are now. Such a trial starts without scratch and leaves none, so its command can
    /// be given text that nothing else may see.
    Saved,
}
