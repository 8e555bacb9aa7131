//! Merging a captured turn with the project, and finding the reasons to hold it.

pub mod landing;
pub mod landing_check;
pub mod merge;
