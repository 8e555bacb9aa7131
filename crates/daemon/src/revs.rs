//! From a revision's name to what is stored.

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Action, Leaf, OpId, Operation, RelPath, Result, Rev, Snapshot, Time, TreeId, Turn};
use neuron_planner::tree_of;

use crate::Answer;
use crate::book::Book;

pub enum Stored {
    Whole(TreeId),
    /// An operation's paths, sorted. It says nothing of any other.
    Paths(Vec<(RelPath, Option<Leaf>)>),
}

impl Stored {
    pub fn covers(&self, path: &RelPath) -> bool {
        match self {
            Self::Whole(_) => true,
            Self::Paths(leaves) => leaves.binary_search_by(|(own, _)| own.cmp(path)).is_ok(),
        }
    }
}

impl Book<'_> {
    pub fn resolve(&self, rev: Rev) -> Answer<Stored> {
        let side = |id: OpId, pick: fn(Action) -> (RelPath, Option<Leaf>)| {
            Ok(Stored::Paths(
                self.restorable::<Operation>(&id)?.receipts.into_iter().map(|receipt| pick(receipt.action)).collect(),
            ))
        };
        match rev {
            Rev::Snapshot(id) => Ok(Stored::Whole(self.restorable::<Snapshot>(&id)?.manifest)),
            Rev::Base(id) => Ok(Stored::Whole(self.restorable::<Turn>(&id)?.base)),
            Rev::Result(id) => Ok(Stored::Whole(self.restorable::<Turn>(&id)?.result)),
            Rev::Revision(id, number) => {
                let turn: Turn = self.restorable(&id)?;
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
                let mut rescued = self.restorable::<Operation>(&id)?.rescued;
                rescued.sort_by(|a, b| a.path.cmp(&b.path));
                Ok(Stored::Paths(rescued.into_iter().map(|rescued| (rescued.path, Some(rescued.leaf))).collect()))
            }
        }
    }

    pub fn time_of(&self, rev: Rev) -> Result<Time> {
        Ok(match rev {
            Rev::Snapshot(id) => self.named::<Snapshot>(&id)?.taken,
            Rev::Base(id) | Rev::Result(id) | Rev::Revision(id, _) => self.named::<Turn>(&id)?.started,
            Rev::Before(id) | Rev::After(id) | Rev::Rescued(id) => self.named::<Operation>(&id)?.started,
            Rev::At(time) => time,
        })
    }

    pub fn tree(&self, stored: &Stored) -> Result<TreeId> {
        match stored {
            Stored::Whole(tree) => Ok(*tree),
            Stored::Paths(leaves) => tree_of(self.store, leaves.iter().cloned()),
        }
    }
}
