//! A *workspace* holds the files that one thread's turns see and write. This crate says what the engine needs of one,
//! and knows nothing of how it is provided.

mod begin;
mod capture;
mod traits;

pub use begin::{Base, BeginError, Directories, Processes};
pub use capture::{Capture, CaptureLimit, Included};
pub use traits::{Backend, Workspace};
