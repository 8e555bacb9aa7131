//! Errors as outside programs see them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advice::Advice;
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
    CannotCommit,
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
    /// What `hint` is made from before the error is sent or shown.
    #[serde(skip)]
    pub advice: Option<Box<Advice>>,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, paths: Vec::new(), advice: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn advise(self, advice: Advice) -> Self {
        Self { advice: Some(Box::new(advice)), ..self }
    }

    /// Puts the error's advice, if it has any, into words as its hint.
    pub fn word_advice(&mut self, in_words: fn(&Advice) -> String) {
        if let Some(advice) = self.advice.take() {
            self.hint = Some(in_words(&advice));
        }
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
                .advise(Advice::IgnoreOrRaiseLimits),
        }
    }
}

impl From<ParseError> for ApiError {
    fn from(error: ParseError) -> Self {
        Self::new(ErrorCode::NotFound, error.to_string())
    }
}
