//! A view as a filesystem that works without a mount: its operations, its data files and its checkpoints.

pub mod attributes;
pub mod checkpoint;
pub mod data_files;
pub mod errors;
pub mod host;
mod kept_files;
pub mod lower;
pub mod namespace;
pub mod reading;
pub mod state;
mod write_behind;
mod writing;
