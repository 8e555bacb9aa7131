//! Each verb as a plan. They differ only in which recorded changes are carried over to the project, and which way.

use neuron_model::api::{ApiError, ErrorCode, Place, PlanRequest};
use neuron_model::lifecycle::Phase;
use neuron_model::{
    Action, Content, Found, History, Id, Landing, Mark, OpId, Operation, OperationState, Plan, Present, Reason,
    ReasonCode, RelPath, Result, Route, StackMove, Switch, ThreadName, Turn, TurnId, TurnState, Verb,
};
use neuron_planner::{Delta, Manner, Outline, reconcile, restore};
use neuron_worktree::Progress;

use crate::Answer;
use crate::book::{Cell, cell_key};
use crate::gitwork::Findings;
use crate::history::event_of;
use crate::project::Locked;
use crate::publish::landing;
use crate::revs::Stored;
use crate::turns::wrong_state;

pub type Draft = (Outline, History);

pub fn nothing(thread: &ThreadName) -> Draft {
    (Outline::default(), History { thread: thread.clone(), ..History::default() })
}

pub fn busy(thread: &ThreadName) -> Draft {
    (Outline { reasons: vec![Reason::general(ReasonCode::Busy)], ..Outline::default() }, nothing(thread).1)
}

fn manner(merge: bool) -> Manner {
    if merge { Manner::Merge } else { Manner::Exact }
}

pub fn inverse(actions: &[Action]) -> Vec<Action> {
    actions.iter().map(Action::inverse).collect()
}

impl Locked<'_> {
    pub fn plan_wish(&mut self, place: &Place, wish: PlanRequest, progress: &Progress) -> Answer<Plan> {
        self.cancellation = progress.cancellation.clone();
        if !matches!(wish, PlanRequest::Finish { .. } | PlanRequest::Rollback { .. }) {
            self.refuse_if_torn()?;
        }
        let project = self.project;
        let paths = |typed: &[_]| project.all_relative(place, typed);
        let (verb, (mut outline, mut history)) = match wish {
            PlanRequest::Accept { turn, thread, exclude, exclude_hunks, include } => {
                let exclude = project.exclusions(place, &exclude, &exclude_hunks)?;
                (Verb::Accept, self.accept(turn, &thread, &exclude, &paths(&include)?)?)
            }
            PlanRequest::Undo { thread, merge } => (Verb::Undo, self.step(&thread, StackMove::Back, manner(merge))?),
            PlanRequest::Redo { thread, merge } => (Verb::Redo, self.step(&thread, StackMove::Forward, manner(merge))?),
            PlanRequest::Revert { id, merge } => match id.parse()? {
                Id::Turn(turn) => (Verb::Revert, self.flip(turn, false, manner(merge))?),
                Id::Operation(id) => (Verb::Revert, self.revert(&self.restorable(&id)?, manner(merge))?),
                _ => return Err(ApiError::new(ErrorCode::Usage, "only a turn or an operation can be reverted")),
            },
            PlanRequest::Reapply { turn, merge } => (Verb::Reapply, self.flip(turn, true, manner(merge))?),
            PlanRequest::Rewind { turn, after, merge, mode } => {
                (Verb::Rewind, self.rewind(turn, after, manner(merge), mode)?)
            }
            PlanRequest::Align { thread, merge } => (Verb::Align, self.align(&thread, manner(merge))?),
            PlanRequest::Restore { rev, paths: typed, thread } => {
                (Verb::Restore, (self.restore(&rev, paths(&typed)?, progress)?, nothing(&thread).1))
            }
            PlanRequest::Save { path, base, content, thread, merge } => {
                let path = project.relative(place, &path)?;
                self.refuse_metadata(std::slice::from_ref(&path))?;
                (Verb::Save, (self.plan_save(path, base, &content, manner(merge))?, nothing(&thread).1))
            }
            PlanRequest::Finish { operation } => (Verb::Finish, self.conclude(operation, true)?),
            PlanRequest::Rollback { operation } => (Verb::Rollback, self.conclude(operation, false)?),
        };
        // An interrupted operation has to be settled, whatever it wrote and whichever branch git is on.
        if !matches!(verb, Verb::Finish | Verb::Rollback) {
            self.fit_to_version_control(&mut outline, &mut history)?;
        }
        Ok(self.plan_of(verb, outline, history)?)
    }

    pub fn plan_of(&self, verb: Verb, mut outline: Outline, mut history: History) -> Result<Plan> {
        self.fit_to_filesystem(&mut outline, &history)?;
        self.heed_editors(&mut outline, &mut history)?;
        self.name_plan(verb, outline, history)
    }

    fn carry(&self, deltas: impl IntoIterator<Item = impl Into<Delta>>, manner: Manner) -> Result<Outline> {
        let (deltas, live): (Vec<Delta>, _) = (deltas.into_iter().map(Into::into).collect(), self.live());
        live.prefetch(deltas.iter().map(|delta| &delta.path))?;
        self.reconcile(&live, &deltas, manner)
    }

    fn accept(
        &mut self,
        id: Option<TurnId>,
        thread: &ThreadName,
        exclude: &neuron_model::Exclusions,
        include: &[RelPath],
    ) -> Answer<Draft> {
        let waiting = |turn: &Turn| turn.thread == *thread && matches!(turn.phase, Phase::Held | Phase::Draft);
        let turn = match id {
            Some(id) => Some(self.find(&id)?),
            None => self.pending()?.into_iter().rfind(waiting),
        };
        let Some(turn) = turn else { return Ok(nothing(thread)) };
        match turn.phase.state() {
            _ if matches!(turn.phase, Phase::Continued { .. }) => return Ok(busy(&turn.thread)),
            TurnState::Held | TurnState::Draft => {}
            TurnState::Running => return Ok(busy(&turn.thread)),
            TurnState::Applied | TurnState::NoChange => return Ok(nothing(&turn.thread)),
            TurnState::Reverted => {
                return Err(wrong_state(&turn, "held or a draft")
                    .hint(format!("`neuron-store reapply {}` puts it back", turn.id)));
            }
            TurnState::Rejected | TurnState::Partial | TurnState::Superseded => {
                return Err(wrong_state(&turn, "held or a draft"));
            }
        }
        let mut found = Vec::new();
        if !include.is_empty() {
            let view = self.idle_view(&turn.thread)?;
            found = self.included(&view, include)?;
        }
        let (original, live) = (self.original_as_kept(&turn)?, self.live());
        let mut deltas = self.resolved(&turn, &original, &live)?;
        if !found.is_empty() {
            let found = found.into_iter();
            let known = found.filter(|item| item.before != item.after && item.after != Found::Opaque);
            deltas.extend(known.map(|item| Delta { path: item.path, from: item.before, to: item.after }));
            deltas.sort_by(|a, b| a.path.cmp(&b.path));
            deltas.dedup_by(|a, b| a.path == b.path);
        }
        let excluded = self.leave_out(&turn, &original, &mut deltas, exclude)?;
        live.prefetch(deltas.iter().map(|delta| &delta.path))?;
        let outline = self.reconcile(&live, &deltas, Manner::Merge)?;
        let proposal = Landing { excluded, ..self.landing(&turn, &original, &outline, &live)? };
        // Accepting passes every review reason, but the person may not know of a switch made after the turn was held.
        let mut findings = Findings::default();
        self.find_switched_branches(&turn, &mut findings);
        Ok((outline, History { landing: Some(proposal), warnings: findings.warnings, ..landing(&turn) }))
    }

    /// Undo or redo.
    fn step(&self, name: &ThreadName, stack: StackMove, manner: Manner) -> Answer<Draft> {
        let thread = self.thread(name)?;
        let cell = if stack == StackMove::Back { thread.cursor.checked_sub(1) } else { Some(thread.cursor) };
        let Some(cell) = cell.filter(|&cell| cell < thread.depth) else { return Ok(nothing(name)) };
        let Cell(id) = self.named(cell_key(name, cell).as_str())?;
        let operation: Operation = self.restorable(&id)?;
        let (outline, history) = self.take_back(&operation, manner)?;
        let switch = operation.history.switch.filter(|switch| switch.to == thread.branch);
        let switch = switch.map(|switch| Switch { from: switch.to, to: switch.from, fork: None, ..switch });
        Ok((outline, History { stack, switch, thread_version: Some(thread.version), ..history }))
    }

    fn take_back(&self, operation: &Operation, manner: Manner) -> Result<Draft> {
        let mut marks = Vec::new();
        for mark in operation.history.marks.iter().map(|mark| Mark { applied: !mark.applied, ..*mark }) {
            marks.extend(self.named::<Turn>(&mark.turn)?.phase.on(event_of(&mark)).map(|_| mark));
        }
        let History { thread, subject, .. } = operation.history.clone();
        let history = History { thread, marks, subject, ..History::default() };
        let mut draft = (self.carry(inverse(&operation.actions()), manner)?, history);
        self.refuse_on_other_branch(&mut draft, std::slice::from_ref(operation), manner);
        Ok(draft)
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
    pub fn change_of(&self, turn: &Turn) -> Answer<Option<(OpId, Vec<Action>)>> {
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
            (Phase::Rejected | Phase::Superseded | Phase::Continued { .. }, _) if applied => {
                return Err(wrong_state(&turn, "reverted"));
            }
            _ => return Ok(nothing(&turn.thread)),
        };
        let history = History { marks: vec![Mark { turn: id, applied }], ..landing(&turn) };
        Ok(self.unless_on_other_branch((self.carry(actions, manner)?, history), manner)?)
    }

    fn restore(&mut self, rev: &str, typed: Vec<RelPath>, progress: &Progress) -> Answer<Outline> {
        let stored = self.resolve(rev.parse()?)?;
        self.refuse_metadata(&typed)?;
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
    pub fn conclude(&self, id: OpId, finish: bool) -> Answer<Draft> {
        let operation: Operation = self.find(&id)?;
        let (_, history) = nothing(&operation.history.thread);
        if operation.state != OperationState::RecoveryRequired {
            return Ok((Outline::default(), history));
        }
        let (live, mut deltas) = (self.live(), Vec::new());
        // What an editor is known to have made is not made again.
        let remaining = operation.actions_where(|receipt| receipt.route != Route::Editor);
        for action in if finish { remaining } else { inverse(&operation.actions()) } {
            // Between a file and a directory there is a moment with nothing, and on some filesystems between two files
            // as well. That is nobody else's doing.
            let has_gap =
                action.expects_dir() != action.targets_dir() || operation.emptied.binary_search(&action.path).is_ok();
            let midway = has_gap && live.look(&action.path)? == Found::Absent;
            deltas.push(Action { expected: action.expected.filter(|_| !midway), ..action });
        }
        Ok((self.carry(deltas, Manner::Skip)?, History { stack: StackMove::Settle(id), ..history }))
    }
}
