//! What a turn's policy changes about its capture, its review reasons and its plans.

pub mod dependencies;
mod ecosystems;
pub mod ignored_files;
pub mod lockfiles;
pub mod passing;
pub mod scratch;
