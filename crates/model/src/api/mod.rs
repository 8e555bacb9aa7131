//! What clients and the daemon say to each other: JSON-RPC 2.0, one message per line.

mod documents;
mod error;
mod methods;
mod plain;
mod upkeep;

pub use documents::*;
pub use error::{ApiError, ErrorCode};
pub use methods::*;
pub use plain::plain_paths;
pub use upkeep::*;
