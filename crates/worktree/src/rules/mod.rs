//! Which paths a snapshot tracks: ignore files, and git's index.

pub mod exposure;
pub mod hidden;
pub mod index;
pub mod patterns;
