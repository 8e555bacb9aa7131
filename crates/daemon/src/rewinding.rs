//! Plans that move many turns at once: rewinding a thread, and making the files match its branch.

use std::collections::HashSet;

use neuron_model::api::RewindMode;
use neuron_model::lifecycle::Phase;
use neuron_model::{Action, History, Mark, Operation, OperationState, Result, Switch, ThreadName, Turn, TurnId};
use neuron_planner::{Assuming, Manner, Outline, rewind};
use neuron_worktree::Live;

use crate::Answer;
use crate::project::Locked;
use crate::verbs::{Draft, busy, inverse, nothing};

impl Locked<'_> {
    /// Each turn's change, in the order in which they were made.
    pub fn steps<'a>(&self, turns: impl Iterator<Item = &'a Turn>) -> Answer<Vec<(TurnId, Vec<Action>)>> {
        let mut steps = Vec::new();
        for turn in turns {
            steps.extend(self.change_of(turn)?.map(|(operation, actions)| (operation, turn.id, actions)));
        }
        steps.sort_by_key(|(operation, ..)| *operation);
        Ok(steps.into_iter().map(|(_, turn, actions)| (turn, actions)).collect())
    }

    fn take_all_back(&self, live: &Live<'_>, steps: &[Vec<Action>], manner: Manner) -> Result<Outline> {
        let dirty = self.only_dirty(steps.iter().flatten(), |action| &action.path)?;
        let present = Assuming::after(self.store, live, dirty.into_iter().cloned().map(Into::into))?;
        rewind(self.store, &present, steps, manner)
    }

    pub fn rewind(&self, from: TurnId, after: bool, manner: Manner, mode: RewindMode) -> Answer<Draft> {
        let (turn, first) = (self.find::<Turn>(&from)?, TurnId(from.0 + u64::from(after)));
        let (name, thread) = (&turn.thread, self.thread(&turn.thread)?);
        let family = self.family(name, first)?;
        if self.blocker(name)?.is_some() || family.is_at_work() {
            return Ok(busy(name));
        }
        let history = History { thread_version: Some(thread.version), rewinds: Some(first), ..nothing(name).1 };
        if mode == RewindMode::Conversation {
            let is_on = self.lineage(name, thread.branch)?;
            let switch = family.turns().any(is_on).then(|| self.fork(&turn, first, false)).transpose()?;
            return Ok((Outline::default(), History { switch, ..history }));
        }

        let suffix: Vec<_> = family.turns().filter(|turn| turn.operation.is_some()).collect();
        let applied = || suffix.iter().copied().filter(|turn| turn.phase == Phase::Applied);
        let steps: Vec<_> = self.steps(applied())?.into_iter().map(|(_, actions)| actions).collect();
        let live = self.live();
        live.prefetch(steps.iter().flatten().map(|action| &action.path))?;
        let mut outline = self.take_all_back(&live, &steps, manner)?;
        if !outline.reasons.is_empty()
            && let Some(steps) = self.journal_of(&suffix)?
        {
            // What looked like somebody else's edit may be the merging revert of another of these turns.
            outline = Some(self.take_all_back(&live, &steps, manner)?)
                .filter(|other| other.reasons.is_empty())
                .unwrap_or(outline);
        }
        let marks: Vec<_> = applied().rev().map(|turn| Mark { turn: turn.id, applied: false }).collect();
        let switch =
            (mode == RewindMode::Both && !marks.is_empty()).then(|| self.fork(&turn, first, true)).transpose()?;
        Ok(self.unless_on_other_branch((outline, History { marks, switch, ..history }), manner)?)
    }

    /// The actions of every operation that moved one of `turns`, oldest first. `None` if one moved other turns too,
    /// or has expired.
    fn journal_of(&self, turns: &[&Turn]) -> Result<Option<Vec<Vec<Action>>>> {
        let (earliest, mut steps) = (turns.iter().filter_map(|turn| turn.operation).min(), Vec::new());
        let ids: HashSet<_> = turns.iter().map(|turn| turn.id).collect();
        for operation in self.all::<Operation>() {
            let operation = operation?;
            let marks = &operation.history.marks;
            match marks.iter().filter(|mark| ids.contains(&mark.turn)).count() {
                _ if Some(operation.id) < earliest => break,
                _ if operation.state != OperationState::Committed => {}
                0 => {}
                ours if ours == marks.len() && !operation.expired => steps.push(operation.actions()),
                _ => return Ok(None),
            }
        }
        steps.reverse();
        Ok(Some(steps))
    }

    /// Takes out the turns that the branch lacks, newest first, then puts in those that the files lack.
    pub fn align(&self, name: &ThreadName, manner: Manner) -> Answer<Draft> {
        let (Some(mismatch), thread) = (self.mismatch(name)?, self.thread(name)?) else { return Ok(nothing(name)) };
        let family = self.family(name, TurnId(0))?;
        if family.is_at_work() {
            return Ok(busy(name));
        }
        let steps = |ids: &[TurnId]| self.steps(family.turns().filter(|turn| ids.binary_search(&turn.id).is_ok()));
        let (surplus, missing) = (steps(&mismatch.surplus)?, steps(&mismatch.missing)?);
        let marks = surplus.iter().rev().map(|(turn, _)| Mark { turn: *turn, applied: false });
        let marks = marks.chain(missing.iter().map(|(turn, _)| Mark { turn: *turn, applied: true })).collect();

        // Putting a change in is taking its inverse back.
        let steps = missing.iter().rev().map(|(_, actions)| inverse(actions));
        let (steps, live): (Vec<_>, _) =
            (steps.chain(surplus.into_iter().map(|(_, actions)| actions)).collect(), self.live());
        live.prefetch(steps.iter().flatten().map(|action| &action.path))?;
        let switch = Some(Switch { from: thread.branch, to: thread.branch, fork: None, aligned: true });
        let history = History { marks, switch, thread_version: Some(thread.version), ..nothing(name).1 };
        Ok(self.unless_on_other_branch((self.take_all_back(&live, &steps, manner)?, history), manner)?)
    }
}
