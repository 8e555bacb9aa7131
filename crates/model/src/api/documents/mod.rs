//! The JSON documents in requests and replies. Fields may be added, and none may change its meaning.

pub(super) mod agents;
pub(super) mod conflicts;
pub(super) mod daemon;
pub(super) mod editor;
pub(super) mod events;
pub(super) mod files;
pub(super) mod git;
pub(super) mod history;
pub(super) mod network;
pub(super) mod notes;
pub(super) mod plans;
pub(super) mod review;
pub(super) mod threads;
pub(super) mod turns;
pub(super) mod upkeep;

pub use agents::*;
pub use conflicts::*;
pub use daemon::*;
pub use editor::*;
pub use events::*;
pub use files::*;
pub use git::*;
pub use history::*;
pub use network::*;
pub use notes::*;
pub use plans::*;
pub use review::*;
pub use threads::*;
pub use turns::*;
pub use upkeep::*;
