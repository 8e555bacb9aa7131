//! The phases of a whole operation, from the first check to the clean-up.

pub mod execute;
pub mod forward;
pub mod journal;
pub mod new_trees;
pub mod owners;
pub mod rollback;
pub mod settle;
pub mod sweep;
pub mod verify;
