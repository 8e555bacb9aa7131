//! Sessions: one run of an agent or a shell, in which turns end and begin while its processes live on.
//!
//! A session always has either a running turn or an [interlude](crate::interludes), so no write in its view is without
//! a record. It lasts as long as its connection.

use std::sync::atomic::Ordering::SeqCst;

use neuron_model::api::{ApiError, Begin, ErrorCode, OpenSession, Sequel, StepDoc, StepSession, TurnDoc, TurnEnding};
use neuron_model::lifecycle::{Event, Phase, Policy};
use neuron_model::{RelPath, Result, Turn, TurnId};
use neuron_worktree::Progress;

use crate::Answer;
use crate::book::Durability;
use crate::capture_limits::is_captured_in_part;
use crate::dispatch::Call;
use crate::lease::{ConnectionId, Held, Lease};
use crate::project::Locked;
use crate::service::Service;

#[derive(Clone)]
pub struct Session {
    pub connection: ConnectionId,
    /// `None` in an interlude.
    pub turn: Option<TurnId>,
    /// How its first turn began.
    pub begin: Begin,
    pub placeholders: Vec<RelPath>,
    policy: Policy,
}

impl Service {
    pub fn open_session(&self, OpenSession { turn, begin, policy }: OpenSession, call: &mut Call) -> Answer<()> {
        let project = self.locate(&begin.place, false)?;
        let locked = self.lock(&project)?;
        let mut turn = locked.running(turn)?;
        project.refuse_if_occupied(&turn.thread)?;
        turn.origin.yields = true;
        locked.save(Durability::Lazy, &turn)?;
        let (thread, on, placeholders) = (turn.thread, turn.origin.continues, turn.origin.placeholders);
        let begin = Begin { thread: thread.clone(), on, leased: true, ticket: None, ..*begin };
        let session = Session { connection: call.connection, turn: Some(turn.id), begin, placeholders, policy };
        project.desk.lock().sessions.insert(thread.clone(), session);
        call.lease = Some(Lease { project: project.clone(), held: Held::Session(thread) });
        Ok(())
    }

    pub fn step_session(&self, request: StepSession, call: &Call) -> Answer<StepDoc> {
        let StepSession { place, thread, parting, sequel } = request;
        self.with_lock(&place, |locked| {
            let project = locked.project;
            let session = project.desk.lock().sessions.get(&thread).cloned();
            let session = session.filter(|session| session.connection == call.connection).ok_or_else(|| {
                ApiError::new(ErrorCode::InvalidState, format!("this connection has no session in thread {thread}"))
                    .hint("leave this run and start it again; `neuron-store status` shows what was kept")
            })?;
            let ended = locked.end_stretch(&session, parting).inspect_err(|_| _ = project.orphan_session(&thread))?;
            let mut step = StepDoc { ended, begun: None, refusal: None };
            // A turn that could not be captured still needs the view as it is.
            if matches!(sequel, Sequel::Close {})
                || locked.blocker(&thread)?.is_some_and(|turn| turn.phase.is_running())
            {
                project.desk.lock().sessions.remove(&thread);
                step.refusal = step.ended.as_ref().and_then(|turn| turn.failure.clone());
                return Ok(step);
            }
            if let Sequel::Turn { message } = sequel {
                match locked.begin_next(&session, message, &call.progress) {
                    Ok(turn) => step.begun = Some(turn),
                    Err(refusal) => step.refusal = Some(refusal),
                }
            }
            let turn = step.begun.as_ref().map(|turn| turn.id);
            project.desk.lock().sessions.entry(thread.clone()).and_modify(|session| session.turn = turn);
            if turn.is_none() {
                step.refusal = step.refusal.or(locked.begin_interlude(&session, &call.progress).err());
            }
            Ok(step)
        })
    }
}

impl Locked<'_> {
    /// The held turn, or the draft that the session was started on, which its next turn continues.
    pub fn foundation(&self, session: &Session) -> Result<Option<Turn>> {
        let draft = session.begin.on.map(|id| self.named::<Turn>(&id)).transpose()?;
        Ok(self.blocker(&session.begin.thread)?.or(draft.filter(|turn| turn.phase == Phase::Draft)))
    }

    /// Whether a running turn has changed a file or a git ref since it began, or may have. It closes the view.
    pub fn has_added(&mut self, turn: &Turn) -> Result<bool> {
        let mut trial = turn.clone();
        self.ending_turn(&trial.thread.clone(), |locked| locked.capture(&mut trial, &[]))?;
        Ok(trial.result != turn.origin.start.unwrap_or(turn.base)
            || !trial.git.is_empty()
            || is_captured_in_part(&trial))
    }

    fn end_stretch(&mut self, session: &Session, parting: TurnEnding) -> Answer<Option<TurnDoc>> {
        let TurnEnding { mut succeeded, keep, message, exit_code } = parting;
        let mut turn = match session.turn {
            Some(id) => self.stop_running(id)?.0,
            None => match self.end_interlude(&session.begin.thread, keep)? {
                Some((turn, fits)) => {
                    succeeded &= fits;
                    turn
                }
                None => return Ok(None),
            },
        };
        if !keep && session.turn.is_some() && !self.has_added(&turn)? {
            turn.origin.yields = true;
            self.drive(&mut turn, Event::Interrupted, &[])
                .inspect_err(|_| self.project.unsettled.store(true, SeqCst))?;
            self.write(Durability::Lazy, |edit| {
                edit.forget_turn(&turn);
                Ok(())
            })?;
            return Ok(None);
        }
        (turn.message, turn.exit_code) = (message.unwrap_or(turn.message), exit_code);
        let include = self.project.all_relative(&session.begin.place, &session.begin.include)?;
        self.wind_up(turn, succeeded.then_some(session.policy), &include).map(Some)
    }

    fn begin_next(&mut self, session: &Session, message: String, progress: &Progress) -> Answer<TurnDoc> {
        let on = self.foundation(session)?.map(|turn| turn.id);
        let begun = self.begin(Begin { message, on, ..session.begin.clone() }, true, progress)?.turn;
        if !session.placeholders.is_empty() {
            let mut turn: Turn = self.named(&begun.id)?;
            turn.origin.placeholders.clone_from(&session.placeholders);
            self.save(Durability::Lazy, &turn)?;
        }
        Ok(begun)
    }
}
