//! A blocking client of the daemon's JSON-RPC API, shared by the command line and the page's server.
//!
//! This crate never opens the store and never prints.

mod connection;
mod launch;

pub use connection::Connection;
pub use launch::{refuse_inside_turn, start, start_salvaging};

type Answer<T> = Result<T, neuron_model::api::ApiError>;
