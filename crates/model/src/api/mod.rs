//! What clients and the daemon say to each other: JSON-RPC 2.0, one message per line.

mod advice;
mod documents;
mod error;
mod methods;
mod notification;
mod place;
mod plain;
mod plan_request;
mod schema;

pub use advice::Advice;
pub use documents::*;
pub use error::{ApiError, ErrorCode};
pub use methods::*;
pub use notification::Notification;
pub use place::Place;
pub use plain::plain_paths;
pub use plan_request::PlanRequest;
pub use schema::{API_VERSION, schema};

// These names were released, and the schema still uses them.
#[doc(hidden)]
pub use self::{
    BufferResult as Fate, CheckRunDoc as TestRunDoc, EventKind as Happening, FileCounts as Tally, Fsck as Check,
    FsckDoc as CheckDoc, NextInSession as Sequel, PlanRequest as Wish, TurnEnding as Parting, ViewVersion as Glimpse,
    WorkspaceDoc as Workspace,
};
