//! What a plan can be made against, in place of the project's real files.

pub mod manifest;
pub mod unsaved;
