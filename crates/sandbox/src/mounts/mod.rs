//! What a turn sees of the machine, as arguments to bubblewrap.

pub mod arguments;
pub mod boundary;
pub mod command;
pub mod extras;
pub mod git;
pub mod glob;
pub mod layout;
pub mod places;
pub mod private;
pub mod ssh;
