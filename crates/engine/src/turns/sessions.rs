//! Sessions: one run of an agent or a shell, in which turns end and begin while its processes live on.
//!
//! A session has a running turn or an interlude whenever its workspace takes writes, so no write in its workspace is without a record.

use neuron_journal::{Durability, Interlude};
use neuron_model::api::{Begin, NextInSession, StepDoc, TurnDoc, TurnEnding, WorkspaceDoc};
use neuron_model::lifecycle::Event;
use neuron_model::{AfterInterruption, Result, ThreadName, Turn, TurnState};
use neuron_workspace::Processes;

use super::capture::has_added_anything;
use super::interludes::{Ended, Keep, begin_interlude, end_interlude, turn_to_continue};
use super::lifecycle::{advance, end_turn, stop_running};
use super::scratch_drops::warn_again;
use super::starting::begin::begin;
use crate::base::Answer;
use crate::base::context::Context;
use crate::projects::activity::Session;
use crate::projects::locked::Locked;

/// Ends the session's turn or interlude, and begins what `sequel` asks for. The session's processes are stopped.
pub fn step(
    locked: &mut Locked<'_>,
    session: &Session,
    ending: TurnEnding,
    sequel: NextInSession,
    context: &Context,
) -> Answer<StepDoc> {
    let (activity, thread) = (&locked.project.activity, &session.begin.thread);
    let ended = end_current(locked, session, ending).inspect_err(|_| activity.abandon_session(thread))?;
    let mut step = StepDoc { ended, begun: None, refusal: None };
    // A turn that could not be captured still needs the workspace as it is.
    let is_uncaptured = locked.journal.blocker(thread)?.is_some_and(|turn| turn.phase.is_running());
    if matches!(sequel, NextInSession::Close {}) || is_uncaptured {
        activity.session_closed(thread);
        step.refusal = step.ended.as_ref().and_then(|turn| turn.failure.clone());
        return Ok(step);
    }
    let mut session = session.clone();
    if let Some(turn) = &step.ended
        && goes_on_from(&session, turn)
    {
        session.begin.on = Some(turn.id);
    }
    let session = &mut session;
    let is_pause = matches!(sequel, NextInSession::Pause {});
    if let NextInSession::Turn { message } = sequel {
        match begin_next(locked, session, message, context) {
            Ok(turn) => step.begun = Some(turn),
            Err(refusal) => step.refusal = Some(refusal),
        }
    }
    session.turn = step.begun.as_ref().map(|turn| turn.id);
    activity.update_session(thread, |current| current.clone_from(session));
    if step.begun.is_none()
        && !is_pause
        && let Err(refusal) = begin_interlude(locked, session, &context.progress)
    {
        step.refusal.get_or_insert(refusal);
    }
    Ok(step)
}

/// Whether the caller has a session in the thread, with neither a turn nor an interlude.
pub fn is_own_paused_session(locked: &Locked<'_>, thread: &ThreadName, context: &Context) -> Result<bool> {
    let session = locked.project.activity.session_in(thread);
    let has_no_turn = session.is_some_and(|session| session.client == context.client && session.turn.is_none());
    Ok(has_no_turn && locked.journal.get::<Interlude>(thread.as_str())?.is_none())
}

/// Whether the session's next turn starts on top of `ended`, although that was interrupted.
fn goes_on_from(session: &Session, ended: &TurnDoc) -> bool {
    session.named_policy.interrupted == AfterInterruption::Continue
        && ended.state == TurnState::Draft
        && ended.failure.is_none()
}

/// `None` if the turn or interlude changed nothing, and leaves no record.
fn end_current(locked: &mut Locked<'_>, session: &Session, ending: TurnEnding) -> Answer<Option<TurnDoc>> {
    let keep = if ending.keep { Keep::Always } else { Keep::IfChanged };
    let ended = match session.turn {
        Some(id) => {
            let (turn, _) = stop_running(locked, id)?;
            forget_if_unchanged(locked, turn, keep)?
        }
        None => end_interlude(locked, &session.begin.thread, keep)?,
    };
    let (mut turn, policy) = match ended {
        Ended::Nothing => return Ok(None),
        Ended::Turn(turn) => (turn, ending.succeeded.then_some(session.policy)),
        Ended::Draft(turn) => (turn, None),
    };
    if let Some(message) = ending.message {
        turn.message = message;
    }
    turn.exit_code = ending.exit_code;
    // The next turn goes on from this one, so this one takes the place of the turn that it continues.
    if session.turn.is_some() && turn.origin.policy.interrupted == AfterInterruption::Continue {
        turn.origin.yields = false;
    }
    let include = locked.project.paths.all_relative(&session.begin.place, &session.begin.include)?;
    end_turn(locked, turn, policy, &include).map(Some)
}

fn forget_if_unchanged(locked: &mut Locked<'_>, mut turn: Turn, keep: Keep) -> Answer<Ended> {
    if keep == Keep::Always || has_added_anything(locked, &turn)? {
        return Ok(Ended::Turn(turn));
    }
    turn.origin.yields = true;
    advance(locked, &mut turn, Event::Interrupted)?;
    locked.journal.write(Durability::Lazy, |edit| {
        edit.forget_turn(&turn);
        edit.update_thread(&turn.thread, |thread| warn_again(thread, &turn))
    })?;
    Ok(Ended::Nothing)
}

fn begin_next(locked: &mut Locked<'_>, session: &mut Session, message: String, context: &Context) -> Answer<TurnDoc> {
    let on = turn_to_continue(locked.journal, session)?.map(|turn| turn.id);
    let WorkspaceDoc { turn: begun, policy, .. } =
        begin(locked, Begin { message, on, ..session.begin.clone() }, Processes::Stopped, context)?;
    session.named_policy = policy;
    if !session.placeholders.is_empty() {
        let mut turn: Turn = locked.journal.require(&begun.id)?;
        turn.origin.placeholders.clone_from(&session.placeholders);
        locked.journal.save_turn(Durability::Lazy, &turn)?;
    }
    Ok(begun)
}
