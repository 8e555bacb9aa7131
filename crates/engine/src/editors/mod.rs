//! Editors: which are attached to a project, what is in their buffers, and how changes get there.
//!
//! Unsaved text is asked for when a change meets a loaded file, and is dropped when the request ends. It never enters
//! a pack, a plan or an operation, so no manifest, mount, revision or turn can reach it.

pub mod attached;
pub mod buffers;
pub mod describe;
pub mod handover;
pub mod routing;
