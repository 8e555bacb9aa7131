//! The commands that are run inside a turn. They talk to their run's endpoint, since the daemon is out of reach there.

pub mod checkpoint;
pub mod hook;
pub mod mcp;
