//! What is known of each coding agent, as data, and the guard on its state while it runs.

mod arguments;
mod guard;
mod placeholder;
mod profile;
mod rename;
mod state;

pub use guard::Guard;
pub use profile::{Launch, Profile, Profiles};
pub use state::State;

/// Tells an agent how turns work, and what the MCP server offers.
pub const SKILL: &str = include_str!("../skill/SKILL.md");
