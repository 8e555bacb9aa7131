//! Decides what history is kept, finds what that needs, and checks it. It never stops a running turn.

mod check;
mod mark;
mod retention;

pub use check::{Damage, Inspector};
pub use mark::{Marks, Reference, Refers};
pub use retention::{Policy, Selection, select};
