//! A thread's branches: lines of turns that share a beginning.
//!
//! A branch remembers which turns were in the files when the thread left it. Coming back, those are compared with the
//! ones that are in now, and if they differ no turn starts until the person keeps the files or restores them.

use std::collections::HashMap;

use neuron_model::api::{
    ApiError, BranchAction, BranchDoc, BranchesDoc, ChangeBranch, ErrorCode, Happening, ListBranches,
};
use neuron_model::lifecycle::Phase;
use neuron_model::{BranchId, Result, Switch, ThreadName, Turn, TurnId};
use neuron_store_db::{Record, Table};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::book::{Book, Durability, Thread, cell_key};
use crate::edit::Edit;
use crate::service::Service;
use crate::turns::thread_busy;

#[derive(Default, Serialize, Deserialize)]
pub struct Branch {
    /// Its parent, and the first turn that it does not share with it.
    fork: Option<(BranchId, TurnId)>,
    /// Sorted. Out of date while the thread is on it and its files count.
    pub applied: Vec<TurnId>,
    archived: bool,
}

impl Record for Branch {
    const TABLE: Table = Table::Branches;
    type Key = str;
}

/// A thread's turns and all that they own, oldest first, each with the thread's own turn that it goes with.
pub struct Family(pub Vec<(Turn, TurnId)>);

impl Family {
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> + Clone {
        self.0.iter().map(|(turn, _)| turn)
    }

    pub fn applied(&self) -> Vec<TurnId> {
        self.turns().filter(|turn| turn.phase == Phase::Applied).map(|turn| turn.id).collect()
    }

    pub fn is_at_work(&self) -> bool {
        self.turns().any(|turn| turn.phase.blocks_thread())
    }
}

/// How the files differ from a branch.
#[derive(Default)]
pub struct Mismatch {
    pub surplus: Vec<TurnId>,
    pub missing: Vec<TurnId>,
}

impl Book<'_> {
    pub fn family(&self, name: &ThreadName, first: TurnId) -> Result<Family> {
        let suffix = self.all::<Turn>().take_while(|turn| !turn.as_ref().is_ok_and(|turn| turn.id < first));
        let may_belong = |turn: &Turn| turn.thread == *name || turn.origin.parent.is_some();
        let suffix = suffix.filter(|turn| turn.as_ref().map_or(true, may_belong));
        let (mut family, mut heads) = (Vec::new(), HashMap::new());
        for turn in suffix.collect::<Result<Vec<_>>>()?.into_iter().rev() {
            let owner = turn.origin.parent.and_then(|parent| heads.get(&parent).copied());
            if let Some(head) = (turn.thread == *name).then_some(turn.id).or(owner) {
                heads.insert(turn.id, head);
                family.push((turn, head));
            }
        }
        Ok(Family(family))
    }

    pub fn branch(&self, name: &ThreadName, id: BranchId) -> Result<Branch> {
        self.get(cell_key(name, id.0).as_str()).map(Option::unwrap_or_default)
    }

    pub fn known_branch(&self, name: &ThreadName, id: BranchId) -> Answer<Branch> {
        if !(1..=self.thread(name)?.forks + 1).contains(&id.0) {
            return Err(ApiError::new(ErrorCode::NotFound, format!("thread {name} has no branch {id}"))
                .hint("`neuron-store branch list` lists them"));
        }
        Ok(self.branch(name, id)?)
    }

    /// Tells the thread's own turns that are on the branch from its others.
    pub fn lineage(&self, name: &ThreadName, id: BranchId) -> Result<impl Fn(&Turn) -> bool + use<>> {
        let (mut ends, mut next) = (HashMap::new(), Some((id, TurnId(u64::MAX))));
        while let Some((id, end)) = next.filter(|(id, _)| !ends.contains_key(id)) {
            ends.insert(id, end);
            next = self.branch(name, id)?.fork.map(|(parent, first)| (parent, first.min(end)));
        }
        let name = name.clone();
        Ok(move |turn: &Turn| turn.thread == name && ends.get(&turn.origin.branch).is_some_and(|end| turn.id < *end))
    }

    /// `None` when the files count as those of the thread's branch.
    pub fn mismatch(&self, name: &ThreadName) -> Result<Option<Mismatch>> {
        let thread = self.thread(name)?;
        if !thread.undecided {
            return Ok(None);
        }
        let (now, wanted) = (self.family(name, TurnId(0))?.applied(), self.branch(name, thread.branch)?.applied);
        let without = |some: &[TurnId], others: &[TurnId]| {
            some.iter().filter(|id| others.binary_search(id).is_err()).copied().collect()
        };
        Ok((now != wanted).then(|| Mismatch { surplus: without(&now, &wanted), missing: without(&wanted, &now) }))
    }

    /// The move to a new branch that has `turn`'s line up to before `first`.
    pub fn fork(&self, turn: &Turn, first: TurnId, aligned: bool) -> Result<Switch> {
        let thread = self.thread(&turn.thread)?;
        let parent = if self.lineage(&turn.thread, thread.branch)?(turn) { thread.branch } else { turn.origin.branch };
        Ok(Switch { from: thread.branch, to: BranchId(thread.forks + 2), fork: Some((parent, first)), aligned })
    }

    fn describe_branches(&self, name: ThreadName, archived_too: bool) -> Result<BranchesDoc> {
        let (thread, family, mut branches) = (self.thread(&name)?, self.family(&name, TurnId(0))?, Vec::new());
        for id in (1..=thread.forks + 1).map(BranchId) {
            let Branch { fork, archived, .. } = self.branch(&name, id)?;
            if archived_too || !archived {
                let is_on = self.lineage(&name, id)?;
                let turns = family.turns().filter(|turn| is_on(turn)).map(|turn| turn.id).collect();
                branches.push(BranchDoc {
                    id,
                    parent: fork.map(|(parent, _)| parent),
                    active: id == thread.branch,
                    archived,
                    turns,
                });
            }
        }
        let mismatch = self.mismatch(&name)?;
        let (needs_choice, Mismatch { surplus, missing }) = (mismatch.is_some(), mismatch.unwrap_or_default());
        Ok(BranchesDoc { thread: name, branches, needs_choice, surplus, missing })
    }
}

impl Edit<'_> {
    /// Any turns that the same batch moves are still as they were. The caller writes `thread`.
    pub fn switch(
        &mut self,
        name: &ThreadName,
        thread: &mut Thread,
        Switch { from, to, fork, aligned }: Switch,
    ) -> Result<()> {
        let family = self.book.family(name, TurnId(0))?;
        let (now, mut left) = (family.applied(), self.book.branch(name, from)?);
        if !thread.undecided {
            left.applied.clone_from(&now);
        }
        let mut target = Branch { archived: false, ..self.book.branch(name, to)? };
        if let Some((parent, first)) = fork {
            let source = if parent == from { left.applied.clone() } else { self.book.branch(name, parent)?.applied };
            let shared = family.0.iter().filter(|(turn, head)| *head < first && source.binary_search(&turn.id).is_ok());
            target = Branch { fork, applied: shared.map(|(turn, _)| turn.id).collect(), archived: false };
            thread.forks = to.0 - 1;
        }
        (thread.branch, thread.undecided) = (to, !aligned && target.applied != now);
        self.put(cell_key(name, from.0).as_str(), &left);
        self.put(cell_key(name, to.0).as_str(), &target);
        self.announce(name, Happening::Thread {});
        Ok(())
    }
}

impl Service {
    pub fn list_branches(&self, ListBranches { place, thread, archived }: ListBranches) -> Answer<BranchesDoc> {
        Ok(self.read(&place)?.1.describe_branches(thread, archived)?)
    }

    pub fn change_branch(&self, ChangeBranch { place, thread: mut name, change }: ChangeBranch) -> Answer<BranchesDoc> {
        self.with_lock(&place, |locked| {
            locked.refuse_if_torn()?;
            let mut thread = locked.thread(&name)?;
            let stay = Switch { from: thread.branch, to: thread.branch, fork: None, aligned: true };
            let switch = match change {
                BranchAction::Archive { branch } => return archive(locked, name, branch),
                BranchAction::Keep {} => Some(stay).filter(|_| thread.undecided),
                BranchAction::Switch { branch } => {
                    locked.known_branch(&name, branch)?;
                    Some(Switch { to: branch, aligned: false, ..stay }).filter(|_| branch != thread.branch)
                }
                BranchAction::Fork { turn } => {
                    let is_on = locked.lineage(&name, thread.branch)?;
                    let newest = || locked.all::<Turn>().find(|turn| turn.as_ref().map_or(true, &is_on)).transpose();
                    let turn = turn.map_or_else(|| Ok(newest()?), |id| locked.find::<Turn>(&id).map(Some))?;
                    let turn = turn.ok_or_else(|| {
                        ApiError::new(ErrorCode::NotFound, format!("thread {name} has no turn to fork from"))
                    })?;
                    (name, thread) = (turn.thread.clone(), locked.thread(&turn.thread)?);
                    Some(locked.fork(&turn, TurnId(turn.id.0 + 1), false)?)
                }
            };
            if let Some(switch) = switch {
                locked.blocker(&name)?.map_or(Ok(()), |turn| Err(thread_busy(&turn)))?;
                locked.write(Durability::Synced, |edit| {
                    thread.version += 1;
                    edit.switch(&name, &mut thread, switch).map(|()| edit.put_thread(&name, &thread))
                })?;
            }
            Ok(locked.describe_branches(name, false)?)
        })
    }
}

fn archive(book: &Book<'_>, name: ThreadName, id: BranchId) -> Answer<BranchesDoc> {
    let branch = Branch { archived: true, ..book.known_branch(&name, id)? };
    if id == book.thread(&name)?.branch {
        return Err(ApiError::new(ErrorCode::InvalidState, format!("thread {name} is on {id}"))
            .hint("switch to another branch first"));
    }
    book.write(Durability::Synced, |edit| {
        edit.put(cell_key(&name, id.0).as_str(), &branch);
        edit.announce(&name, Happening::Thread {});
        Ok(())
    })?;
    Ok(book.describe_branches(name, false)?)
}
