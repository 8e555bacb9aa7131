//! A workspace that is a real directory in the store, and needs no mount.
//!
//! The project, and each directory outside it that a turn is given, has a *mirror* below
//! `views/copies/PROJECT/THREAD`. When a turn begins, what differs from its base is written there, and the stamp (inode,
//! size, mode and times) of every path is recorded. A capture walks the mirror, and takes each path whose stamp differs
//! as written. Nothing here writes to the project.
//!
//! # How this differs from a FUSE view
//!
//! - Beginning a turn and capturing it each cost a walk of the whole mirror. Beginning may also wait a tick or two of
//!   the kernel's clock, so that the turn's first write is sure to change a stamp.
//! - Borrowed files (ignored paths, git's objects and caches) are copied when a turn begins, and the person's later
//!   changes to them show only in the next turn. In a session, caches stay as they were when it began. A turn is refused
//!   if one mirror would borrow more than 1 GiB.
//! - Every file of the base is read when it is first needed in the mirror, so damaged or purged content makes
//!   beginning fail.
//! - Writes are stopped by renaming the mirrors' directory, so between turns its path leads nowhere. That does not stop
//!   a process with an open file or a working directory there: the caller must have ended or stopped every writer.
//! - A stamp does not show every write through a shared mapping. A page that was already dirty in an earlier turn of
//!   a session can change unnoticed.
//! - A directory that is renamed and renamed back does not count as a write of the files in it.
//! - What a turn makes unreadable to its owner is captured as unreadable.
//! - Inode numbers and ctimes are not those of the person's files, so a turn's first `git status` reads every file.
//! - A path must fit `PATH_MAX` together with the mirror's own, and a capture fails if the turn wrote a tracked path
//!   more than 256 directories deep.

mod backend;
mod begin;
mod capture;
mod disk;
mod mirror;
mod record;
mod state;
mod workspace;

pub use backend::CopyBackend;
