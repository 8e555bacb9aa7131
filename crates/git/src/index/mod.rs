//! Git's index: reading it, and making copies of it for git to change.

pub mod entries;
pub mod paths;
pub mod temporary;
