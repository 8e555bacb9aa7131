//! Trees, and the traits through which stored content and the project are read.

pub mod access;
pub mod tree;
