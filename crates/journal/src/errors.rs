//! The errors for a record that a person asked for and cannot have.

use std::fmt::Display;

use neuron_model::api::{Advice, ApiError, ErrorCode};

pub(crate) type Answer<T> = Result<T, ApiError>;

pub fn expired(id: impl Display) -> ApiError {
    ApiError::new(ErrorCode::Expired, format!("the content of {id} has expired")).advise(Advice::PinToKeep)
}

pub(crate) fn not_found(id: impl Display) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("this project has no {id}")).advise(Advice::ListHistory)
}
