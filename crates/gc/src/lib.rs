//! Decides which history is kept, finds the content that it needs, and finds what damage affects. Nothing here stops a
//! running turn.

mod damage;
mod mark;
mod retention;

pub use damage::{Damage, Inspector};
pub use mark::{HasReferences, Marks, Reference};
pub use retention::{RetentionPolicy, Selection, select};

// These names were released.
#[doc(hidden)]
pub use self::{HasReferences as Refers, RetentionPolicy as Policy};
