//! Providers: the commands that answer a thread's messages and repair its held turns.
//!
//! What is here is never recorded. It holds the environments of those who sent messages, which may hold secrets.

pub mod job;
mod output;
pub mod running;

pub use output::OutputTail;
pub mod limits;
pub mod slots;
