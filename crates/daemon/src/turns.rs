//! Requests that end turns.

use std::sync::atomic::Ordering::SeqCst;

use neuron_model::api::{Abandon, ApiError, End, ErrorCode, FindWorkspace, Reject, TurnDoc, Workspace};
use neuron_model::lifecycle::{Event, Phase, Policy, Post};
use neuron_model::{Message, Operation, RelPath, Turn, TurnId, TurnState};

use crate::Answer;
use crate::book::Durability;
use crate::project::Locked;
use crate::service::Service;

pub fn thread_busy(turn: &Turn) -> ApiError {
    let (id, thread) = (turn.id, &turn.thread);
    let (state, hint) = match turn.phase {
        Phase::Held => (
            "held",
            format!(
                "run `neuron-store accept {id}` or `neuron-store reject {id}`, go on from it with --on {id}, or use another --thread"
            ),
        ),
        _ => ("running", "wait for it, or use another --thread".into()),
    };
    ApiError::new(ErrorCode::ThreadBusy, format!("{id} is {state} in thread {thread}")).hint(hint)
}

pub fn wrong_state(turn: &Turn, wanted: &str) -> ApiError {
    if let (Phase::Continued { .. }, Some(next)) = (turn.phase, turn.successor) {
        return ApiError::new(ErrorCode::ThreadBusy, format!("{next} is running on top of {}", turn.id))
            .hint("wait for it to end");
    }
    let state = serde_json::to_value(turn.phase.state()).unwrap_or_default();
    ApiError::new(
        ErrorCode::InvalidState,
        format!("{} is {}, not {wanted}", turn.id, state.as_str().unwrap_or_default()),
    )
}

impl Service {
    pub fn workspace(&self, request: FindWorkspace) -> Answer<Workspace> {
        self.with_lock(&request.place, |locked| {
            let turn: Turn = locked.find(&request.turn)?;
            let is_open = locked.project.running.lock().get(&turn.id) == Some(&false);
            let workspace = locked.working.views.get(&turn.thread).and_then(|kept| kept.workspace.clone());
            let mut workspace = workspace.filter(|_| is_open).ok_or_else(|| wrong_state(&turn, "an open workspace"))?;
            workspace.turn.path = Some(workspace.view.clone());
            Ok(workspace)
        })
    }

    pub fn end(&self, request: End) -> Answer<TurnDoc> {
        self.with_lock(&request.place, |locked| {
            let include = locked.project.all_relative(&request.place, &request.include)?;
            let flushed = locked.flush_workspace(request.turn);
            // A draft may be incomplete, and it must always be possible to discard a workspace.
            if request.policy.is_some() {
                flushed?;
            }
            let (mut turn, leased) = locked.stop_running(request.turn)?;
            turn.exit_code = request.exit_code;
            let policy = match locked.project.desk.lock().job_of(turn.id) {
                Some(job) => request.policy.filter(|_| !job.state.lock().cancelled).map(|_| turn.policy),
                None => request.policy,
            };
            let concluded = locked.wind_up(turn.clone(), policy, &include);
            if !leased {
                // Its writers were not ours to end, so this mount is never used again.
                locked.working.views.remove(&turn.thread);
            }
            concluded
        })
    }

    pub fn abandon(&self, request: Abandon) -> Answer<()> {
        self.with_lock(&request.place, |locked| {
            let (mut turn, _) = locked.stop_running(request.turn)?;
            turn.origin.yields = true;
            // Whatever the client believes, a turn that wrote something is kept.
            locked.drive(&mut turn, Event::Interrupted, &[])?;
            if turn.phase == Phase::NoChange {
                locked.write(Durability::Lazy, |edit| {
                    edit.forget_turn(&turn);
                    let Some(id) = turn.origin.message.filter(|_| !turn.origin.is_repair) else { return Ok(()) };
                    let mut thread = edit.book.thread(&turn.thread)?;
                    thread.queue.on(Post::Returned, id);
                    edit.put_thread(&turn.thread, &thread);
                    edit.put_message(&Message { turn: None, ..edit.book.named(&id)? });
                    Ok(())
                })?;
                locked.project.desk.lock().job_of(turn.id).inspect(|job| job.state.lock().turn = None);
            }
            Ok(())
        })
    }

    pub fn reject(&self, request: Reject) -> Answer<TurnDoc> {
        self.with_lock(&request.place, |locked| {
            let mut turn: Turn = locked.find(&request.turn)?;
            if turn.phase == Phase::Running && !locked.project.running.lock().contains_key(&turn.id) {
                // Its capture keeps failing, and this is the way to give up on it.
                turn.phase = Phase::Capturing { publish: None };
            }
            match turn.phase.on(Event::Reject) {
                Some(_) => drop(locked.drive(&mut turn, Event::Reject, &[])?),
                None if turn.phase == Phase::Rejected => {}
                None if turn.phase.state() == TurnState::Applied => {
                    return Err(wrong_state(&turn, "held or a draft")
                        .hint(format!("`neuron-store revert {}` takes it back", turn.id)));
                }
                None => return Err(wrong_state(&turn, "held or a draft")),
            }
            Ok(turn.into())
        })
    }
}

impl Locked<'_> {
    /// Captures a turn that has stopped running, and publishes it unless `policy` is `None`.
    pub fn wind_up(&mut self, mut turn: Turn, policy: Option<Policy>, include: &[RelPath]) -> Answer<TurnDoc> {
        let last_operation = self.last_number::<Operation>()?;
        let driven = self.drive(&mut turn, policy.map_or(Event::Interrupted, Event::Succeeded), include);
        if driven.is_err() {
            self.project.unsettled.store(true, SeqCst);
        }
        self.report(TurnDoc { failure: driven.unwrap_or_else(Some), ..turn.into() }, last_operation)
    }

    /// Adds the saves that operations after `last_operation` rescued.
    pub fn report(&self, mut document: TurnDoc, last_operation: u64) -> Answer<TurnDoc> {
        for id in self.agenda()?.rescued.into_iter().filter(|id| id.0 > last_operation) {
            document
                .rescued
                .extend(self.named::<Operation>(&id)?.rescued.into_iter().map(|rescued| (id, rescued.path)));
        }
        Ok(document)
    }

    pub fn running(&self, id: TurnId) -> Answer<Turn> {
        let turn: Turn = self.find(&id)?;
        if self.project.running.lock().contains_key(&id) { Ok(turn) } else { Err(wrong_state(&turn, "running")) }
    }

    /// Returns the turn, and whether a connection held it.
    pub fn stop_running(&self, id: TurnId) -> Answer<(Turn, bool)> {
        let turn: Turn = self.find(&id)?;
        let leased = self.project.running.lock().remove(&id);
        leased.map(|leased| (turn.clone(), leased)).ok_or_else(|| wrong_state(&turn, "running"))
    }
}
