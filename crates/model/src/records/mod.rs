//! What the journal keeps: turns, snapshots, plans, operations and messages.

pub mod git;
pub mod git_actions;
pub mod message;
pub mod operation;
pub mod plan;
pub mod policy;
pub mod proposal;
pub mod reason;
pub mod scratch;
pub mod snapshot;
pub mod turn;
pub mod warning;
