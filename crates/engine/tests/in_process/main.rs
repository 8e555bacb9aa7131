//! The real engine in this process, with workspaces that are copies. Nothing is mounted, and no program is started.

mod branches;
mod editing;
mod editors;
mod faults;
mod file_history;
mod repair;
mod sessions;
mod simulation;
mod support;
mod turns;
mod waiting;
