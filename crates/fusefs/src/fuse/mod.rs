//! Serves a view to the kernel, and mounts it.

mod adapter;
pub mod attached;
mod busy_poll;
mod checkpointer;
pub mod mount;
mod mount_table;
pub mod replies;
mod writeback;
