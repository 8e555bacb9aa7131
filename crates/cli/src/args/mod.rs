//! The command line. Parsing has no side effects.
//!
//! The doc comments on commands and their fields are the program's help.

mod acp;
mod agent;
mod help;
mod intent;
mod threads;
mod top;
mod turns;
mod upkeep;
mod verbs;

pub use self::acp::{Acp, AcpPart};
pub use self::agent::parse_as_agent;
pub use self::intent::Intent;
pub use self::threads::{Branch, Resolution, ThreadCommand, Threads};
pub use self::top::{Cli, Command, Comparing};
pub use self::turns::{Attempts, Confinement, Execution, HookEvent, Publishing, Start, Workspace};
pub use self::upkeep::{Daemon, Projects, Scratch};
pub use self::verbs::{Consent, RewindMode, Verb};
