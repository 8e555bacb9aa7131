//! The real files of a mirror.

pub mod clock;
pub mod files;
pub mod tree;
pub mod walk;
