//! The copy of one directory of the host, and how it is brought to the start of a turn.

mod borrowing;
pub mod contents;
pub mod model;
pub mod relocation;
pub mod room;
mod scratch;
pub mod sources;
pub mod update;
