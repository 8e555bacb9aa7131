//! Every change that the store and its views make to the disk passes through here, so that a test can make it fail.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// A change to the store's directory, or a call that makes earlier changes durable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiskStep {
    Create(PathBuf),
    /// Changes a file's content or its length.
    Write(PathBuf),
    Remove(PathBuf),
    SyncFile(PathBuf),
    /// Makes the names in a directory durable.
    SyncDirectory(PathBuf),
    SyncFilesystem,
    /// Writes one batch to the index. With `sync`, that batch and every earlier one are durable afterwards.
    WriteIndex {
        sync: bool,
    },
}

/// A test seam: code that runs around each [`DiskStep`], and may record it, delay it or make it fail.
pub trait DiskSeam: Send + Sync {
    /// An implementation must call `effect` once, or return an error.
    fn around(&self, step: &DiskStep, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>;
}

/// The real disk, with a seam if a test has given one.
#[derive(Clone, Default)]
pub struct Disk(Option<Arc<dyn DiskSeam>>);

impl Disk {
    pub fn with_seam(seam: Arc<dyn DiskSeam>) -> Self {
        Self(Some(seam))
    }

    /// Carries out `effect`. `step` describes it, and is called only if there is a seam.
    pub fn run<T>(&self, step: impl FnOnce() -> DiskStep, effect: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let Some(seam) = &self.0 else { return effect() };
        let (mut effect, mut value) = (Some(effect), None);
        seam.around(&step(), &mut || {
            value = effect.take().map(|effect| effect()).transpose()?;
            Ok(())
        })?;
        value.ok_or_else(|| io::Error::other("the step was not carried out"))
    }
}
