//! Exit statuses, and the next step for errors that bring none of their own.

use neuron_model::api::{Document, ErrorCode, OperationDoc, TurnDoc};
use neuron_model::{OperationState, PlanState, ReasonCode, TurnState};

pub const DONE: u8 = 0;
/// The command failed, and the project is unchanged.
pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
/// Something is held, blocked, stale or busy, and the project is unchanged.
pub const NEEDS_DECISION: u8 = 3;
pub const PARTLY_WRITTEN: u8 = 4;
/// `run`, `shell`, `check` or `workspace exec` did not start its command.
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
        Stale | ThreadBusy | Restless | BranchMismatch | StaleSnapshot | CannotCommit => NEEDS_DECISION,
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

/// The exit status for a turn that has just ended.
pub fn for_turn(turn: &TurnDoc) -> u8 {
    if let Some(status @ 1..) = turn.exit_code {
        return status as u8;
    }
    if let Some(failure) = &turn.failure {
        return if failure.code == ErrorCode::RecoveryRequired { PARTLY_WRITTEN } else { FAILED };
    }
    let asked_for_review = turn.reasons.iter().any(|reason| reason.code == ReasonCode::Requested);
    let is_blocked = turn.reasons.iter().any(|reason| reason.code.blocks());
    match turn.state {
        TurnState::Partial => PARTLY_WRITTEN,
        TurnState::Held if asked_for_review && !is_blocked => DONE,
        TurnState::Held | TurnState::Draft => NEEDS_DECISION,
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

/// The exit status for the reply to a verb, `plan` or `apply`.
pub fn for_outcome(document: &Document) -> u8 {
    match document {
        Document::Operation(operation) => for_operation(operation),
        Document::Plan(plan) if plan.state == PlanState::Blocked => NEEDS_DECISION,
        _ => DONE,
    }
}
