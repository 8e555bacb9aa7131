//! What the process outside the boundary and the first process inside it tell each other.

pub mod channel;
pub mod control;
pub mod startup;
pub mod tcp_table;
