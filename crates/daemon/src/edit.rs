//! Changes to a project's records, with the agenda and the events that must be written beside them.

use neuron_model::api::{EventDoc, Happening};
use neuron_model::lifecycle::Phase;
use neuron_model::{Message, Operation, OperationState, ThreadName, Turn};
use neuron_store_db::{Batch, Record};

use crate::book::{Agenda, Book, Thread};
use crate::editor::Resolutions;

/// How many of a project's events are kept for clients that reconnect.
pub const KEPT_EVENTS: u64 = 10_000;

/// Reads through `book` do not see these changes yet.
pub struct Edit<'a> {
    pub book: Book<'a>,
    pub batch: &'a mut Batch,
    pub agenda: Agenda,
}

fn list<T: Ord>(sorted: &mut Vec<T>, item: T, belongs: bool) {
    match (sorted.binary_search(&item), belongs) {
        (Err(at), true) => sorted.insert(at, item),
        (Ok(at), false) => drop(sorted.remove(at)),
        _ => {}
    }
}

impl Edit<'_> {
    pub fn put<R: Record>(&mut self, key: &R::Key, record: &R) {
        self.batch.put(self.book.project, key, record);
    }

    pub fn put_turn(&mut self, turn: &Turn) {
        list(&mut self.agenda.pending, turn.id, turn.phase.is_pending());
        self.put(&turn.id, turn);
        if turn.proposal.revision() > 1 && !turn.phase.is_pending() && turn.phase != Phase::Partial {
            self.batch.delete::<Resolutions>(self.book.project, &turn.id);
        }
        self.announce(
            &turn.thread,
            Happening::Turn { id: turn.id.to_string(), state: turn.phase.state(), phase: turn.stage() },
        );
    }

    pub fn put_thread(&mut self, name: &ThreadName, thread: &Thread) {
        list(&mut self.agenda.queues, name.clone(), !thread.queue.waiting().is_empty());
        self.put(name.as_str(), thread);
    }

    pub fn put_message(&mut self, message: &Message) {
        self.put(&message.id, message);
        self.announce(&message.thread, Happening::Message { id: message.id.to_string(), state: message.state() });
    }

    /// An event is written with what it tells of, so there is never one without the other.
    pub fn announce(&mut self, thread: &ThreadName, change: Happening) {
        self.agenda.events += 1;
        let seq = self.agenda.events;
        self.put(&seq, &EventDoc { seq, thread: thread.clone(), change });
        if let Some(oldest @ 1..) = seq.checked_sub(KEPT_EVENTS) {
            self.batch.delete::<EventDoc>(self.book.project, &oldest);
        }
    }

    pub fn forget_turn(&mut self, turn: &Turn) {
        list(&mut self.agenda.pending, turn.id, false);
        self.batch.delete::<Turn>(self.book.project, &turn.id);
        self.announce(&turn.thread, Happening::TurnForgotten { id: turn.id.to_string() });
    }

    /// For an operation whose record somebody else adds to the batch.
    pub fn list_operation(&mut self, operation: &Operation) {
        list(&mut self.agenda.recovery, operation.id, operation.state == OperationState::RecoveryRequired);
        list(&mut self.agenda.rescued, operation.id, !operation.rescued.is_empty() && !operation.dismissed);
    }

    pub fn put_operation(&mut self, operation: &Operation) {
        self.list_operation(operation);
        self.put(&operation.id, operation);
    }
}
