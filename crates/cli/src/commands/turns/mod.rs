//! The commands that begin and end turns, and run a process in them.

pub mod provider;
mod report;
pub mod run;
pub mod workspace;
