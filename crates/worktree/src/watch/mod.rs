//! Learns of changes to a project from inotify.

pub mod dirty;
pub mod listener;
pub mod watcher;
