//! Carries out the effects of a turn's state machine: capture, merge and apply.

use neuron_journal::{Durability, Journal};
use neuron_model::api::{ApiError, ErrorCode, TurnDoc};
use neuron_model::lifecycle::{Effect, Event, Obstacles, Phase, PublishMode, WaitEvent};
use neuron_model::{Operation, OperationState, Plan, Reason, ReasonCode, RelPath, Result, Turn, TurnId};

use super::capture::{capture, while_ending_turn};
use super::merging::landing::{merge_for_landing, outcome_of_merge};
use crate::base::Answer;
use crate::base::errors::wrong_state;
use crate::editors::buffers::Buffers;
use crate::editors::routing::route;
use crate::plans::apply::apply;
use crate::projects::activity::Runner;
use crate::projects::locked::Locked;

/// How a turn came to rest.
pub enum Rest {
    /// The turn is where its events have led it.
    Reached,
    /// Merging or applying failed with this error, and the turn has become a draft.
    Failed(ApiError),
}

/// What came of applying a merged turn.
enum Applied {
    /// The operation's outcome has moved the turn on in the journal.
    Recorded,
    /// Nothing of the plan is in the project, for the reason that the event gives.
    NotWritten(Event),
}

/// A turn whose command is running, for a request that needs one.
pub fn find_running(locked: &Locked<'_>, id: TurnId) -> Answer<Turn> {
    let turn = locked.journal.find(&id)?;
    match locked.project.activity.runner_of(id) {
        Some(_) => Ok(turn),
        None => Err(wrong_state(&turn, "running")),
    }
}

/// Notes that a turn's command has ended. Returns the turn, and who was running it.
pub fn stop_running(locked: &Locked<'_>, id: TurnId) -> Answer<(Turn, Runner)> {
    let turn = locked.journal.find(&id)?;
    match locked.project.activity.turn_stopped(id) {
        Some(runner) => Ok((turn, runner)),
        None => Err(wrong_state(&turn, "running")),
    }
}

/// Captures a turn that has stopped running. With a `policy` it is then published or held, and without one it becomes
/// a draft. A failure is reported in the document.
pub fn end_turn(
    locked: &mut Locked<'_>,
    mut turn: Turn,
    policy: Option<PublishMode>,
    include: &[RelPath],
) -> Answer<TurnDoc> {
    let last_operation = locked.last_operation()?;
    let failure =
        match advance_including(locked, &mut turn, policy.map_or(Event::Interrupted, Event::Succeeded), include) {
            Ok(Rest::Reached) => None,
            Ok(Rest::Failed(error)) | Err(error) => Some(error),
        };
    locked.core.relays.reset_contacts(locked.project.id, &turn.thread);
    Ok(with_rescued_saves(locked.journal, TurnDoc { failure, ..turn.into() }, last_operation)?)
}

/// Adds the saves that operations after `last_operation` rescued.
pub fn with_rescued_saves(journal: Journal<'_>, mut document: TurnDoc, last_operation: u64) -> Result<TurnDoc> {
    for id in journal.agenda()?.rescued.into_iter().filter(|id| id.0 > last_operation) {
        let operation: Operation = journal.require(&id)?;
        document.rescued.extend(operation.rescued.into_iter().map(|rescued| (id, rescued.path)));
    }
    Ok(document)
}

/// Gives `event` to the turn's state machine, and carries out the effects until the turn comes to rest.
///
/// After an error, a turn that was running is left for recovery. A held turn that is woken stays held, in the journal
/// too, until it is published: neither a crash nor a failure takes it out of line.
pub fn advance(locked: &mut Locked<'_>, turn: &mut Turn, event: Event) -> Answer<Rest> {
    advance_including(locked, turn, event, &[])
}

fn advance_including(locked: &mut Locked<'_>, turn: &mut Turn, event: Event, include: &[RelPath]) -> Answer<Rest> {
    if !turn.phase.is_running() {
        return run_effects(locked, turn, event, include);
    }
    let thread = turn.thread.clone();
    let rest = while_ending_turn(locked, &thread, |locked| run_effects(locked, turn, event, include));
    if rest.is_err() {
        locked.project.request_recovery();
    }
    rest
}

fn run_effects(locked: &mut Locked<'_>, turn: &mut Turn, mut event: Event, include: &[RelPath]) -> Answer<Rest> {
    let was_held = matches!(event, Event::Wake(_));
    if let Event::Succeeded(policy) | Event::Wake(policy) = event {
        turn.policy = policy;
    }
    let (mut merged, mut obstacles, mut rest) = (None, Obstacles::default(), Rest::Reached);
    loop {
        let (phase, effect) = turn.phase.on(event).ok_or_else(|| wrong_state(turn, "ready for that"))?;
        turn.phase = phase;
        let follows_capture = matches!(event, Event::Captured { .. } | Event::CapturedInPart);
        if follows_capture {
            save_captured(locked, turn)?;
        }
        let next = match effect {
            Some(Effect::Capture) => Ok(capture(locked, turn, include)?),
            Some(Effect::Merge) => merge_for_landing(locked, turn, was_held).map(|(found, buffers)| {
                obstacles = found.obstacles;
                merged = Some((found.plan, buffers));
                outcome_of_merge(turn)
            }),
            Some(Effect::Apply) => {
                let (plan, buffers) = merged.take().ok_or_else(|| wrong_state(turn, "merged"))?;
                match apply_merged(locked, turn, plan, buffers, if was_held { Phase::Held } else { phase }) {
                    Ok(Applied::Recorded) => return Ok(Rest::Reached),
                    Ok(Applied::NotWritten(event)) => Ok(event),
                    Err(error) if error.code == ErrorCode::RecoveryRequired => return Err(error),
                    Err(error) => Err(error),
                }
            }
            Some(Effect::DropScratch) => {
                locked.journal.write(Durability::Synced, |edit| edit.put_rejected(turn))?;
                return Ok(rest);
            }
            None if follows_capture => return Ok(rest),
            None => {
                save_at_rest(locked.journal, turn, obstacles)?;
                return Ok(rest);
            }
        };
        event = match next {
            Ok(event) => event,
            Err(error) if was_held => return Err(error),
            Err(error) => {
                rest = Rest::Failed(error);
                Event::Interrupted
            }
        };
    }
}

/// The first write after a capture. It makes the result the turn's.
fn save_captured(locked: &mut Locked<'_>, turn: &mut Turn) -> Result<()> {
    if turn.phase == Phase::NoChange {
        turn.proposal.scratch_undo = None;
    }
    let has_something_to_keep = turn.phase != Phase::NoChange || turn.origin.continues.is_some();
    locked.journal.write(if has_something_to_keep { Durability::Synced } else { Durability::Lazy }, |edit| {
        edit.put_turn(turn);
        edit.tell_continued(turn, if turn.origin.yields { Event::HandBack } else { Event::Supersede })
    })?;
    // The workspace learned in the capture which of its paths are scratch.
    locked.files.workspaces.get(&turn.thread)?.checkpoint()
}

fn save_at_rest(journal: Journal<'_>, turn: &mut Turn, obstacles: Obstacles) -> Result<()> {
    if turn.phase == Phase::Held {
        // Tries are there to be compared as they came out, and each repair would cost as much again.
        let has_provider = journal.thread(&turn.thread)?.provider.is_some() && turn.origin.attempt.is_none();
        turn.attendance.on(if turn.has_reason(ReasonCode::Unchecked) {
            WaitEvent::Unchecked
        } else if turn.has_reason(ReasonCode::CheckFailed) {
            WaitEvent::CheckFailed { may_repair: has_provider && turn.origin.message.is_some() }
        } else {
            WaitEvent::Held {
                obstacles: Obstacles { busy: turn.has_reason(ReasonCode::Busy), ..obstacles },
                has_provider,
            }
        });
    }
    journal.save_turn(Durability::Synced, turn)
}

/// `recorded_phase` is the phase that the journal is to have for the turn, should the process end meanwhile.
fn apply_merged(
    locked: &mut Locked<'_>,
    turn: &mut Turn,
    plan: Plan,
    buffers: Buffers<'_>,
    recorded_phase: Phase,
) -> Answer<Applied> {
    locked.journal.save_turn(Durability::Lazy, &Turn { phase: recorded_phase, ..turn.clone() })?;
    let routes = route(&buffers, &plan).map_err(|unroutable| unroutable.error);
    let (event, paths) = match routes.and_then(|routes| apply(locked, buffers, routes, plan, None)) {
        Err(error) if error.code == ErrorCode::Stale => (Event::Raced, error.paths),
        Err(error) => return Err(error),
        Ok(operation) if operation.state != OperationState::RolledBack => {
            *turn = locked.journal.require(&turn.id)?;
            return Ok(Applied::Recorded);
        }
        Ok(Operation { failure: Some(failure), .. }) => return Err(ApiError::new(ErrorCode::Io, failure)),
        Ok(Operation { reasons, .. }) => {
            let is_busy = reasons.iter().any(|reason| reason.code == ReasonCode::Busy);
            (
                if is_busy { Event::Busy } else { Event::Raced },
                reasons.into_iter().filter_map(|reason| reason.path).collect(),
            )
        }
    };
    turn.reasons.extend(paths.iter().map(|path| Reason::at(ReasonCode::Busy, path)));
    turn.reasons.sort();
    Ok(Applied::NotWritten(event))
}
