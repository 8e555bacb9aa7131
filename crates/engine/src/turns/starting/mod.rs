//! Beginning a turn: its snapshot, its workspace, and what its agent is told.

pub mod begin;
pub mod briefing;
pub mod opening;
pub mod start;
