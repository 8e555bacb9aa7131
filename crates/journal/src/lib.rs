//! A project's records: its turns, operations, plans, snapshots, threads and branches.
//!
//! A [`Journal`] reads them. They change only through an [`Edit`], which is written as one batch together with the
//! events that tell of it. This crate takes no lock and touches no file outside the store: the caller makes sure that
//! a project has one writer at a time.

mod autosaves;
mod branches;
mod deleted;
mod edit;
mod errors;
mod journal;
mod mentions;
mod outcomes;
mod proposal;
mod records;
mod revisions;
mod versions;

pub use autosaves::without_amended_saves;
pub use branches::{Family, Mismatch};
pub use deleted::DeletedFile;
pub use edit::{Durability, Edit, KEPT_EVENTS};
pub use errors::expired;
pub use journal::{Journal, UNREGISTERED};
pub use outcomes::event_of;
pub use proposal::{add_revision, delta_at, merged_files};
pub use records::{Agenda, Binding, Branch, Claim, Expirable, Handover, Interlude, Thread, UnsavedResolutions};
pub use revisions::Stored;
