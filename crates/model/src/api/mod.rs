//! What clients and the daemon say to each other: JSON-RPC 2.0, one message per line.

mod agents;
mod conflicts;
mod documents;
mod editor;
mod error;
mod files;
mod methods;
mod notes;
mod plain;
mod review;
mod schema;
mod threads;
mod upkeep;

pub use agents::*;
pub use conflicts::*;
pub use documents::*;
pub use editor::*;
pub use error::{ApiError, ErrorCode};
pub use files::*;
pub use methods::*;
pub use notes::*;
pub use plain::plain_paths;
pub use review::*;
pub use schema::{API_VERSION, Greeting, schema};
pub use threads::*;
pub use upkeep::*;

// These names were released, and the schema still uses them.
#[doc(hidden)]
pub use {
    agents::TurnEnding as Parting,
    methods::{Fsck as Check, PlanRequest as Wish, WorkspaceDoc as Workspace},
    upkeep::FsckDoc as CheckDoc,
};
