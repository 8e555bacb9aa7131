//! The first process of a turn, which runs inside the boundary.

pub mod caller;
pub mod confine;
pub mod control_server;
pub mod freeze;
mod init;
mod link_server;
pub mod setup;
