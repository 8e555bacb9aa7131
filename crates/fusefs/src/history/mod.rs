//! A project's history as a read-only filesystem. Nothing is read until it is asked for, so mounting is instant.

mod adapter;
pub mod filesystem;
pub mod mount;
pub mod nodes;
