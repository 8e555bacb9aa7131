//! Requests about the store and its projects as wholes, and about getting history into and out of it.

pub mod browsing;
pub mod projects;
pub mod transfer;
pub mod upkeep;
