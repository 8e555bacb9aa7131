//! Works on the lines of a text.

pub mod blame;
pub mod buffer;
pub mod distance;
pub mod lines;
pub mod regions;
pub mod secret;
pub mod words;
