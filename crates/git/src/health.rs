//! Tries whether a git program works, for `doctor`.

use std::io;
use std::path::Path;

use crate::program::{command, run};
use crate::repository::Repository;

/// Checks that the git at `program` works, and that it can read the commit at HEAD of `repository`, if one is given.
pub fn check_program(program: &Path, repository: Option<&Repository>) -> io::Result<()> {
    if !run(command(program).arg("version"))?.starts_with(b"git version") {
        return Err(io::Error::other("`git version` does not print a version"));
    }
    if let Some(repository) = repository {
        let mut log = command(program);
        log.env("GIT_DIR", &repository.git_dir).args(["rev-list", "--max-count=1"]);
        run(log.arg(repository.position()?.commit.as_deref().unwrap_or("--all")))?;
    }
    Ok(())
}
