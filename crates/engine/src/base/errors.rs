//! The errors that several subjects give.

use neuron_model::Turn;
use neuron_model::api::{Advice, ApiError, ErrorCode};
use neuron_model::lifecycle::Phase;

pub fn usage(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::Usage, message)
}

pub fn not_found(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::NotFound, message)
}

pub fn invalid_state(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::InvalidState, message)
}

/// The error for a thread that cannot go on because of its running or held `turn`.
pub fn thread_busy(turn: &Turn) -> ApiError {
    let (state, advice) = match turn.phase {
        Phase::Held => ("held", Advice::DecideHeldTurn(turn.id)),
        _ => ("running", Advice::WaitOrUseAnotherThread),
    };
    ApiError::new(ErrorCode::ThreadBusy, format!("{} is {state} in thread {}", turn.id, turn.thread)).advise(advice)
}

/// The error for a turn that is not in the state that a request needs. `wanted` completes "the turn is not …".
pub fn wrong_state(turn: &Turn, wanted: &str) -> ApiError {
    if let (Phase::Continued { .. }, Some(next)) = (turn.phase, turn.successor) {
        let error = ApiError::new(ErrorCode::ThreadBusy, format!("{next} is running on top of {}", turn.id));
        return error.advise(Advice::WaitUntilItEnds);
    }
    let state = serde_json::to_value(turn.phase.state()).unwrap_or_default();
    invalid_state(format!("{} is {}, not {wanted}", turn.id, state.as_str().unwrap_or_default()))
}
