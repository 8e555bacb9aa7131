//! The process that starts a turn, and stays outside its boundary.

pub mod endpoint;
pub mod launch;
pub mod peers;
