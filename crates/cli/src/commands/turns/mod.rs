//! The commands that begin and end turns, and run a process in them.

pub mod attempt;
pub mod import;
pub mod preview;
pub mod provider;
pub mod report;
pub mod run;
pub mod workspace;
