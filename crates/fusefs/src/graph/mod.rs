//! The nodes of a view in memory, and the record of what has been written to them.

pub mod borrowed;
pub mod data_state;
pub mod listed;
pub mod node;
pub mod remembered;
pub mod table;
pub mod unsaved;
