//! The boundary for machines that refuse namespaces. Nothing is mounted: the turn runs at its workspace's own path.
//!
//! Landlock decides which files can be opened. Variables such as `HOME` and `TMPDIR` lead programs to stand-ins for the
//! directories that bubblewrap would cover. What Landlock leaves open is closed by the [`supervisor`](crate::supervisor).

mod access;
mod command;
pub mod run_directory;
mod stand_ins;
mod variables;

pub use command::{Options, Prepared};
