//! A turn's git work: its commits, refs, stashes and staging, from the capture to the person's repository and back.
//!
//! The order is objects, files, then refs and index. Objects are only ever added, so they are imported with no lock held.
//! The rest is part of an operation, and is carried forward after a crash. Git's configuration and hooks never land.

pub mod capture;
mod change;
pub mod committing;
pub mod landing;
pub mod metadata;
mod objects;
pub mod prepared;
pub mod preparing;
mod review;
pub mod showing;
mod undoing;
pub mod writing;
