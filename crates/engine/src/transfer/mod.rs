//! Takes a turn to another store as one file, and brings such a file in as a held turn.

pub mod export;
mod file;
mod git;
pub mod import;
