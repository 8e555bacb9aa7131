//! The one process per store: it has RocksDB open, serves the views, carries out the lifecycle's effects and answers
//! JSON-RPC on a Unix socket.

mod book;
mod connection;
mod dispatch;
mod export;
mod gitwork;
mod history;
mod layout;
mod lock;
mod looking;
mod operations;
mod plans;
mod project;
mod publish;
mod recovery;
mod revs;
mod server;
mod service;
mod turns;
mod verbs;
mod views;

pub use layout::Layout;
pub use neuron_store_db::prepare as check_store;
pub use server::{Daemon, this_build};

use neuron_model::api::ApiError;

type Answer<T> = Result<T, ApiError>;
