//! The commands that read files out of the history.

pub mod content;
pub mod diff;
pub mod directories;
pub mod git;
pub mod log;
