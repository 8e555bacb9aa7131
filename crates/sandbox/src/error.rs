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
    #[error("{key} cannot be enforced, because no control group can be made: {cause}")]
    Limit { key: &'static str, cause: io::Error },
    #[error("{what} cannot be enforced without namespaces: {why}")]
    Unenforceable { what: &'static str, why: String },
    #[error("an earlier turn of this thread has put a link at {}, which the sandbox needs as it is", .0.display())]
    Redirected(PathBuf),
    #[error("cannot allow writes to {}: {why}", path.display())]
    Allow { path: PathBuf, why: String },
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}
