//! The one process per store: it has RocksDB open, serves the views, carries out the lifecycle's effects and answers
//! JSON-RPC on a Unix socket.

mod approval;
mod beginning;
mod bell;
mod book;
mod branches;
mod briefing;
mod browse;
mod cards;
mod check;
mod clerk;
mod collect;
mod conflicts;
mod connection;
mod continuing;
mod desk;
mod dispatch;
mod editor;
mod events;
mod export;
mod files;
mod gitwork;
mod history;
mod interludes;
mod jobs;
mod layout;
mod lease;
mod lock;
mod looking;
mod memory;
mod notes;
mod operations;
mod output;
mod peeking;
mod plans;
mod project;
mod projects;
mod proposal;
mod publish;
mod purge;
mod recovery;
mod review;
mod revs;
mod rewinding;
mod server;
mod service;
mod sessions;
mod settings;
mod testing;
mod threads;
mod turns;
mod verbs;
mod versions;
mod views;
mod watch;
mod wire;

pub use jobs::{Assignment, JOB_ARGUMENT};
pub use layout::Layout;
pub use neuron_store_db::prepare as check_store;
pub use server::{Daemon, this_build};
pub use settings::{HostPath, Settings};

use neuron_model::api::ApiError;

type Answer<T> = Result<T, ApiError>;
