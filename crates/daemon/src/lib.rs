//! The one process per store: it has RocksDB open, serves the views, carries out the lifecycle's effects and answers
//! JSON-RPC on a Unix socket.

mod book;
mod browse;
mod check;
mod collect;
mod connection;
mod dispatch;
mod export;
mod gitwork;
mod history;
mod layout;
mod lock;
mod looking;
mod memory;
mod operations;
mod plans;
mod project;
mod projects;
mod publish;
mod purge;
mod recovery;
mod revs;
mod server;
mod service;
mod settings;
mod turns;
mod verbs;
mod versions;
mod views;
mod watch;

pub use layout::Layout;
pub use neuron_store_db::prepare as check_store;
pub use server::{Daemon, this_build};
pub use settings::{HostPath, Settings};

use neuron_model::api::ApiError;

type Answer<T> = Result<T, ApiError>;
