//! Every effect of an operation passes through here, so that a test can make it fail or race it with a save.

use std::io;
use std::time::Duration;

use neuron_model::RelPath;

/// An effect on, or an observation of, the project or the store.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Journal,
    /// Hashes a file, perhaps into the store.
    Read(&'a RelPath),
    Open(&'a RelPath),
    Lease(&'a RelPath),
    Inspect(&'a RelPath),
    /// Creates and fills a temporary.
    Stage(&'a RelPath),
    /// Makes staged files' content durable.
    SyncFiles,
    /// Makes renames and changes to directories durable.
    SyncDirs,
    Exchange(&'a RelPath, &'a RelPath),
    /// A rename that never replaces a file.
    Rename(&'a RelPath, &'a RelPath),
    /// `PlainRename`, `Link` and `Unlink` stand in for `Exchange` and `Rename` on filesystems that lack those.
    PlainRename(&'a RelPath, &'a RelPath),
    Link(&'a RelPath, &'a RelPath),
    Unlink(&'a RelPath),
    /// `Mark`, `Create` and `Fill` stand in for `Link` on filesystems that lack that too. They leave a marker, create
    /// the path exclusively, and copy the content into it.
    Mark(&'a RelPath),
    Create(&'a RelPath),
    Fill(&'a RelPath),
    MakeDir(&'a RelPath),
    RemoveDir(&'a RelPath),
    Chmod(&'a RelPath),
    /// Gives other processes time to finish what they began.
    Wait(Duration),
}

/// A test seam: code that runs around each [`Step`], and may record it, delay it or make it fail.
pub trait Seam: Sync {
    /// An implementation must call `effect` once, or return an error. Only a wait may be skipped.
    fn around(&self, step: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>;
}

/// The seam outside tests, which only carries out each step.
pub struct Direct;

impl Seam for Direct {
    fn around(&self, _: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        effect()
    }
}
