//! The one seam through which every effect of an operation passes, so that tests can interfere with each.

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
    /// Never replaces.
    Rename(&'a RelPath, &'a RelPath),
    /// The three that stand in for the two above on filesystems that lack them.
    PlainRename(&'a RelPath, &'a RelPath),
    Link(&'a RelPath, &'a RelPath),
    Unlink(&'a RelPath),
    /// The three that stand in for a link on filesystems that lack that too: leave a marker, create the path
    /// exclusively, and copy the content into it.
    Mark(&'a RelPath),
    Create(&'a RelPath),
    Fill(&'a RelPath),
    MakeDir(&'a RelPath),
    RemoveDir(&'a RelPath),
    Chmod(&'a RelPath),
    /// Gives other processes time to finish what they began.
    Wait(Duration),
}

pub trait Seam: Sync {
    /// Must call `effect` once, or return an error. Only a wait may be skipped.
    fn around(&self, step: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>;
}

/// Adds nothing.
pub struct Direct;

impl Seam for Direct {
    fn around(&self, _: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        effect()
    }
}
