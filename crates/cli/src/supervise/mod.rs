//! Runs a turn's command in the sandbox, and stays outside it to serve the command's hooks until it exits.

mod cancelling;
mod checker;
mod connected;
pub mod endpoint;
mod excerpt;
mod mechanism;
mod network;
mod outside;
pub mod protocol;
mod question;
mod resolvers;
mod sandbox;
mod screen;
mod secrets;
mod supervisor;
mod threads;
mod without_project;

pub use checker::{Audience, Checker};
pub use connected::{AgentStreams, run_connected};
pub use excerpt::{Excerpt, Keep};
pub use network::PortNotices;
pub use outside::{OutsidePaths, begin_request, with_agent_of};
pub use sandbox::{Sandbox, hold_signals, require_sandbox};
pub use supervisor::{EmptyRun, Supervisor, TurnLength, is_plain_id};
pub use threads::{begin_in_free_thread, numbered_threads};
pub use without_project::{run_offline_here, run_without_project, try_sandbox};
