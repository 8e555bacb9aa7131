//! A thread's copy-on-write view of a project: a filesystem core that works without a mount, and a thin FUSE adapter.
//!
//! A view is a graph of nodes, made lazily from a *lower layer*: a scanned listing, or a borrowed directory of the
//! host. A file in a directory that has only been read needs no node. A node that was written, and every node above it, is
//! *owned*: it no longer follows the lower layer, and checkpoints keep it in the store. [`View::seal`] turns what a turn
//! wrote into a manifest, and [`View::begin_turn`] *rebases* the view on a new snapshot, keeping the thread's scratch.
//! Nothing here writes to the project.
//!
//! Each of these modules uses only those after it: `backend` and `history`, `fuse`, `turn`, `view`, `graph`.

mod backend;
mod earlier_names;
mod fuse;
mod graph;
mod history;
mod turn;
mod view;

pub use backend::{FuseBackend, MountHost};
pub use fuse::attached::{clear_dead_mounts, mount_points, try_mount};
pub use fuse::mount::Mount;
pub use graph::node::{NodeId, Status};
#[doc(hidden)]
pub use history::filesystem::VirtualDirs as Catalogue;
pub use history::filesystem::{History, VirtualDirs};
pub use history::mount::HistoryMount;
pub use history::nodes::Item;
#[doc(hidden)]
pub use neuron_workspace::Capture as Sealed;
pub use neuron_workspace::{Base, CaptureLimit, Included};
pub use turn::invalidation::Invalidation;
pub use view::attributes::{Change, When};
pub use view::checkpoint::Durability;
pub use view::namespace::{Lookup, Lookups, New, Rename};
pub use view::reading::Seek;
pub use view::state::{PROJECT, View, outside_name};
