//! What a turn's policy hides from it, outside the project and inside, and which diffs are masked.

pub mod git;
pub mod masking;
pub mod outside;
pub mod project;
