//! Runs a turn's command in the sandbox, and stays outside it to serve the command's hooks until it exits.

mod cancelling;
mod checker;
pub mod endpoint;
mod excerpt;
mod network;
mod outside;
pub mod protocol;
mod question;
mod resolvers;
mod sandbox;
mod screen;
mod secrets;
mod supervisor;

pub use checker::{Audience, Checker};
pub use excerpt::{Excerpt, Keep};
pub use network::PortNotices;
pub use outside::{OutsidePaths, begin_request, with_agent_of};
pub use sandbox::{Sandbox, hold_signals, require_sandbox, try_sandbox};
pub use supervisor::{Supervisor, TurnLength};
