//! Accepting one of several tries at a task rejects the others.

use neuron_journal::{Durability, Journal};
use neuron_model::lifecycle::{Event, QueueEvent};
use neuron_model::{Attempt, Message, Result, Turn};

use crate::projects::locked::Locked;
use crate::providers::job::Termination;

/// The newest turn of the try that `message` began. `None` if it has not begun.
pub fn newest_turn(journal: Journal<'_>, message: &Message) -> Result<Option<Turn>> {
    message.turn.map(|id| journal.last_of_chain(journal.require(&id)?)).transpose()
}

/// If one of the tries has been published: rejects those that wait, and cancels those that run or are queued.
pub fn reject_others(locked: &Locked<'_>, attempt: Attempt) -> Result<()> {
    let (journal, mut tries) = (locked.journal, Vec::new());
    for id in attempt.messages() {
        let message: Message = journal.require(&id)?;
        tries.push((newest_turn(journal, &message)?, message));
    }
    if !tries.iter().any(|(turn, _)| turn.as_ref().is_some_and(|turn| turn.operation.is_some())) {
        return Ok(());
    }
    journal.write(Durability::Synced, |edit| {
        for (turn, message) in tries {
            match turn {
                Some(turn) if turn.phase.is_running() => {
                    // Its job's end brings it back here, as a draft.
                    if let Some(job) = locked.project.providers.job_of(turn.id) {
                        job.cancel(Termination::Graceful);
                    }
                }
                Some(mut turn) => {
                    if let Some((phase, _)) = turn.phase.on(Event::Reject) {
                        turn.phase = phase;
                        edit.put_rejected(&mut turn)?;
                    }
                }
                None if message.cancelled => {}
                None => {
                    edit.update_thread(&message.thread, |thread| {
                        thread.queue.on(QueueEvent::Cancelled, message.id);
                    })?;
                    edit.put_message(&Message { cancelled: true, ..message });
                }
            }
        }
        Ok(())
    })
}
