//! Requests about threads: their messages, their branches, and the tries of an attempt.

pub mod attempts;
pub mod branches;
pub mod messages;
