//! Serves the review page on loopback, and passes the page's requests on to the daemon.
//!
//! This crate is a client of the API: it never opens the store and never prints. The page's source is `clients/web`.

mod assets;
mod content;
mod conversions;
mod gate;
mod neovim;
mod office;
mod port;
mod refusal;
mod relay;
mod secret;
mod server;
mod site;

pub use office::CONVERT_ARGUMENT;
pub use port::recent_ports;
pub use server::{Options, Server, StartError};

type Answer<T> = Result<T, neuron_model::api::ApiError>;
