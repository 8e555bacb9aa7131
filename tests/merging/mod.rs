//! How turns meet the person's edits, and how they are decided on and taken back.

mod branches;
mod conflicts;
mod history;
mod model;
mod publishing;
mod repair;
mod review;
mod saving;
mod watcher;
