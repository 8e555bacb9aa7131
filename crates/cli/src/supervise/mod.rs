//! The process that stands outside a turn's boundary for as long as its command runs.

mod attendant;
mod confined;
mod endpoint;
mod protocol;

pub use attendant::{Attendant, Mode, editor_presence};
pub use confined::{Confined, beginning, execute, hold_signals, refuse_unless_confinable, surroundings, try_boundary};
pub use protocol::{Checked, Marked, Request, ask, connect, converse};
