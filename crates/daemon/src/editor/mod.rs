//! Editors: which one has a project, what is in its buffers, and how changes get there.
//!
//! Unsaved text is asked for when a change meets a loaded file, and is dropped with the project's lock. It never enters
//! a pack, a plan or an operation, so no manifest, mount, revision or turn can reach it.

mod binding;
mod context;
mod handover;
mod link;
mod resolution;
mod routing;
mod sight;

pub use handover::Handover;
pub use link::{Editors, Outbox};
pub use resolution::Resolutions;
pub use sight::Sight;
