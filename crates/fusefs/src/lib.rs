//! A thread's copy-on-write view of a project: a filesystem core that works without a mount, and a thin FUSE adapter.
//!
//! A view is a graph of nodes, made lazily from what lies below: a scanned listing, or a borrowed directory of the
//! host. A node that was written, and every node above it, is *owned*: it no longer follows what lies below, and
//! checkpoints keep it in the store. [`View::seal`] turns what a turn wrote into a manifest, and [`View::rebase`]
//! moves the view to a new snapshot, keeping the thread's scratch. Nothing here writes to the project.

mod adapter;
mod attributes;
mod backend;
mod capture;
mod checkpoint;
mod checkpointer;
mod contents;
mod data;
mod graph;
mod history;
mod host;
mod include;
mod loans;
mod lower;
mod mount;
mod mount_table;
mod namespace;
mod node;
mod pace;
mod rebase;
mod scratch;
mod seal;
mod unsaved;
mod view;
mod writeback;

pub use attributes::{Change, When};
pub use backend::{FuseBackend, MountHost};
pub use history::{Catalogue, History, Item};
pub use mount::{HistoryMount, Mount, clear_dead_mounts, mount_points, try_mount};
pub use namespace::{New, Rename};
#[doc(hidden)]
pub use neuron_workspace::Capture as Sealed;
pub use neuron_workspace::{Base, CaptureLimit, Included};
pub use node::{NodeId, Status};
pub use rebase::Invalidation;
pub use view::{PROJECT, View, outside_name};
