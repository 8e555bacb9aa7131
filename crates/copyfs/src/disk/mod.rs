//! Real files, their stamps and their paths.

pub mod clock;
pub mod files;
pub mod paths;
