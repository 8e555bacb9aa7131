//! Runs a command behind the write boundary. There is no way to run one without it.
//!
//! [`Job::run`] starts bubblewrap, which builds the mount and process namespaces and starts this same program as their
//! first process ([`init`]). That process tightens what bubblewrap cannot, starts the command, and outlives everything
//! the command starts. So when [`Job::run`] returns, no writer is left. A job can also have an [`Endpoint`], at which
//! the command can call and through which it can be frozen, and a [`Link`], through which its network is served.
//!
//! Where namespaces are refused, Landlock and seccomp take the place of bubblewrap. [`Mechanism`] chooses.

mod error;
mod flush;
mod inside;
mod mounts;
mod outside;
mod processes;
mod protocol;
mod secrets;
mod signals;
mod supervisor;
mod unmounted;

pub use error::SandboxError;
pub use flush::{FLUSH_ARGUMENT, flush, flush_in_new_process, flush_mappings};
pub use inside::caller::{connect_to_endpoint, is_inside_turn};
pub use inside::confine::{inherited, shuts_off_sockets};
pub use inside::setup::{init, init_without_namespaces};
pub use mounts::boundary::{Boundary, OWN_DIR, check_allowed, is_turn_root};
pub use mounts::command::{CopyMounts, find_bubblewrap, try_namespaces};
pub use mounts::extras::{Extras, PROGRAM_PATH};
pub use mounts::places::{caches, editors_private};
pub use mounts::ssh::{ssh_command_through_proxy, ssh_through_proxy};
pub use neuron_paths::find_program;
pub use outside::cgroup::Cgroup;
pub use outside::endpoint::{Endpoint, Frozen};
pub use outside::foreground::Foreground;
pub use outside::launch::{Ending, Job, Limits, Mechanism, Stdout};
pub use outside::link::Link;
pub use outside::peers::{descends_from, is_peer_outside_turns};
pub use outside::timer::Timer;
pub use protocol::startup::{
    CONNECT_ARGUMENT, ENDPOINT_PATH, INIT_ARGUMENT, SSH_AGENT_NAME, SSH_AGENT_PATH, SUPERVISOR_ARGUMENT,
};
pub use secrets::files::credentials;
pub use secrets::settings::{Redacted, redacted_settings};
pub use secrets::variables::{looks_like_key, without_passwords};
pub use signals::{Signals, reset_child_signal, reset_signals};
pub use supervisor::check_kernel as check_landlock;
pub use unmounted::Options as LandlockOptions;
pub use unmounted::run_directory::RunDirectory;

// These names were released.
#[doc(hidden)]
pub use {
    mounts::extras::Extras as Fittings,
    outside::launch::{run, run_attended},
};
