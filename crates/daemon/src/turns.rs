//! Requests that begin and end turns.

use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::time::SystemTime;

use neuron_model::api::{Abandon, ApiError, Begin, End, ErrorCode, FindWorkspace, Reject, TurnDoc, Workspace};
use neuron_model::lifecycle::{Event, Phase};
use neuron_model::{Bytes, Operation, Turn, TurnId, TurnState};

use crate::Answer;
use crate::book::Durability;
use crate::dispatch::Call;
use crate::project::{Lease, Locked};
use crate::service::Service;

pub fn thread_busy(turn: &Turn) -> ApiError {
    let (id, thread) = (turn.id, &turn.thread);
    let (state, hint) = match turn.phase {
        Phase::Held => {
            ("held", format!("run `neuron-store accept {id}` or `neuron-store reject {id}`, or use another --thread"))
        }
        _ => ("running", "wait for it, or use another --thread".into()),
    };
    ApiError::new(ErrorCode::ThreadBusy, format!("{id} is {state} in thread {thread}")).hint(hint)
}

pub fn wrong_state(turn: &Turn, wanted: &str) -> ApiError {
    let state = serde_json::to_value(turn.phase.state()).unwrap_or_default();
    ApiError::new(
        ErrorCode::InvalidState,
        format!("{} is {}, not {wanted}", turn.id, state.as_str().unwrap_or_default()),
    )
}

impl Service {
    pub fn begin(&self, request: Begin, call: &mut Call) -> Answer<Workspace> {
        let project = self.locate(&request.place, true)?;
        project.all_relative(&request.place, &request.include)?;
        let mut locked = self.lock(&project)?;
        locked.refuse_if_torn()?;
        if let Some(turn) = locked.blocker(&request.thread)? {
            return Err(thread_busy(&turn));
        }
        if request.rescan {
            locked.working.scanner.doubt_everything();
        }
        let scan = locked.catch_up(&call.progress)?.stable()?;
        let turn = Turn {
            id: TurnId(locked.last_number::<Turn>()? + 1),
            thread: request.thread,
            phase: Phase::Running,
            message: request.message,
            started: SystemTime::now().into(),
            exit_code: None,
            base: scan.listing.tree,
            result: scan.listing.tree,
            changes: Vec::new(),
            reasons: Vec::new(),
            scratch: Vec::new(),
            heads: scan.heads(&locked.root),
            git: Vec::new(),
            operation: None,
            last_move: None,
            pinned: false,
            expired: false,
        };
        let paths = |list: &[Bytes]| list.iter().map(|path| path.as_path().to_owned()).collect::<Vec<PathBuf>>();
        let mut workspace = locked.open_workspace(&turn, &scan, &paths(&request.caches), &paths(&request.hidden))?;
        locked.write(Durability::Lazy, |edit| {
            let mut thread = edit.book.thread(&turn.thread)?;
            if !std::mem::take(&mut thread.unwanted).is_empty() {
                edit.put(turn.thread.as_str(), &thread);
            }
            edit.put_turn(&turn);
            Ok(())
        })?;
        project.running.lock().insert(turn.id, request.leased);
        call.lease = request.leased.then(|| Lease { project: project.clone(), turn: turn.id });
        workspace.turn.path = (!request.leased).then(|| workspace.view.clone());
        Ok(workspace)
    }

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
            let (mut turn, leased) = locked.stop_running(request.turn)?;
            turn.exit_code = request.exit_code;
            let last_operation = locked.last_number::<Operation>()?;
            let driven = locked.drive(&mut turn, request.policy.map_or(Event::Interrupted, Event::Succeeded), &include);
            if driven.is_err() {
                locked.project.unsettled.store(true, SeqCst);
            }
            if !leased {
                // Its writers were not ours to end, so this mount is never used again.
                locked.working.views.remove(&turn.thread);
            }
            let mut document = TurnDoc { failure: driven.unwrap_or_else(Some), ..turn.into() };
            for id in locked.agenda()?.rescued.into_iter().filter(|id| id.0 > last_operation) {
                document
                    .rescued
                    .extend(locked.named::<Operation>(&id)?.rescued.into_iter().map(|rescued| (id, rescued.path)));
            }
            Ok(document)
        })
    }

    pub fn abandon(&self, request: Abandon) -> Answer<()> {
        self.with_lock(&request.place, |locked| {
            let (mut turn, _) = locked.stop_running(request.turn)?;
            // Whatever the client believes, a turn that wrote something is kept.
            locked.drive(&mut turn, Event::Interrupted, &[])?;
            if turn.phase == Phase::NoChange {
                locked.write(Durability::Lazy, |edit| {
                    edit.forget_turn(turn.id);
                    Ok(())
                })?;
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
    /// Returns the turn, and whether a connection held it.
    fn stop_running(&self, id: TurnId) -> Answer<(Turn, bool)> {
        let turn: Turn = self.find(&id)?;
        let leased = self.project.running.lock().remove(&id);
        leased.map(|leased| (turn.clone(), leased)).ok_or_else(|| wrong_state(&turn, "running"))
    }
}
