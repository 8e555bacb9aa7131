//! Runs a turn's command in the sandbox, and stays outside it to serve the command's hooks until it exits.

pub mod endpoint;
mod excerpt;
mod outside;
pub mod protocol;
mod sandbox;
mod supervisor;

pub use outside::{OutsidePaths, begin_request};
pub use sandbox::{Sandbox, hold_signals, require_sandbox, try_sandbox};
pub use supervisor::{Supervisor, TurnLength};
