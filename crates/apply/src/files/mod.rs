//! The steps that an operation is made of, each on a single path.

pub mod copy;
pub mod leaf;
pub mod lease;
pub mod stage;
pub mod writer;
