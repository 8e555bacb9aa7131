//! A workspace that is a real directory in the store, and needs no mount.
//!
//! The project, and each directory outside it that a turn is given, has a *mirror* below
//! `views/copies/PROJECT/THREAD`. When a turn begins, what differs from its base is written there, and the stamp (inode,
//! size, mode and times) of every path is recorded. A capture reads every stamp again, and takes each path whose stamp
//! differs as written. Only those paths are read. Nothing here writes to the project.
//!
//! Writes are stopped by renaming the mirrors' directory, so between turns its path leads nowhere. That does not stop a
//! process with an open file or a working directory there: the caller must have ended or stopped every writer.
//!
//! `docs/containers.md` lists how this differs from a FUSE view.

mod backend;
mod begin;
mod capture;
mod disk;
mod mirror;
mod record;
mod removal;
mod state;
mod workspace;

pub use backend::CopyBackend;
