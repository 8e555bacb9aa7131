//! Each verb as a plan. They differ only in which recorded changes are carried over to the project, and which way.

use std::collections::HashSet;

use neuron_model::api::{ApiError, ErrorCode, Place, Wish};
use neuron_model::lifecycle::Phase;
use neuron_model::{
    Action, Content, Found, History, Id, Mark, OpId, Operation, OperationState, Plan, Present, Reason, ReasonCode,
    RelPath, Result, StackMove, ThreadName, Turn, TurnId, TurnState, Verb,
};
use neuron_planner::{Delta, Manner, Outline, diff, reconcile, restore, rewind};
use neuron_worktree::Progress;

use crate::Answer;
use crate::book::{Cell, cell_key};
use crate::history::event_of;
use crate::project::Locked;
use crate::publish::{included, landing};
use crate::revs::Stored;
use crate::turns::wrong_state;

type Draft = (Outline, History);

fn nothing(thread: &ThreadName) -> Draft {
    (Outline::default(), History { thread: thread.clone(), ..History::default() })
}

fn busy(thread: &ThreadName) -> Draft {
    (Outline { reasons: vec![Reason::general(ReasonCode::Busy)], ..Outline::default() }, nothing(thread).1)
}

fn manner(merge: bool) -> Manner {
    if merge { Manner::Merge } else { Manner::Exact }
}

fn inverse(actions: &[Action]) -> Vec<Action> {
    actions.iter().map(Action::inverse).collect()
}

impl Locked<'_> {
    pub fn plan_wish(&mut self, place: &Place, wish: Wish, progress: &Progress) -> Answer<Plan> {
        if !matches!(wish, Wish::Finish { .. } | Wish::Rollback { .. }) {
            self.refuse_if_torn()?;
        }
        let project = self.project;
        let paths = |typed: &[_]| project.all_relative(place, typed);
        let (verb, (outline, history)) = match wish {
            Wish::Accept { turn, thread, exclude, include } => {
                (Verb::Accept, self.accept(turn, &thread, &paths(&exclude)?, &paths(&include)?)?)
            }
            Wish::Undo { thread, merge } => (Verb::Undo, self.step(&thread, StackMove::Back, manner(merge))?),
            Wish::Redo { thread, merge } => (Verb::Redo, self.step(&thread, StackMove::Forward, manner(merge))?),
            Wish::Revert { id, merge } => match id.parse()? {
                Id::Turn(turn) => (Verb::Revert, self.flip(turn, false, manner(merge))?),
                Id::Operation(id) => (Verb::Revert, self.revert(&self.restorable(&id)?, manner(merge))?),
                _ => return Err(ApiError::new(ErrorCode::Usage, "only a turn or an operation can be reverted")),
            },
            Wish::Reapply { turn, merge } => (Verb::Reapply, self.flip(turn, true, manner(merge))?),
            Wish::Rewind { turn, after, merge } => (Verb::Rewind, self.rewind(turn, after, manner(merge))?),
            Wish::Restore { rev, paths: typed, thread } => {
                (Verb::Restore, (self.restore(&rev, paths(&typed)?, progress)?, nothing(&thread).1))
            }
            Wish::Finish { operation } => (Verb::Finish, self.conclude(operation, true)?),
            Wish::Rollback { operation } => (Verb::Rollback, self.conclude(operation, false)?),
        };
        Ok(self.name_plan(verb, outline, history)?)
    }

    fn carry(&self, deltas: impl IntoIterator<Item = impl Into<Delta>>, manner: Manner) -> Result<Outline> {
        let (deltas, live): (Vec<Delta>, _) = (deltas.into_iter().map(Into::into).collect(), self.live());
        live.prefetch(deltas.iter().map(|delta| &delta.path))?;
        reconcile(self.store, &live, &deltas, manner)
    }

    fn accept(
        &mut self,
        id: Option<TurnId>,
        thread: &ThreadName,
        exclude: &[RelPath],
        include: &[RelPath],
    ) -> Answer<Draft> {
        let waiting = |turn: &Turn| turn.thread == *thread && matches!(turn.phase, Phase::Held | Phase::Draft);
        let turn = match id {
            Some(id) => Some(self.find(&id)?),
            None => self.pending()?.into_iter().rfind(waiting),
        };
        let Some(turn) = turn else { return Ok(nothing(thread)) };
        match turn.phase.state() {
            TurnState::Held | TurnState::Draft => {}
            TurnState::Running => return Ok(busy(&turn.thread)),
            TurnState::Applied | TurnState::NoChange => return Ok(nothing(&turn.thread)),
            TurnState::Reverted => {
                return Err(wrong_state(&turn, "held or a draft")
                    .hint(format!("`neuron-store reapply {}` puts it back", turn.id)));
            }
            TurnState::Rejected | TurnState::Partial => return Err(wrong_state(&turn, "held or a draft")),
        }
        let mut deltas = diff(self.store, turn.base, turn.result)?;
        if !include.is_empty() {
            let found = included(&*self.idle_view(&turn.thread)?, include)?.into_iter();
            let known = found.filter(|item| item.before != item.after && item.after != Found::Opaque);
            deltas.extend(known.map(|item| Delta { path: item.path, from: item.before, to: item.after }));
            deltas.sort_by(|a, b| a.path.cmp(&b.path));
            deltas.dedup_by(|a, b| a.path == b.path);
        }
        if let Some(unused) = exclude.iter().find(|scope| !deltas.iter().any(|delta| delta.path.is_within(scope))) {
            return Err(ApiError::new(ErrorCode::NotFound, format!("{} changes nothing at {unused}", turn.id)));
        }
        // Half a rename would delete a file, so leaving out either name leaves out both.
        let is_excluded = |path: &RelPath| exclude.iter().any(|scope| path.is_within(scope));
        let renames = turn.changes.iter().filter_map(|change| Some([change.from.as_ref()?, &change.path]));
        let halves: HashSet<_> = renames.filter(|names| names.iter().any(|name| is_excluded(name))).flatten().collect();
        deltas.retain(|delta| !is_excluded(&delta.path) && !halves.contains(&delta.path));
        Ok((self.carry(deltas, Manner::Merge)?, landing(&turn)))
    }

    /// Undo or redo.
    fn step(&self, name: &ThreadName, stack: StackMove, manner: Manner) -> Answer<Draft> {
        let thread = self.thread(name)?;
        let cell = if stack == StackMove::Back { thread.cursor.checked_sub(1) } else { Some(thread.cursor) };
        let Some(cell) = cell.filter(|&cell| cell < thread.depth) else { return Ok(nothing(name)) };
        let Cell(id) = self.named(cell_key(name, cell).as_str())?;
        let (outline, history) = self.take_back(&self.restorable(&id)?, manner)?;
        Ok((outline, History { stack, thread_version: Some(thread.version), ..history }))
    }

    fn take_back(&self, operation: &Operation, manner: Manner) -> Result<Draft> {
        let mut marks = Vec::new();
        for mark in operation.history.marks.iter().map(|mark| Mark { applied: !mark.applied, ..*mark }) {
            marks.extend(self.named::<Turn>(&mark.turn)?.phase.on(event_of(&mark)).map(|_| mark));
        }
        let History { thread, subject, .. } = operation.history.clone();
        Ok((
            self.carry(inverse(&operation.actions()), manner)?,
            History { thread, marks, subject, ..History::default() },
        ))
    }

    fn revert(&self, operation: &Operation, manner: Manner) -> Result<Draft> {
        let thread = &operation.history.thread;
        if operation.state != OperationState::Committed {
            return Ok(nothing(thread));
        }
        let draft = self.take_back(operation, manner)?;
        let already = draft.1.marks.is_empty() && !operation.history.marks.is_empty();
        Ok(if already { nothing(thread) } else { draft })
    }

    /// A turn's change as it last went into or came out of the project, forwards, and the operation that tells.
    fn change_of(&self, turn: &Turn) -> Answer<Option<(OpId, Vec<Action>)>> {
        if turn.expired {
            return Err(crate::book::expired(turn.id));
        }
        let Some(id) = turn.last_move else { return Ok(None) };
        let operation: Operation = self.restorable(&id)?;
        let forwards = operation.history.marks.iter().all(|mark| mark.applied);
        Ok(Some((id, if forwards { operation.actions() } else { inverse(&operation.actions()) })))
    }

    /// Revert or reapply a turn.
    fn flip(&self, id: TurnId, applied: bool, manner: Manner) -> Answer<Draft> {
        let turn: Turn = self.find(&id)?;
        let actions = match (turn.phase, self.change_of(&turn)?) {
            (Phase::Reverted, Some((_, actions))) if applied => actions,
            (Phase::Applied, Some((_, actions))) if !applied => inverse(&actions),
            (Phase::Held | Phase::Draft, _) if applied => {
                return Err(wrong_state(&turn, "reverted").hint(format!("`neuron-store accept {id}` publishes it")));
            }
            (Phase::Rejected, _) if applied => return Err(wrong_state(&turn, "reverted")),
            _ => return Ok(nothing(&turn.thread)),
        };
        Ok((self.carry(actions, manner)?, History { marks: vec![Mark { turn: id, applied }], ..landing(&turn) }))
    }

    fn rewind(&self, from: TurnId, after: bool, manner: Manner) -> Answer<Draft> {
        let thread = self.find::<Turn>(&from)?.thread;
        if self.blocker(&thread)?.is_some() {
            return Ok(busy(&thread));
        }
        let first = TurnId(from.0 + u64::from(after));
        let suffix = self.all::<Turn>().take_while(|turn| !turn.as_ref().is_ok_and(|turn| turn.id < first));
        let mut suffix = suffix.collect::<Result<Vec<_>>>()?;
        suffix.retain(|turn| turn.thread == thread && turn.operation.is_some());
        let applied = || suffix.iter().filter(|turn| turn.phase == Phase::Applied);
        let mut steps = applied().filter_map(|turn| self.change_of(turn).transpose()).collect::<Answer<Vec<_>>>()?;
        steps.sort_by_key(|(operation, _)| *operation);
        let steps: Vec<_> = steps.into_iter().map(|(_, actions)| actions).collect();

        let live = self.live();
        live.prefetch(steps.iter().flatten().map(|action| &action.path))?;
        let mut outline = rewind(self.store, &live, &steps, manner)?;
        if !outline.reasons.is_empty()
            && let Some(steps) = self.journal_of(&suffix)?
        {
            // What looked like somebody else's edit may be the merging revert of another of these turns.
            outline = Some(rewind(self.store, &live, &steps, manner)?)
                .filter(|other| other.reasons.is_empty())
                .unwrap_or(outline);
        }
        let marks = applied().rev().map(|turn| Mark { turn: turn.id, applied: false }).collect();
        Ok((
            outline,
            History { marks, thread_version: Some(self.thread(&thread)?.version), thread, ..History::default() },
        ))
    }

    /// The actions of every operation that moved one of `turns`, oldest first. `None` if one moved other turns too,
    /// or has expired.
    fn journal_of(&self, turns: &[Turn]) -> Result<Option<Vec<Vec<Action>>>> {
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

    fn restore(&mut self, rev: &str, typed: Vec<RelPath>, progress: &Progress) -> Answer<Outline> {
        let stored = self.resolve(rev.parse()?)?;
        for path in &typed {
            let known = match &stored {
                Stored::Whole(tree) => {
                    self.store.entry(*tree, path)?.is_some() || self.live().look(path)? != Found::Absent
                }
                Stored::Paths(leaves) => leaves.iter().any(|(own, _)| own.is_within(path)),
            };
            if !known && !path.is_root() {
                return Err(ApiError::new(ErrorCode::NotFound, format!("{rev} knows nothing of {path}")));
            }
        }
        let scopes = if typed.is_empty() { vec![RelPath::root()] } else { typed };
        let now = self.scan(progress)?.listing.tree;
        let live = self.live();
        Ok(match stored {
            Stored::Whole(tree) => {
                let mut outline = restore(self.store, &live, now, tree, &scopes)?;
                // A history mount on a directory that was empty then is not in the way of the rest.
                outline.reasons.retain(|reason| !reason.path.as_ref().is_some_and(|path| self.root.leaves_out(path)));
                outline
            }
            Stored::Paths(leaves) => {
                let mut deltas = Vec::new();
                for (path, leaf) in
                    leaves.into_iter().filter(|(path, _)| scopes.iter().any(|scope| path.is_within(scope)))
                {
                    if leaf.is_some() || self.store.entry(now, &path)?.is_some_and(|entry| entry.leaf().is_some()) {
                        deltas.push(Delta { from: live.look(&path)?, to: leaf.into(), path });
                    }
                }
                reconcile(self.store, &live, &deltas, Manner::Merge)?
            }
        })
    }

    /// Finish or roll back.
    fn conclude(&self, id: OpId, finish: bool) -> Answer<Draft> {
        let operation: Operation = self.find(&id)?;
        let (_, history) = nothing(&operation.history.thread);
        if operation.state != OperationState::RecoveryRequired {
            return Ok((Outline::default(), history));
        }
        let (live, mut deltas) = (self.live(), Vec::new());
        for action in if finish { operation.actions() } else { inverse(&operation.actions()) } {
            // Between a file and a directory there is a moment with nothing, and that is nobody else's doing.
            let midway = action.expects_dir() != action.targets_dir() && live.look(&action.path)? == Found::Absent;
            deltas.push(Action { expected: action.expected.filter(|_| !midway), ..action });
        }
        Ok((self.carry(deltas, Manner::Skip)?, History { stack: StackMove::Settle(id), ..history }))
    }
}
