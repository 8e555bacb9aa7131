//! A thread's branches: lines of turns that share a beginning.
//!
//! A branch remembers which turns were in the files when the thread left it. When the thread comes back, those are
//! compared with the turns that are in the files now. If they differ, no turn starts until the person keeps the files
//! or restores them.

use std::collections::HashMap;

use neuron_model::api::{Advice, ApiError, BranchDoc, BranchesDoc, ErrorCode, EventKind};
use neuron_model::lifecycle::Phase;
use neuron_model::{BranchId, Result, Switch, ThreadName, Turn, TurnId};

use crate::edit::Edit;
use crate::errors::Answer;
use crate::journal::Journal;
use crate::records::{Branch, Thread, TurnMoved, numbered_key};

/// A thread's turns, and the turns of other threads that descend from them, oldest first.
pub struct Family {
    /// Each turn, with the thread's own turn that it is or descends from.
    members: Vec<(Turn, TurnId)>,
}

impl Family {
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> + Clone {
        self.members.iter().map(|(turn, _)| turn)
    }

    /// The turns that are in the files, sorted.
    pub fn applied(&self) -> Vec<TurnId> {
        self.turns().filter(|turn| turn.phase == Phase::Applied).map(|turn| turn.id).collect()
    }

    pub fn has_running_or_held(&self) -> bool {
        self.turns().any(|turn| turn.phase.blocks_thread())
    }
}

/// How the files differ from a branch. Both lists are sorted.
#[derive(Default)]
pub struct Mismatch {
    /// The turns that are in the files and not in the branch.
    pub surplus: Vec<TurnId>,
    /// The turns that are in the branch and not in the files.
    pub missing: Vec<TurnId>,
}

fn without(some: &[TurnId], sorted: &[TurnId]) -> Vec<TurnId> {
    some.iter().filter(|id| sorted.binary_search(id).is_err()).copied().collect()
}

impl Journal<'_> {
    pub fn family(&self, name: &ThreadName) -> Result<Family> {
        self.family_from(name, TurnId(0))
    }

    /// The thread's family, without the turns before `first`.
    pub fn family_from(&self, name: &ThreadName, first: TurnId) -> Result<Family> {
        let mut candidates = Vec::new();
        for turn in self.all::<Turn>() {
            let turn = turn?;
            if turn.id < first {
                break;
            }
            if turn.thread == *name || turn.origin.parent.is_some() {
                candidates.push(turn);
            }
        }
        let (mut members, mut ancestors) = (Vec::new(), HashMap::new());
        for turn in candidates.into_iter().rev() {
            let of_parent = turn.origin.parent.and_then(|parent| ancestors.get(&parent).copied());
            if let Some(ancestor) = if turn.thread == *name { Some(turn.id) } else { of_parent } {
                ancestors.insert(turn.id, ancestor);
                members.push((turn, ancestor));
            }
        }
        Ok(Family { members })
    }

    fn branch(&self, name: &ThreadName, id: BranchId) -> Result<Branch> {
        self.get(numbered_key(name, id.0).as_str()).map(Option::unwrap_or_default)
    }

    /// The turns of `family` that were in the files when its thread left `branch`, sorted.
    pub fn applied_on(&self, branch: &Branch, family: &Family) -> Result<Vec<TurnId>> {
        let Some(left_at) = branch.left_at else { return Ok(branch.applied.clone()) };
        let mut moved_since = HashMap::new();
        for record in self.store().descending::<TurnMoved>(self.project(), b"") {
            let (key, TurnMoved { turn, was_applied }) = record?;
            if *key <= left_at.to_be_bytes()[..] {
                break;
            }
            moved_since.insert(turn, was_applied);
        }
        let was_applied = |turn: &&Turn| moved_since.get(&turn.id).copied().unwrap_or(turn.phase == Phase::Applied);
        Ok(family.turns().filter(was_applied).map(|turn| turn.id).collect())
    }

    /// A branch that a person asked for by its id.
    pub fn find_branch(&self, name: &ThreadName, id: BranchId) -> Answer<Branch> {
        if !(1..=self.thread(name)?.forks + 1).contains(&id.0) {
            let error = ApiError::new(ErrorCode::NotFound, format!("thread {name} has no branch {id}"));
            return Err(error.advise(Advice::ListBranches));
        }
        Ok(self.branch(name, id)?)
    }

    /// A test of whether a turn is one of the thread's own on this branch.
    pub fn is_on_branch(&self, name: &ThreadName, id: BranchId) -> Result<impl Fn(&Turn) -> bool + use<>> {
        // For the branch and each of its ancestors, the first of its turns that the branch does not have.
        let mut ends = HashMap::new();
        let mut next = Some((id, TurnId(u64::MAX)));
        while let Some((id, end)) = next.filter(|(id, _)| !ends.contains_key(id)) {
            ends.insert(id, end);
            next = self.branch(name, id)?.fork.map(|(parent, first)| (parent, first.min(end)));
        }
        let name = name.clone();
        Ok(move |turn: &Turn| turn.thread == name && ends.get(&turn.origin.branch).is_some_and(|end| turn.id < *end))
    }

    /// How the files differ from the thread's branch. `None` when they count as that branch's files.
    pub fn mismatch(&self, name: &ThreadName) -> Result<Option<Mismatch>> {
        let thread = self.thread(name)?;
        if !thread.undecided {
            return Ok(None);
        }
        let family = self.family(name)?;
        let (now, wanted) = (family.applied(), self.applied_on(&self.branch(name, thread.branch)?, &family)?);
        Ok((now != wanted).then(|| Mismatch { surplus: without(&now, &wanted), missing: without(&wanted, &now) }))
    }

    /// The move to a new branch that has the line of `turn` up to before `first`. The files are left as they are.
    pub fn fork(&self, turn: &Turn, first: TurnId) -> Result<Switch> {
        let thread = self.thread(&turn.thread)?;
        let is_on_current = self.is_on_branch(&turn.thread, thread.branch)?(turn);
        let parent = if is_on_current { thread.branch } else { turn.origin.branch };
        Ok(Switch { from: thread.branch, to: BranchId(thread.forks + 2), fork: Some((parent, first)), aligned: false })
    }

    /// All of a thread's branches, the archived ones too.
    pub fn describe_branches(&self, name: ThreadName) -> Result<BranchesDoc> {
        let (thread, family) = (self.thread(&name)?, self.family(&name)?);
        let mut branches = Vec::new();
        for id in (1..=thread.forks + 1).map(BranchId) {
            let Branch { fork, archived, purged, .. } = self.branch(&name, id)?;
            let is_on_branch = self.is_on_branch(&name, id)?;
            let turns = family.turns().filter(|turn| is_on_branch(turn)).map(|turn| turn.id).collect();
            let parent = fork.map(|(parent, _)| parent);
            branches.push(BranchDoc { id, parent, active: id == thread.branch, archived, purged, turns });
        }
        let mismatch = self.mismatch(&name)?;
        let needs_choice = mismatch.is_some();
        let Mismatch { surplus, missing } = mismatch.unwrap_or_default();
        Ok(BranchesDoc { thread: name, branches, needs_choice, surplus, missing })
    }
}

impl Edit<'_> {
    /// Moves `thread` to another branch. The turns that the same edit moves count as they were before it. The caller
    /// writes `thread`.
    pub fn switch_branch(&mut self, name: &ThreadName, thread: &mut Thread, switch: Switch) -> Result<()> {
        let Switch { from, to, fork, aligned } = switch;
        let journal = self.before();
        let mut left = journal.branch(name, from)?;
        if !thread.undecided {
            left = Branch { applied: Vec::new(), left_at: Some(journal.agenda()?.events), ..left };
        }
        let mut target = Branch { archived: false, purged: false, ..journal.branch(name, to)? };
        if fork.is_some() {
            target = Branch { fork, ..Branch::default() };
            thread.forks = to.0 - 1;
        }
        // If the files are the new branch's, its turns are noted when the thread leaves it. So a rewind reads no earlier turn.
        thread.undecided = false;
        if !aligned {
            let family = journal.family(name)?;
            if let Some((parent, first)) = fork {
                let of_parent = if parent == from {
                    journal.applied_on(&left, &family)
                } else {
                    journal.applied_on(&journal.branch(name, parent)?, &family)
                }?;
                let is_shared =
                    |(turn, ancestor): &&(Turn, TurnId)| *ancestor < first && of_parent.binary_search(&turn.id).is_ok();
                target.applied = family.members.iter().filter(is_shared).map(|(turn, _)| turn.id).collect();
            }
            thread.undecided = journal.applied_on(&target, &family)? != family.applied();
        }
        thread.branch = to;
        self.put(numbered_key(name, from.0).as_str(), &left);
        self.put(numbered_key(name, to.0).as_str(), &target);
        self.announce(name, EventKind::Thread {});
        Ok(())
    }

    pub fn archive_branch(&mut self, name: &ThreadName, id: BranchId, branch: Branch) {
        self.put(numbered_key(name, id.0).as_str(), &Branch { archived: true, ..branch });
        self.announce(name, EventKind::Thread {});
    }
}
