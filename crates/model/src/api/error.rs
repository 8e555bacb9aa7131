//! Errors as outside programs see them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fault, ParseError, RelPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Io,
    DiskFull,
    Corrupt,
    Expired,
    StoreFormat,
    Daemon,
    NoFuse,
    NoSandbox,
    Limit,
    Usage,
    Settings,
    NotFound,
    InvalidState,
    UnsuitableProject,
    InsideTurn,
    IdempotencyKeyConflict,
    Stale,
    ThreadBusy,
    Restless,
    RecoveryRequired,
    BranchMismatch,
    StaleSnapshot,
    ApiVersion,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: ErrorCode,
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<RelPath>,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, paths: Vec::new() }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn paths(self, paths: Vec<RelPath>) -> Self {
        Self { paths, ..self }
    }
}

impl From<Fault> for ApiError {
    fn from(fault: Fault) -> Self {
        let message = fault.to_string();
        match fault {
            _ if fault.is_disk_full() => Self::new(ErrorCode::DiskFull, message),
            Fault::Purged(_) => Self::new(ErrorCode::Expired, message),
            Fault::Io { .. } | Fault::Index(_) => Self::new(ErrorCode::Io, message),
            Fault::Damaged(_) | Fault::BadRecord(_) => Self::new(ErrorCode::Corrupt, message),
            Fault::DamagedFile(path) => Self::new(ErrorCode::Corrupt, message).paths(vec![path]),
            Fault::Cancelled => Self::new(ErrorCode::Cancelled, message),
            Fault::Format { .. } => Self::new(ErrorCode::StoreFormat, message),
            Fault::Restless(paths) => Self::new(ErrorCode::Restless, message).paths(paths),
            Fault::TooDeep { .. } => Self::new(ErrorCode::Limit, message),
            Fault::TooLarge { largest, .. } => Self::new(ErrorCode::Limit, message)
                .paths(largest.into_iter().map(|(path, _)| path).collect())
                .hint("add what needs no history to .gitignore or .neuronignore, or raise [limits] in the settings"),
        }
    }
}

impl From<ParseError> for ApiError {
    fn from(error: ParseError) -> Self {
        Self::new(ErrorCode::NotFound, error.to_string())
    }
}
