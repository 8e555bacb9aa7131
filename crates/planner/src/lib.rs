//! Decides what to write: manifests and the present project in, actions or reasons out.
//!
//! Everything here is a function of the [`Content`](neuron_model::Content) and [`Present`](neuron_model::Present) it
//! is given. Nothing writes to the project.

mod assuming;
mod buffer;
mod changes;
mod diff;
mod distance;
mod edit;
mod frozen;
mod merge;
mod patch;
mod reconcile;
mod regions;
mod restore;
mod review;
mod rewind;
mod shape;
mod text;

pub use assuming::Assuming;
pub use buffer::{buffer_bytes, line_edits, plain_text};
pub use changes::summarise;
pub use diff::{Delta, diff, known_actions};
pub use edit::{edit_tree, tree_of};
pub use frozen::Frozen;
pub use merge::{
    Favour, merge_favouring, merge_marking, merge_regions, merge_text, merge_text_favouring, why_text_unmergeable,
    why_unmergeable,
};
pub use patch::{count_lines, without_hunks, write_patch};
pub use reconcile::{Manner, Outline, reconcile};
pub use restore::restore;
pub use review::{SENSITIVE, review};
pub use rewind::rewind;
