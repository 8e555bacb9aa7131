//! Runs a command behind the write boundary. There is no way to run one without it.
//!
//! [`run`] starts bubblewrap, which builds the mount and process namespaces and starts this same program as their
//! first process ([`init`]). That tightens what bubblewrap cannot, starts the command, and outlives everything the
//! command starts. So when [`run`] returns, no writer is left. [`run_attended`] also gives the caller an [`Endpoint`],
//! at which the command can call and through which it can be frozen.

mod arguments;
mod boundary;
mod channel;
mod concierge;
mod confine;
mod control;
mod endpoint;
mod fittings;
mod flush;
mod freeze;
mod git;
mod glob;
mod init;
mod launch;
mod peers;
mod places;
mod private;
mod signals;
mod ssh;

use std::io;
use std::path::PathBuf;

pub use boundary::{Boundary, check_allowed, is_inside_turn, is_turn_root};
pub use confine::{inherited, shuts_off_sockets};
pub use endpoint::{ENDPOINT_PATH, Endpoint, Frozen};
pub use fittings::{Fittings, PROGRAM_PATH};
pub use flush::{FLUSH_ARGUMENT, flush, flush_in_new_process, flush_mappings};
pub use init::{INIT_ARGUMENT, init};
pub use launch::{Ending, find_bubblewrap, run, run_attended, try_namespaces};
pub use neuron_paths::find_program;
pub use peers::is_peer_outside_turns;
pub use places::{caches, editors_private};
pub use signals::{Signals, reset_child_signal, reset_signals};

/// Why no command was started.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("bubblewrap (bwrap) is not on PATH")]
    NoBubblewrap,
    #[error("the sandbox could not be set up: {0}")]
    Setup(String),
    #[error("cannot allow writes to {}: {why}", path.display())]
    Allow { path: PathBuf, why: String },
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}
