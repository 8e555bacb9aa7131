//! The only writer of a project. It carries out actions that others decided on, once [`fit`] has fitted them to the
//! project's filesystem.
//!
//! The promise: a save that races an operation stays at its path, or is kept in the store and reported.
//! `docs/recovery.md` argues it step by step. In outline:
//!
//! 1. [`check`] every path, and make sure the store can give back what is about to be replaced.
//! 2. Journal the intent, which fixes the name of every temporary.
//! 3. Stage and sync the new files; journal that writing may begin.
//! 4. Move leaf by leaf, each time only if the path is still as expected. Nothing is unlinked: what is displaced
//!    takes a temporary's name. On failure, move back.
//! 5. Sync, and journal the outcome.
//! 6. Sweep the temporaries, rescuing any content that is neither side of its action. Close the intent.

mod backward;
mod copy;
mod fit;
mod forward;
mod intent;
mod leaf;
mod lease;
mod operate;
mod owners;
mod probe;
mod recover;
mod seam;
mod site;
mod stage;
mod sweep;
mod verify;

pub use fit::{fit, fit_modes};
pub use intent::{Intent, open_intents};
pub use operate::{ApplyError, Chronicle, Handed, apply, apply_with};
pub use probe::{Abilities, Replacing};
pub use recover::recover;
pub use seam::{Direct, Seam, Step};
pub use site::Site;
pub use verify::{check, verify, verify_until};
