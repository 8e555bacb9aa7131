//! What a request, a plan or an operation must have to itself.

use neuron_journal::Journal;
use neuron_model::api::PlanRequest;
use neuron_model::{History, Id, Message, OpId, Operation, Plan, Result, Turn, TurnId, Verb};

use crate::base::reservations::Resource;

/// The thread of a turn. A record that cannot be read gives nothing here, and an error to the request that needs it.
pub fn thread_of_turn(journal: Journal<'_>, id: TurnId) -> Vec<Resource> {
    Vec::from_iter(journal.get::<Turn>(&id).ok().flatten().map(|turn| Resource::Thread(turn.thread)))
}

/// As [`thread_of_turn`], for an operation.
pub fn thread_of_operation(journal: Journal<'_>, id: OpId) -> Vec<Resource> {
    let operation = journal.get::<Operation>(&id).ok().flatten();
    Vec::from_iter(operation.map(|operation| Resource::Thread(operation.history.thread)))
}

/// What must be at rest before a plan is made for `request`.
pub fn of_request(journal: Journal<'_>, request: &PlanRequest) -> Vec<Resource> {
    use PlanRequest::*;
    match request {
        &Accept { turn: Some(turn), .. } | &Reapply { turn, .. } => thread_of_turn(journal, turn),
        Accept { turn: None, thread, .. }
        | Undo { thread, .. }
        | Redo { thread, .. }
        | Restore { thread, .. }
        | Save { thread, .. }
        | Autosave { thread, .. }
        | Write { thread, .. }
        | Move { thread, .. }
        | Remove { thread, .. } => vec![Resource::Thread(thread.clone())],
        Revert { id, .. } => match id.parse() {
            Ok(Id::Turn(id)) => thread_of_turn(journal, id),
            Ok(Id::Operation(id)) => thread_of_operation(journal, id),
            _ => Vec::new(),
        },
        // These may move the turns of any thread.
        Rewind { .. } | Align { .. } | Finish { .. } | Rollback { .. } => vec![Resource::Project],
    }
}

/// What must be at rest before the kept plan with this id, or this start of an id, is looked at.
pub fn of_kept_plan(journal: Journal<'_>, id: &str) -> Vec<Resource> {
    match journal.find_plan(id) {
        Ok(Plan { verb: Verb::Rewind | Verb::Align | Verb::Finish | Verb::Rollback, .. }) => vec![Resource::Project],
        Ok(plan) => vec![Resource::Thread(plan.history.thread)],
        Err(_) => Vec::new(),
    }
}

/// The thread of a turn, and those of the other tries at its task, which applying the turn rejects.
pub fn of_publishing(journal: Journal<'_>, turn: &Turn) -> Result<Vec<Resource>> {
    let mut threads = vec![Resource::Thread(turn.thread.clone())];
    for id in turn.origin.attempt.into_iter().flat_map(|attempt| attempt.messages()) {
        threads.push(Resource::Thread(journal.require::<Message>(&id)?.thread));
    }
    Ok(threads)
}

/// What an operation changes besides its paths and the editors' buffers.
pub fn of_history(journal: Journal<'_>, verb: Verb, history: &History) -> Result<Vec<Resource>> {
    let mut resources = vec![Resource::Thread(history.thread.clone())];
    for mark in &history.marks {
        let turn: Turn = journal.require(&mark.turn)?;
        let threads =
            if verb == Verb::Accept { of_publishing(journal, &turn)? } else { vec![Resource::Thread(turn.thread)] };
        for thread in threads {
            if !resources.contains(&thread) {
                resources.push(thread);
            }
        }
    }
    if !history.git.is_empty() {
        resources.push(Resource::Git);
    }
    Ok(resources)
}

/// What an operation changes besides the editors' buffers.
pub fn of_operation(journal: Journal<'_>, operation: &Operation) -> Result<Vec<Resource>> {
    let mut resources = of_history(journal, operation.verb, &operation.history)?;
    resources.extend(operation.receipts.iter().map(|receipt| Resource::Path(receipt.action.path.clone())));
    Ok(resources)
}
