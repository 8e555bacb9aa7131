//! Which turn made what: the lines of a file, and the states of the project between two turns.

pub mod blame;
pub mod states;
