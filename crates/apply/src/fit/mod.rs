//! Adapts a plan to what the project's filesystem can hold.

pub mod abilities;
pub mod actions;
pub mod probe;
