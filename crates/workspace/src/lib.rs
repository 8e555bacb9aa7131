//! A *workspace* holds the files that one thread's turns see and write. This crate says what the engine needs of one,
//! and has the rules that every kind of workspace follows. It knows nothing of how a workspace is provided.

mod begin;
mod capture;
mod host;
mod tracking;
mod traits;

pub use begin::{Base, BeginError, Directories, Processes};
pub use capture::{Capture, CaptureLimit, Included};
pub use host::HostFiles;
pub use tracking::{Checkout, Class, Kind, Observed, Written, holds_only_scratch};
pub use traits::{Backend, Workspace};
