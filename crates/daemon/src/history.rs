//! What an operation's outcome means for turns and undo stacks. It is written in the same batch as the outcome.

use neuron_model::api::Happening;
use neuron_model::lifecycle::Event;
use neuron_model::{Mark, Operation, OperationState, Result, Route, StackMove, Turn, Verb};

use crate::book::{Cell, cell_key};
use crate::edit::Edit;
use crate::editor::Handover;

pub fn event_of(mark: &Mark) -> Event {
    if mark.applied { Event::Landed } else { Event::TakenBack }
}

impl Edit<'_> {
    /// Called whenever the operation's record is written. Its effects happen when its state changes, hence once.
    pub fn chronicle(&mut self, operation: &Operation) -> Result<()> {
        self.list_operation(operation);
        let was = self.book.get::<Operation>(&operation.id)?.map(|stored| stored.state);
        if was == Some(operation.state) {
            return Ok(());
        }
        self.announce(&operation.history.thread, Happening::operation(operation.id, operation.state));
        let is_settled = matches!(operation.state, OperationState::Committed | OperationState::RolledBack);
        if is_settled && operation.receipts.iter().any(|receipt| receipt.route != Route::Disk) {
            self.batch.delete::<Handover>(self.book.project, &operation.id);
        }
        match operation.state {
            OperationState::Applying => Ok(()),
            OperationState::Committed => self.commit(operation),
            OperationState::RolledBack => self.tell_turns(operation, |_| Event::RolledBack),
            OperationState::RecoveryRequired => self.tell_turns(operation, |_| Event::Torn),
        }
    }

    fn tell_turns(&mut self, operation: &Operation, event: impl Fn(&Mark) -> Event) -> Result<()> {
        for mark in &operation.history.marks {
            let mut turn: Turn = self.book.named(&mark.turn)?;
            let Some((phase, _)) = turn.phase.on(event(mark)) else { continue };
            turn.phase = phase;
            if operation.state == OperationState::Committed {
                turn.reasons.retain(|reason| !reason.code.blocks());
                turn.last_move = operation.history.subject.map(|_| operation.id).or(turn.last_move);
                let unsaved = operation.receipts.iter().filter(|receipt| mark.applied && !receipt.saved);
                let is_own = |path: &_| turn.changes.iter().any(|change| change.path == *path);
                turn.proposal.unsaved = unsaved.map(|receipt| receipt.action.path.clone()).filter(is_own).collect();
                if mark.applied && operation.history.subject == Some(turn.id) {
                    self.book.note_landing(&mut turn, operation);
                }
            }
            if operation.verb == Verb::Accept {
                turn.operation = (operation.state != OperationState::RolledBack).then_some(operation.id);
            }
            self.put_turn(&turn);
        }
        Ok(())
    }

    fn commit(&mut self, operation: &Operation) -> Result<()> {
        self.tell_turns(operation, event_of)?;
        let name = &operation.history.thread;
        let mut thread = self.book.thread(name)?;
        let cell = match operation.history.stack {
            StackMove::Settle(torn) => return self.settle(self.book.named(&torn)?, operation),
            StackMove::Push => {
                (thread.cursor, thread.depth) = (thread.cursor + 1, thread.cursor + 1);
                thread.cursor - 1
            }
            StackMove::Forward => {
                thread.cursor += 1;
                thread.cursor - 1
            }
            StackMove::Back => {
                thread.cursor = thread.cursor.saturating_sub(1);
                thread.cursor
            }
        };
        thread.version += 1;
        if let Some(switch) = operation.history.switch {
            self.switch(name, &mut thread, switch)?;
        }
        self.put(cell_key(name, cell).as_str(), &Cell(operation.id));
        self.put_thread(name, &thread);
        Ok(())
    }

    /// A finished operation counts as committed, less the paths that were left alone, and can be undone as a whole.
    fn settle(&mut self, mut torn: Operation, by: &Operation) -> Result<()> {
        torn.state = if by.verb == Verb::Finish { OperationState::Committed } else { OperationState::RolledBack };
        torn.skipped.clone_from(&by.skipped);
        if torn.state == OperationState::Committed {
            torn.receipts.retain(|receipt| by.skipped.binary_search(&receipt.action.path).is_err());
            (torn.reasons, torn.failure) = (Vec::new(), None);
            for receipt in torn.receipts.iter_mut().filter(|receipt| receipt.route != Route::Editor) {
                let at = by.receipts.binary_search_by(|later| later.action.path.cmp(&receipt.action.path));
                match at.map(|at| &by.receipts[at]) {
                    Ok(later) if later.route != Route::Disk || receipt.route != Route::Disk => *receipt = later.clone(),
                    Err(_) if receipt.route == Route::Unconfirmed => {
                        // It was found made: in a buffer that is still unsaved, or else in the file.
                        (receipt.route, receipt.saved) =
                            (Route::Editor, by.history.unsaved.binary_search(&receipt.action.path).is_err());
                    }
                    _ => {}
                }
            }
        }
        self.chronicle(&torn)?;
        self.put_operation(&torn);
        // An earlier attempt to settle it may have been torn as well. There is nothing left for that one to decide.
        for id in self.agenda.recovery.clone() {
            let attempt: Operation = self.book.named(&id)?;
            if attempt.history.stack == StackMove::Settle(torn.id) {
                self.put_operation(&Operation { state: OperationState::RolledBack, ..attempt });
            }
        }
        Ok(())
    }
}
