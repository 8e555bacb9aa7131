//! The commands that read files out of the history.

pub mod content;
pub mod directories;
pub mod git;
