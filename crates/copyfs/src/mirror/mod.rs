//! The copy of one directory of the host, and how it is brought to the start of a turn.

pub mod contents;
pub mod model;
mod scratch;
pub mod sources;
pub mod update;
