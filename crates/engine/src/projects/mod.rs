//! The projects of a store, and all that is kept in memory about each.

pub mod activity;
pub mod core;
pub mod heads;
pub mod host;
pub mod locked;
pub mod notes;
pub mod project;
pub mod readers;
pub mod registry;
pub mod uploads;
pub mod waiting;
