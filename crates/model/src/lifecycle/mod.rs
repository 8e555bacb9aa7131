//! The life of a turn as a pure state machine: a phase and an event in, the next phase and an effect out.
//!
//! The engine carries out each effect and feeds back what happened. Whether a turn may reach the project is decided
//! here and nowhere else. Two smaller machines stand beside it: [`WaitState`] says what a held turn waits for and when
//! it is repaired, and [`Queue`] what a thread runs next.

pub(crate) mod phase;
pub(crate) mod queue;
#[cfg(test)]
mod tests;
pub(crate) mod waiting;

pub use phase::{Effect, Event, MERGE_ATTEMPTS, Phase, PublishMode, Stage};
pub use queue::{Next, Queue, QueueEvent, ThreadConditions, ThreadState};
pub use waiting::{ConflictVersion, MOST_REPAIRS, Obstacles, WaitEvent, WaitState};
// These names were released.
#[doc(hidden)]
pub use self::{
    ConflictVersion as Generation, PublishMode as Policy, QueueEvent as Post, ThreadConditions as Standing,
    WaitEvent as Stir, WaitState as Attendance,
};
