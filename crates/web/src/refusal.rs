//! Errors as HTTP responses. The body is always the API's error document.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use neuron_model::api::{ApiError, ErrorCode};

/// An error in serving a request that was allowed.
pub struct Refusal(ApiError);

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Usage => StatusCode::BAD_REQUEST,
            ErrorCode::Daemon => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        (status, Json(self.0)).into_response()
    }
}

/// The response to a caller who is not allowed. It closes the connection.
pub fn deny(status: StatusCode, code: ErrorCode, why: &str) -> Response {
    (status, [(header::CONNECTION, "close")], Json(ApiError::new(code, why))).into_response()
}
