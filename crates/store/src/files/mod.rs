//! The files in the store's directory, apart from the index.

pub mod disk;
pub mod format;
pub mod pack;
pub mod reserve;
pub mod sparse;
