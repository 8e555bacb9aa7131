//! The process that starts a turn, and stays outside its boundary.

pub mod cgroup;
pub mod endpoint;
pub mod foreground;
pub mod launch;
pub mod link;
mod orphans;
pub mod peers;
pub mod timer;
