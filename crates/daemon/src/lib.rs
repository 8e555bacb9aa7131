//! The one process for each store. It has the store open, serves the FUSE mounts, starts providers, and answers JSON-RPC
//! on a Unix socket by calling the engine. It decides nothing about a turn.

mod connection;
mod dispatch;
mod history_mounts;
mod history_tree;
mod host;
mod idle;
mod layout;
mod memory;
mod providers;
mod server;
mod service;
mod wire;

pub use layout::Layout;
pub use neuron_apply::{Abilities, Replacing};
pub use neuron_engine::settings::{HostPath, Settings};
pub use neuron_store_db::prepare as check_store;
pub use neuron_worktree::{FilesystemKind, Root};
pub use providers::{Assignment, JOB_ARGUMENT};
pub use server::Daemon;
pub use service::this_build;
