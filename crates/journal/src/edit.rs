//! Changing a project's records. The agenda and the events are written in the same batch as what they tell of.

use neuron_model::api::{EventDoc, EventKind};
use neuron_model::lifecycle::{Event, Phase};
use neuron_model::{
    BlobId, Bytes, Fault, Message, OpId, Operation, OperationState, Output, Plan, RelPath, Result, ScratchUndo,
    Snapshot, ThreadName, Turn, TurnId, Warning, WarningCode,
};
use neuron_store_db::{Batch, Record};

use crate::journal::{Journal, UNREGISTERED};
use crate::records::{
    Agenda, Binding, Claim, Delivery, Handover, Interlude, ONLY, Thread, TurnMoved, UnsavedResolutions,
};

/// How many of a project's events are kept for clients that reconnect.
pub const KEPT_EVENTS: u64 = 10_000;

#[derive(Clone, Copy)]
pub enum Durability {
    /// The edit outlasts a power cut once it has been written.
    Synced,
    /// For what nobody has been promised, or what a synced edit is about to follow.
    Lazy,
}

impl Journal<'_> {
    /// Makes all the changes of `change`, or none.
    pub fn write(&self, durability: Durability, change: impl FnOnce(&mut Edit<'_>) -> Result<()>) -> Result<()> {
        let mut batch = Batch::default();
        self.add_to(&mut batch, change)?;
        match durability {
            Durability::Synced => self.store().commit(batch),
            Durability::Lazy => self.store().commit_lazily(batch),
        }
    }

    /// As [`Self::write`], for changes that cannot fail.
    pub fn put(&self, durability: Durability, change: impl FnOnce(&mut Edit<'_>)) -> Result<()> {
        self.write(durability, |edit| {
            change(edit);
            Ok(())
        })
    }

    pub fn save_turn(&self, durability: Durability, turn: &Turn) -> Result<()> {
        self.put(durability, |edit| edit.put_turn(turn))
    }

    /// As [`Self::write`], in a batch that the caller commits.
    pub fn add_to(&self, batch: &mut Batch, change: impl FnOnce(&mut Edit<'_>) -> Result<()>) -> Result<()> {
        if self.project() == UNREGISTERED {
            return Err(Fault::BadRecord("a record was to be written for a directory that is no project".into()));
        }
        let before = self.agenda()?;
        let mut edit = Edit { journal: *self, batch, agenda: before.clone() };
        if edit.agenda.indexed_from.is_none() {
            let (turn, operation) = (self.last_number::<Turn>()?, self.last_number::<Operation>()?);
            edit.agenda.indexed_from = Some((TurnId(turn + 1), OpId(operation + 1)));
        }
        change(&mut edit)?;
        if edit.agenda != before {
            edit.batch.put(self.project(), ONLY, &edit.agenda);
        }
        Ok(())
    }
}

/// Changes that are written together.
pub struct Edit<'a> {
    journal: Journal<'a>,
    batch: &'a mut Batch,
    agenda: Agenda,
}

/// Puts `item` into a sorted list if it `belongs` there, and otherwise takes it out.
fn set_listed<T: Ord>(sorted: &mut Vec<T>, item: T, belongs: bool) {
    match (sorted.binary_search(&item), belongs) {
        (Err(at), true) => sorted.insert(at, item),
        (Ok(at), false) => drop(sorted.remove(at)),
        _ => {}
    }
}

impl<'a> Edit<'a> {
    /// The records as they were before this edit.
    pub fn before(&self) -> Journal<'a> {
        self.journal
    }

    /// The interrupted operations, with this edit's changes so far.
    pub(crate) fn interrupted_operations(&self) -> Vec<OpId> {
        self.agenda.recovery.clone()
    }

    pub(crate) fn list_git_step(&mut self, operation: OpId, is_due: bool) {
        set_listed(&mut self.agenda.git_steps, operation, is_due);
    }

    pub(crate) fn put<R: Record>(&mut self, key: &R::Key, record: &R) {
        self.batch.put(self.journal.project(), key, record);
    }

    pub(crate) fn delete<R: Record>(&mut self, key: &R::Key) {
        self.batch.delete::<R>(self.journal.project(), key);
    }

    /// Adds an event for the project's subscribers.
    pub fn announce(&mut self, thread: &ThreadName, change: EventKind) {
        self.agenda.events += 1;
        let seq = self.agenda.events;
        self.put(&seq, &EventDoc { seq, thread: thread.clone(), change });
        if seq > KEPT_EVENTS {
            self.delete::<EventDoc>(&(seq - KEPT_EVENTS));
        }
    }

    pub fn put_turn(&mut self, turn: &Turn) {
        set_listed(&mut self.agenda.pending, turn.id, turn.phase.blocks_thread());
        set_listed(&mut self.agenda.drafts, turn.id, turn.phase.is_pending() && !turn.phase.blocks_thread());
        self.put(&turn.id, turn);
        if turn.proposal.revision() > 1 && !turn.phase.is_pending() && turn.phase != Phase::Partial {
            self.delete::<UnsavedResolutions>(&turn.id);
        }
        let change = EventKind::Turn { id: turn.id.to_string(), state: turn.phase.state(), phase: turn.stage() };
        self.announce(&turn.thread, change);
        self.index_turn(turn);
        if matches!(turn.phase, Phase::Applied | Phase::Reverted) {
            // A record that cannot be read is being replaced, and then there is no telling how it was.
            let was_applied =
                self.journal.get::<Turn>(&turn.id).is_ok_and(|old| old.is_some_and(|old| old.phase == Phase::Applied));
            if was_applied != (turn.phase == Phase::Applied) {
                self.put(&{ self.agenda.events }, &TurnMoved { turn: turn.id, was_applied });
            }
        }
    }

    /// Writes a turn that has just been rejected. A later turn may be using the workspace, so the turn's writes are taken
    /// out of the scratch when the next turn begins. Where that takes more than its own writes, the turn gets a warning.
    pub fn put_rejected(&mut self, turn: &mut Turn) -> Result<()> {
        // A turn of an earlier format has only the list of its scratch.
        let whole = || ScratchUndo { lost: turn.scratch.clone(), ..ScratchUndo::default() };
        let undo = turn.proposal.scratch_undo.take().unwrap_or_else(whole);
        if !undo.lost.is_empty() {
            let message = "The turn's own writes to these ignored paths cannot be told from earlier turns'. The thread \
                           drops all of them, and sees your files there again:";
            let paths = undo.lost.clone();
            turn.warnings.push(Warning::new(WarningCode::ScratchDropped, message, paths));
        }
        if undo.paths().next().is_some() {
            turn.proposal.scratch_undo = Some(undo);
            self.update_thread(&turn.thread, |thread| thread.rejected.push(turn.id))?;
        }
        self.put_turn(turn);
        self.tell_continued(turn, Event::HandBack)
    }

    /// Removes a turn that came to nothing, so that its number is used again.
    pub fn forget_turn(&mut self, turn: &Turn) {
        set_listed(&mut self.agenda.pending, turn.id, false);
        set_listed(&mut self.agenda.drafts, turn.id, false);
        self.delete::<Turn>(&turn.id);
        self.announce(&turn.thread, EventKind::TurnForgotten { id: turn.id.to_string() });
    }

    /// Gives `event` to the turn that `turn` continues, if that one is still waiting for `turn` to end.
    pub fn tell_continued(&mut self, turn: &Turn, event: Event) -> Result<()> {
        if let Some(mut earlier) = self.journal.continued_by(turn)?
            && earlier.successor == Some(turn.id)
            && let Some((phase, _)) = earlier.phase.on(event)
        {
            earlier.phase = phase;
            if event != Event::Supersede {
                earlier.successor = None;
            }
            self.put_turn(&earlier);
        }
        Ok(())
    }

    pub fn put_thread(&mut self, name: &ThreadName, thread: &Thread) {
        set_listed(&mut self.agenda.queues, name.clone(), !thread.queue.waiting().is_empty());
        self.put(name.as_str(), thread);
    }

    /// Reads a thread's record, changes it and writes it. An edit can do this once for each thread.
    pub fn update_thread(&mut self, name: &ThreadName, change: impl FnOnce(&mut Thread)) -> Result<()> {
        let mut thread = self.journal.thread(name)?;
        change(&mut thread);
        self.put_thread(name, &thread);
        Ok(())
    }

    pub fn put_message(&mut self, message: &Message) {
        self.put(&message.id, message);
        if let Some(delivery) = &message.delivery {
            self.put(delivery.as_str(), &Delivery(message.id));
        }
        self.announce(&message.thread, EventKind::Message { id: message.id.to_string(), state: message.state() });
    }

    pub fn put_output(&mut self, turn: TurnId, output: &Output) {
        self.put(&turn, output);
    }

    pub fn delete_output(&mut self, turn: TurnId) {
        self.delete::<Output>(&turn);
    }

    /// Brings the agenda and the index of paths up to date with an operation.
    pub(crate) fn list_operation(&mut self, operation: &Operation) {
        self.index_operation(operation);
        set_listed(&mut self.agenda.recovery, operation.id, operation.state == OperationState::RecoveryRequired);
        set_listed(&mut self.agenda.rescued, operation.id, !operation.rescued.is_empty() && !operation.dismissed);
    }

    /// Writes an operation whose state has not changed. For a new state, see [`Self::record_outcome`].
    pub fn put_operation(&mut self, operation: &Operation) {
        self.list_operation(operation);
        self.put(&operation.id, operation);
    }

    pub fn put_plan(&mut self, plan: &Plan) {
        self.put(&plan.id, plan);
    }

    pub fn put_claim(&mut self, key: &str, claim: &Claim) {
        self.put(key, claim);
    }

    pub fn put_snapshot(&mut self, snapshot: &Snapshot) {
        self.put(&snapshot.id, snapshot);
    }

    pub fn put_interlude(&mut self, interlude: &Interlude) {
        self.put(interlude.turn.thread.as_str(), interlude);
    }

    pub fn delete_interlude(&mut self, thread: &ThreadName) {
        self.delete::<Interlude>(thread.as_str());
    }

    pub fn put_binding(&mut self, binding: &Binding) {
        self.put(ONLY, binding);
    }

    pub fn put_handover(&mut self, operation: OpId, handover: &Handover) {
        self.put(&operation, handover);
    }

    /// Records how a turn's conflict with the `unsaved` text at `path` is resolved.
    pub fn put_unsaved_resolution(
        &mut self,
        turn: TurnId,
        path: &RelPath,
        unsaved: &[u8],
        resolved: Bytes,
    ) -> Result<()> {
        let UnsavedResolutions(mut all) = self.journal.get(&turn)?.unwrap_or_default();
        all.retain(|(own, ..)| own != path);
        all.push((path.clone(), BlobId::of(unsaved), resolved));
        self.put(&turn, &UnsavedResolutions(all));
        Ok(())
    }
}
