//! Temporary files in a git directory, and a copy of an index among them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempPath;

use crate::runner::{Call, Git};

/// The names of our temporary files in a git directory. They end in `.lock`, so that no turn sees them.
pub(crate) const TEMPORARY_PREFIX: &str = "neuron-store-";

pub(crate) fn temporary_in(git_dir: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).suffix(".lock").tempfile_in(git_dir)
}

/// An index file of our own in the git directory. Dropping this removes it.
pub(crate) struct TemporaryIndex<'a> {
    pub git: &'a Git,
    pub path: TempPath,
}

impl<'a> TemporaryIndex<'a> {
    /// A missing `original` gives an empty index.
    pub fn copy_of(git: &'a Git, original: &Path) -> io::Result<Self> {
        let mut copy = temporary_in(&git.repository.git_dir)?;
        match File::open(original) {
            Ok(mut original) => {
                io::copy(&mut original, copy.as_file_mut())?;
                // Git reads a file again if it is as new as the index. With a later time, it could overlook an edit.
                copy.as_file().set_modified(original.metadata()?.modified()?)?;
            }
            Err(error) if error.kind() == ErrorKind::NotFound => fs::remove_file(copy.path())?,
            Err(error) => return Err(error),
        }
        Ok(Self { git, path: copy.into_temp_path() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A command on this index. It leaves the index with an entry for each path, and spends no time on a checksum.
    pub fn call(&self, arguments: &[&str]) -> Call<'a> {
        let options = ["-c", "index.sparse=false", "-c", "index.skipHash=true"];
        self.git.call(&[&options, arguments].concat()).env("GIT_INDEX_FILE", self.path())
    }
}
