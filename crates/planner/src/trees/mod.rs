//! Compares and edits manifests.

pub mod changes;
pub mod diff;
pub mod edit;
pub mod renames;
