//! Exit statuses, and the next step for errors that bring none of their own.

use neuron_model::api::{Document, ErrorCode, OperationDoc, TurnDoc};
use neuron_model::{OperationState, PlanState, ReasonCode, TurnState};

pub const DONE: u8 = 0;
/// The project is as it was.
pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
/// The project is as it was.
pub const NEEDS_DECISION: u8 = 3;
pub const PARTLY_WRITTEN: u8 = 4;
pub const NOT_STARTED: u8 = 125;

pub fn for_error(code: ErrorCode) -> u8 {
    use ErrorCode::*;
    match code {
        Io | DiskFull | Corrupt | Expired | StoreFormat | Daemon | NoFuse | NoSandbox | Limit | Cancelled => FAILED,
        Usage
        | Settings
        | NotFound
        | InvalidState
        | UnsuitableProject
        | InsideTurn
        | IdempotencyKeyConflict
        | ApiVersion => USAGE,
        Stale | ThreadBusy | Restless | BranchMismatch | StaleSnapshot => NEEDS_DECISION,
        RecoveryRequired => PARTLY_WRITTEN,
    }
}

pub fn next_step(code: ErrorCode) -> Option<&'static str> {
    Some(match code {
        ErrorCode::DiskFull => "free some space there and try again",
        ErrorCode::Corrupt => "nothing was written from it; `neuron-store fsck --repair` mends what it can",
        ErrorCode::StoreFormat => "upgrade neuron-store, or point NEURON_STORE_HOME at another directory",
        ErrorCode::Restless => "stop what writes them, or add them to .gitignore or .neuronignore",
        ErrorCode::Limit => "add it to .gitignore or .neuronignore",
        ErrorCode::NoSandbox => "a turn needs bubblewrap 0.4.1 or later; `neuron-store doctor` says what to fix",
        _ => return None,
    })
}

/// For a turn that has just ended.
pub fn for_turn(turn: &TurnDoc) -> u8 {
    let has = |wanted: fn(ReasonCode) -> bool| turn.reasons.iter().any(|reason| wanted(reason.code));
    match (turn.exit_code, &turn.failure, turn.state) {
        (Some(status @ 1..), ..) => status as u8,
        (_, Some(failure), _) if failure.code != ErrorCode::RecoveryRequired => FAILED,
        (_, Some(_), _) | (.., TurnState::Partial) => PARTLY_WRITTEN,
        (.., TurnState::Held) if has(|code| code == ReasonCode::Requested) && !has(ReasonCode::blocks) => DONE,
        (.., TurnState::Held | TurnState::Draft) => NEEDS_DECISION,
        _ => DONE,
    }
}

pub fn for_operation(operation: &OperationDoc) -> u8 {
    match operation.state {
        OperationState::Committed => DONE,
        OperationState::RolledBack if operation.failure.is_some() => FAILED,
        OperationState::RolledBack => NEEDS_DECISION,
        OperationState::RecoveryRequired | OperationState::Applying => PARTLY_WRITTEN,
    }
}

/// For what a verb, `plan` or `apply` gave.
pub fn for_outcome(document: &Document) -> u8 {
    match document {
        Document::Operation(operation) => for_operation(operation),
        Document::Plan(plan) if plan.state == PlanState::Blocked => NEEDS_DECISION,
        _ => DONE,
    }
}
