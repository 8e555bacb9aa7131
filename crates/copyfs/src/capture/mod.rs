//! Puts what a turn wrote in a mirror into the store.

mod entries;
mod include;
mod manifest;
pub mod reader;
