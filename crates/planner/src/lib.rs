//! Decides what to write: manifests and the present project in, actions or reasons out.
//!
//! Everything here is a function of the [`Content`](neuron_model::Content) and [`ProjectFiles`](neuron_model::ProjectFiles) it
//! is given. Nothing writes to the project.

mod merge;
mod patch;
mod plans;
mod review;
mod stand_ins;
mod text;
mod trees;

pub use merge::{
    Favour, merge_favouring, merge_marking, merge_regions, merge_text, merge_text_favouring, merge_union,
    why_text_unmergeable, why_unmergeable,
};
pub use patch::{count_lines, without_hunks, write_patch};
pub use plans::outline::{OnDivergence, Outline};
pub use plans::reconcile::{merge_change, reconcile};
pub use plans::restore::restore;
pub use plans::rewind::rewind;
pub use review::{SENSITIVE, review};
pub use stand_ins::manifest::ManifestFiles;
pub use stand_ins::unsaved::WithUnsavedEdits;
pub use text::blame::Blame;
pub use text::buffer::{buffer_bytes, line_edits, plain_text};
pub use text::secret::Secret;
pub use text::words::changed_words;
pub use trees::changes::summarise;
pub use trees::diff::{Delta, diff, known_actions};
pub use trees::edit::{edit_tree, tree_of};
pub use trees::renames::find_renames;

// These names were released.
#[doc(hidden)]
pub use self::{ManifestFiles as Frozen, OnDivergence as Manner, WithUnsavedEdits as Assuming};
