//! Everything that writes to a repository of the person's. The git program does the writing, so that every format of refs
//! and index works. No configuration and no hook of a turn's is ever copied.

pub mod actions;
pub mod commit;
mod creation;
pub mod index_file;
mod objects;
mod refs;
pub mod rewrite;
