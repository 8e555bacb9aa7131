//! The first process of a turn, which runs inside the boundary.

pub mod confine;
pub mod control_server;
pub mod freeze;
pub mod init;
mod link_server;
