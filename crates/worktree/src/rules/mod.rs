//! Which paths a snapshot tracks: ignore files, and git's index.

pub mod exposure;
pub mod index;
pub mod patterns;
