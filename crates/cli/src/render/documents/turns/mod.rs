//! The text form of a turn, and of what belongs to one.

pub mod attempts;
pub mod checks;
pub mod conflicts;
mod network;
pub mod reasons;
pub mod turn;
