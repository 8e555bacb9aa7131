//! The journal's record of an operation that may have temporaries in the project.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use neuron_model::{Action, OpId, ProjectId, RelPath, Result};
use neuron_store_db::{Record, Store, Table};
use neuron_worktree::{Root, Spellings, TEMPORARY_PREFIX, fold_case};
use serde::{Deserialize, Serialize};

use crate::attributes::Owner;

/// What a directory's owner needs in order to change its contents.
pub const UNLOCKED: u32 = 0o700;

/// What an operation is about to write. The names of the fields are part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    pub operation: OpId,
    /// A random number that makes the temporaries' names unlike any file of the person's.
    nonce: u64,
    pub(crate) actions: Vec<Action>,
    /// The read-only directories that are made writable for the operation, each with the permission bits that it had.
    pub(crate) locked: Vec<(RelPath, u32)>,
    /// Whether paths may have been touched. Until this is journalled as true none has, and a temporary may be half
    /// written.
    pub(crate) writing: bool,
    /// Whether an editor may have made some of the operation's changes.
    #[serde(default)]
    pub(crate) handed: bool,
    /// The owner for each action. Empty in an intent that an earlier version wrote.
    #[serde(default)]
    pub(crate) owners: Vec<Option<Owner>>,
}

impl Record for Intent {
    const TABLE: Table = Table::Intents;
    type Key = OpId;
}

/// The operations that a crash or an error left unfinished, oldest first.
pub fn open_intents(store: &Store, project: ProjectId) -> Result<Vec<Intent>> {
    let mut intents = store.newest(project).collect::<Result<Vec<_>>>()?;
    intents.reverse();
    Ok(intents)
}

/// An action with the names of its temporaries.
pub struct Job {
    pub action: Action,
    /// The temporary that holds the new file, and after an exchange the old one.
    pub staged: RelPath,
    /// The temporary that holds the old file when that was moved away rather than exchanged.
    pub aside: RelPath,
    pub owner: Option<Owner>,
    /// Whether another job's path differs from this one only in case, as in a rename of `readme.md` to `README.md`.
    has_case_variant: bool,
}

impl Job {
    /// Whether a lookup of the job's path would find another job's entry, because the filesystem ignores case.
    pub fn finds_case_variant(&self, root: &Root) -> Result<bool> {
        Ok(self.has_case_variant && !Spellings::new(root).is_exact(&self.action.path)?)
    }

    pub fn makes_dir(&self) -> bool {
        self.action.targets_dir() && !self.action.expects_dir()
    }

    pub fn removes_dir(&self) -> bool {
        self.action.expects_dir() && !self.action.targets_dir()
    }

    /// Whether one file or link takes the place of another.
    pub fn replaces_leaf(&self) -> bool {
        self.action.old_leaf().is_some() && self.action.new_leaf().is_some()
    }
}

impl Intent {
    pub(crate) fn new(operation: OpId, actions: Vec<Action>) -> Self {
        Self {
            operation,
            nonce: RandomState::new().hash_one(operation),
            actions,
            locked: Vec::new(),
            writing: false,
            handed: false,
            owners: Vec::new(),
        }
    }

    /// The job for each action.
    ///
    /// Temporaries lie in the nearest directory that is there both before and after, so that they can be staged before
    /// anything is made, and are in the way of nothing that is removed.
    pub(crate) fn jobs(&self) -> Vec<Job> {
        let made_or_removed = self.actions.iter().filter(|action| action.expects_dir() != action.targets_dir());
        let made_or_removed: HashSet<&RelPath> = made_or_removed.map(|action| &action.path).collect();
        let folded: Vec<_> = self.actions.iter().map(|action| fold_case(action.path.as_bytes())).collect();
        let mut spellings: HashMap<&[u8], usize> = HashMap::with_capacity(folded.len());
        for path in &folded {
            *spellings.entry(path).or_default() += 1;
        }
        let mut anchors: HashMap<RelPath, RelPath> = HashMap::new();
        let jobs = self.actions.iter().enumerate().map(|(index, action)| {
            let find_anchor = || action.path.ancestors().find(|dir| !made_or_removed.contains(dir)).unwrap_or_default();
            let anchor = anchors.entry(action.path.parent()).or_insert_with(find_anchor);
            let name =
                |end: &str| anchor.join(format!("{TEMPORARY_PREFIX}{:016x}-{index}{end}", self.nonce).as_bytes());
            Job {
                action: action.clone(),
                staged: name(""),
                aside: name(".old"),
                owner: self.owners.get(index).copied().flatten(),
                has_case_variant: spellings[&folded[index][..]] > 1,
            }
        });
        jobs.collect()
    }
}

/// The name of [`Job::staged`], given the name of any temporary of that job. The others add endings that begin with a dot.
pub fn staged_name_of(temporary: &[u8]) -> &[u8] {
    let ending = temporary.iter().skip(TEMPORARY_PREFIX.len()).position(|&byte| byte == b'.');
    ending.map_or(temporary, |at| &temporary[..TEMPORARY_PREFIX.len() + at])
}

/// Every directory whose entries or permission bits the jobs change.
pub fn dirs_written(jobs: &[Job]) -> BTreeSet<RelPath> {
    let own = jobs.iter().filter(|job| job.action.targets_dir()).map(|job| job.action.path.clone());
    jobs.iter().flat_map(|job| [job.action.path.parent(), job.staged.parent()]).chain(own).collect()
}
