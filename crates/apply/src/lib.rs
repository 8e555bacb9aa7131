//! The only writer of a project. It carries out actions that others decided on, once [`fit()`] has fitted them to the
//! project's filesystem.
//!
//! The promise: a save that races an operation stays at its path, or is kept in the store and reported.
//! `docs/recovery.md` argues it step by step. In outline:
//!
//! 1. Look for [`stale_paths`], and make sure the store can give back what is about to be replaced.
//! 2. Journal the intent, which fixes the name of every temporary.
//! 3. Stage and sync the new files; journal that writing may begin.
//! 4. Move leaf by leaf, each time only if the path is still as expected. Nothing is unlinked: what is displaced
//!    takes a temporary's name. On failure, move back.
//! 5. Sync, and journal the outcome.
//! 6. Sweep the temporaries, rescuing any content that is neither side of its action. Close the intent.

mod attributes;
mod files;
mod fit;
mod intent;
mod operation;
mod released;
mod seam;

pub use files::writer::Writer;
pub use fit::abilities::Abilities;
pub use fit::actions::{fit, fit_modes};
pub use fit::probe::Replacing;
pub use intent::{Intent, open_intents};
pub use operation::execute::{ApplyError, EditorOutcome, execute, execute_with_editor};
pub use operation::journal::HistoryWriter;
pub use operation::settle::settle;
pub use operation::sweep::CleanUp;
pub use operation::verify::{stale_paths, verify, verify_until};
pub use seam::{Direct, Seam, Step};

// These names were released.
#[doc(hidden)]
pub use self::{
    EditorOutcome as Handed, HistoryWriter as Chronicle, Writer as Site,
    released::{apply, apply_with, recover},
    stale_paths as check,
};
