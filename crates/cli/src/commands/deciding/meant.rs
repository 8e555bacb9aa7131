//! Finds the turn that a command without an id is for.

use neuron_model::api::{ApiError, ErrorCode, Log, Status, TurnDoc};
use neuron_model::{TurnId, TurnState};

use crate::Answer;
use crate::client::Client;
use crate::context::Context;
use crate::render::{Elsewhere, several};

pub fn is_waiting(turn: &TurnDoc) -> bool {
    matches!(turn.state, TurnState::Held | TurnState::Draft) && turn.continued_by.is_none()
}

fn is_running(turn: &TurnDoc) -> bool {
    turn.state == TurnState::Running
}

/// The pending turns that pass `wanted`: those of the thread that `--thread` names, or else all.
fn pending(context: &Context, client: &mut Client, wanted: fn(&TurnDoc) -> bool) -> Answer<Vec<TurnDoc>> {
    let mut turns = client.call(Status { place: context.place() })?.pending;
    turns.retain(|turn| wanted(turn) && context.named_thread.as_ref().is_none_or(|thread| *thread == turn.thread));
    Ok(turns)
}

/// The turn with the `named` id, or else the one turn that waits for a decision.
pub fn waiting_turn(context: &Context, client: &mut Client, named: Option<String>) -> Answer<TurnId> {
    if let Some(named) = named {
        return Ok(named.parse()?);
    }
    match &Vec::from_iter(pending(context, client, is_waiting)?.iter().map(|turn| turn.id))[..] {
        [] => Err(ApiError::new(ErrorCode::NotFound, "no turn is waiting for a decision")),
        [only] => Ok(*only),
        all => Err(ApiError::new(ErrorCode::Usage, format!("several turns are waiting: {}", several(all, 10)))
            .hint("name one; `neuron-store status` says what each is")),
    }
}

/// For a command that has always meant the default thread: the one waiting turn, if that is in another thread and a person
/// is typing. A script must not begin to act on other threads, so otherwise such turns are only named.
pub fn waiting_elsewhere(context: &Context, client: &mut Client, command: &'static str) -> Answer<Option<TurnId>> {
    let waiting = pending(context, client, is_waiting)?;
    match &waiting[..] {
        _ if waiting.iter().any(|turn| turn.thread == context.thread()) => Ok(None),
        [only] if context.has_person() => Ok(Some(only.id)),
        turns => {
            context.out.note(&Elsewhere { command, turns });
            Ok(None)
        }
    }
}

/// `None` if the context's thread has no turn.
pub fn newest_turn(context: &Context, client: &mut Client) -> Answer<Option<TurnDoc>> {
    let request = Log { place: context.place(), thread: Some(context.thread()), limit: Some(1), path: None };
    Ok(client.call(request)?.turns.into_iter().next())
}

/// The turn for `show` and `diff`: the thread's newest, unless that is settled and another thread's turn waits.
pub fn turn_to_read(context: &Context, client: &mut Client, command: &'static str) -> Answer<TurnId> {
    match &newest_turn(context, client)? {
        Some(newest) if is_running(newest) => Ok(newest.id),
        Some(newest) => Ok(waiting_elsewhere(context, client, command)?.unwrap_or(newest.id)),
        None => match &pending(context, client, |turn| is_waiting(turn) || is_running(turn))?[..] {
            [only] => Ok(only.id),
            _ => Err(ApiError::new(ErrorCode::NotFound, format!("thread {} has no turn", context.thread()))
                .hint("`neuron-store log` lists what there is")),
        },
    }
}

/// The one turn that is running, for a `cancel` that has found nothing in its own thread.
pub fn only_running_turn(context: &Context, client: &mut Client, nothing_found: ApiError) -> Answer<TurnId> {
    match &Vec::from_iter(pending(context, client, is_running)?.iter().map(|turn| turn.id))[..] {
        [] => Err(nothing_found),
        [only] => Ok(*only),
        all => Err(nothing_found.hint(format!("name one of the running turns: {}", several(all, 10)))),
    }
}
