//! Names, paths, ids and times.

pub mod bytes;
pub mod host;
pub mod ids;
pub mod path;
pub mod rev;
pub mod time;
