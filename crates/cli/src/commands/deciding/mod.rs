//! Deciding about a held turn: which turn is meant, and going through its conflicts or its changes one by one.

pub mod by_hunk;
pub mod meant;
mod merge_tool;
pub mod resolve;
