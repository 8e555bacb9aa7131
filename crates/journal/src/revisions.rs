//! From a revision's name to what is stored.

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Action, Leaf, OpId, Operation, RelPath, Result, Rev, Snapshot, Time, TreeId, Turn};
use neuron_planner::tree_of;

use crate::errors::Answer;
use crate::journal::Journal;

/// What is stored for a revision.
pub enum Stored {
    /// A manifest of the whole project.
    Whole(TreeId),
    /// An operation's paths, sorted. Nothing is known of any other path.
    Paths(Vec<(RelPath, Option<Leaf>)>),
}

impl Stored {
    /// Whether the revision knows what was at `path`.
    pub fn covers(&self, path: &RelPath) -> bool {
        match self {
            Self::Whole(_) => true,
            Self::Paths(leaves) => leaves.binary_search_by(|(own, _)| own.cmp(path)).is_ok(),
        }
    }
}

impl Journal<'_> {
    pub fn resolve(&self, rev: Rev) -> Answer<Stored> {
        let side = |id: OpId, pick: fn(Action) -> (RelPath, Option<Leaf>)| {
            Ok(Stored::Paths(
                self.find_unexpired::<Operation>(&id)?
                    .receipts
                    .into_iter()
                    .map(|receipt| pick(receipt.action))
                    .collect(),
            ))
        };
        match rev {
            Rev::Snapshot(id) => Ok(Stored::Whole(self.find_unexpired::<Snapshot>(&id)?.manifest)),
            Rev::Base(id) => Ok(Stored::Whole(self.find_unexpired::<Turn>(&id)?.base)),
            Rev::Result(id) => Ok(Stored::Whole(self.find_unexpired::<Turn>(&id)?.result)),
            Rev::Revision(id, number) => {
                let turn: Turn = self.find_unexpired(&id)?;
                let mut manifests =
                    [turn.result].into_iter().chain(turn.proposal.revisions.iter().map(|revision| revision.manifest));
                let manifest = number.checked_sub(1).and_then(|at| manifests.nth(at));
                manifest.map(Stored::Whole).ok_or_else(|| {
                    ApiError::new(ErrorCode::NotFound, format!("{id} has revisions 1 to {}", turn.proposal.revision()))
                })
            }
            Rev::Before(id) => side(id, |action| (action.path, action.expected)),
            Rev::After(id) => side(id, |action| (action.path, action.target)),
            Rev::At(time) => self.project_at(time).map(Stored::Whole),
            Rev::Rescued(id) => {
                let mut rescued = self.find_unexpired::<Operation>(&id)?.rescued;
                rescued.sort_by(|a, b| a.path.cmp(&b.path));
                Ok(Stored::Paths(rescued.into_iter().map(|rescued| (rescued.path, Some(rescued.leaf))).collect()))
            }
        }
    }

    pub fn time_of(&self, rev: Rev) -> Result<Time> {
        Ok(match rev {
            Rev::Snapshot(id) => self.require::<Snapshot>(&id)?.taken,
            Rev::Base(id) | Rev::Result(id) | Rev::Revision(id, _) => self.require::<Turn>(&id)?.started,
            Rev::Before(id) | Rev::After(id) | Rev::Rescued(id) => self.require::<Operation>(&id)?.started,
            Rev::At(time) => time,
        })
    }

    /// The revision as a tree, which is stored if it is not there yet.
    pub fn tree(&self, stored: &Stored) -> Result<TreeId> {
        match stored {
            Stored::Whole(tree) => Ok(*tree),
            Stored::Paths(leaves) => tree_of(self.store(), leaves.iter().cloned()),
        }
    }
}
