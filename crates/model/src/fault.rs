//! What can go wrong while reading or writing content.

use std::io;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use crate::values::bytes::Bytes;
use crate::values::ids::BlobId;
use crate::values::path::RelPath;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// A failure of the machine or the store, as opposed to a decision that is the person's to make.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot {action} {}: {source}", Bytes::from(path.as_path()))]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("the store's copy of {0:.12} is damaged or missing")]
    Damaged(BlobId),
    /// As [`Self::Damaged`], where it is known which file of the project the content is a version of.
    #[error("the store's copy of a version of {0} is damaged or missing")]
    DamagedFile(RelPath),
    #[error("the work was cancelled")]
    Cancelled,
    #[error("that content ({0:.12}) has been purged from the store")]
    Purged(BlobId),
    #[error("a record in the store is damaged: {0}")]
    BadRecord(String),
    #[error("the store's index failed: {0}")]
    Index(String),
    #[error("{} is not a store that this version can open: {found}", Bytes::from(path.as_path()))]
    Format { path: PathBuf, found: String },
    #[error("files kept changing while the snapshot was taken")]
    Restless(Vec<RelPath>),
    #[error("{} is nested deeper than {limit} directories", path.ancestors().last().unwrap_or_default())]
    TooDeep { path: RelPath, limit: usize },
    #[error("{}", excess.describe(largest))]
    TooLarge { excess: ExceededLimit, largest: Vec<(RelPath, u64)> },
}

/// The limit that a snapshot or a turn would pass.
#[derive(Clone, Copy, Debug)]
pub enum ExceededLimit {
    Files(u64),
    NewBytes(u64),
}

impl std::fmt::Display for ExceededLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Files(limit) => write!(f, "{limit} files"),
            Self::NewBytes(limit) => write!(f, "{} of new content", ByteSize(limit)),
        }
    }
}

impl ExceededLimit {
    fn describe(self, largest: &[(RelPath, u64)]) -> String {
        let (what, limit, amount): (_, _, fn(u64) -> String) = match self {
            Self::Files(limit) => ("the project has", limit, |count| format!("{count} files")),
            Self::NewBytes(limit) => ("new and changed files come to", limit, |bytes| ByteSize(bytes).to_string()),
        };
        let largest: Vec<_> = largest.iter().map(|(path, weight)| format!("{path} ({})", amount(*weight))).collect();
        format!("{what} more than {}; the largest: {}", amount(limit), largest.join(", "))
    }
}

impl Fault {
    /// Names `path` in a fault that was met while reading a stored version of it. A person knows names, and not hashes.
    pub fn in_file(self, path: &RelPath) -> Self {
        if matches!(self, Self::Damaged(_)) && !path.is_root() { Self::DamagedFile(path.clone()) } else { self }
    }

    pub fn is_disk_full(&self) -> bool {
        match self {
            Self::Io { source, .. } => {
                matches!(source.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            // RocksDB reports the cause only as text.
            Self::Index(cause) => cause.contains("No space left"),
            _ => false,
        }
    }
}

/// Says what was being done, and to which path, when a system call failed.
pub trait At<T> {
    fn at(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| match error.into().downcast::<Fault>() {
            // A fault that travelled through `Read` or `Write` already says more.
            Ok(fault) => fault,
            Err(source) => Fault::Io { action, path: path.as_ref().to_owned(), source },
        })
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}
