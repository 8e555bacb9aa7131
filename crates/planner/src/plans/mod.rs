//! Makes a plan's actions for each verb.

pub mod directories;
pub mod outline;
pub mod reconcile;
pub mod restore;
pub mod rewind;
