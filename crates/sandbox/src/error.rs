//! The one error of this crate.

use std::io;
use std::path::PathBuf;

/// Why no command was started.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("bubblewrap (bwrap) is not on PATH")]
    NoBubblewrap,
    #[error("the sandbox could not be set up: {0}")]
    Setup(String),
    #[error("cannot allow writes to {}: {why}", path.display())]
    Allow { path: PathBuf, why: String },
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}
