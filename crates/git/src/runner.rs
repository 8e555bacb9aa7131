//! Runs the git program on one repository.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use neuron_model::Cancellation;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::program::{find_program, git, restrict, succeeded, supervise_while};
use crate::repository::Repository;

/// Git on one repository, with no hooks and no network.
#[derive(Clone)]
pub struct Git {
    pub repository: Repository,
    /// `None` for a replica.
    pub(crate) workdir: Option<PathBuf>,
    pub(crate) cancellation: Cancellation,
    pub(crate) time_limit: Option<Duration>,
}

/// One command that has not been run yet.
pub(crate) struct Call<'a> {
    git: &'a Git,
    pub command: Command,
    input: Option<Vec<u8>>,
}

/// Git in a checkout of the person's. It finds the repository by itself, because only then does it refuse another user's
/// repository that `safe.directory` does not name. Its new files get the permission bits of `like`.
pub(crate) fn git_in(workdir: &Path, like: &Path) -> Command {
    let umask = like.metadata().map_or(0o022, |found| !found.mode() & 0o077);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("umask {umask:03o} && exec \"$@\""), "sh"]);
    command.arg(find_program().unwrap_or_else(|| "git".into()));
    restrict(&mut command);
    command.args(["-c", "core.fsync=committed,reference", "-c", "core.fsyncMethod=batch"]).current_dir(workdir);
    command.envs(workdir.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
    command
}

impl Git {
    /// Git in the checkout whose `.git` is in `workdir`.
    pub fn at(workdir: &Path, cancellation: &Cancellation) -> Option<Self> {
        let (repository, cancellation) = (Repository::at(workdir)?, cancellation.clone());
        Some(Self { repository, workdir: Some(workdir.to_owned()), cancellation, time_limit: None })
    }

    pub(crate) fn bare(repository: Repository, cancellation: &Cancellation) -> Self {
        Self { repository, workdir: None, cancellation: cancellation.clone(), time_limit: None }
    }

    /// The same, with each command killed once it has run for `limit`.
    pub fn within(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    pub(crate) fn call(&self, arguments: &[&str]) -> Call<'_> {
        let mut command = match &self.workdir {
            Some(workdir) => git_in(workdir, &self.repository.git_dir),
            None => git(&self.repository.git_dir),
        };
        command.args(["--no-replace-objects", "-c", "log.showSignature=false"]).args(arguments);
        self.prepared(command)
    }

    pub(crate) fn prepared(&self, command: Command) -> Call<'_> {
        Call { git: self, command, input: None }
    }
}

impl Call<'_> {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Gives git a line for each item.
    pub fn input_lines(self, items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.input(items.into_iter().map(|item| format!("{}\n", item.as_ref())).collect::<String>())
    }

    /// Runs the command, whatever its exit status.
    pub fn output(mut self) -> io::Result<Output> {
        if let Some(bytes) = &self.input {
            // Unlike a pipe, a file cannot be cut short if this process is killed.
            let mut file = File::from(memfd_create("git-input", MemfdFlags::CLOEXEC)?);
            file.write_all(bytes)?;
            file.rewind()?;
            self.command.stdin(file);
        }
        let (Git { cancellation, time_limit, .. }, start) = (self.git, Instant::now());
        let why_to_kill = || match time_limit {
            _ if cancellation.check().is_err() => Some("git was cancelled".into()),
            Some(limit) if start.elapsed() > *limit => Some(format!("git did not answer within {limit:?}")),
            _ => None,
        };
        supervise_while(&mut self.command, &why_to_kill, |child| {
            let output = child.wait_with_output()?;
            if output.status.code().is_some() { Ok(output) } else { Err(io::Error::other("git was killed")) }
        })
    }

    /// What git printed. Any status but 0 is an error.
    pub fn bytes(self) -> io::Result<Vec<u8>> {
        succeeded(self.output()?)
    }

    pub fn run(self) -> io::Result<()> {
        self.bytes().map(drop)
    }

    pub fn lines(self) -> io::Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.bytes()?).lines().map(Into::into).collect())
    }

    /// The first line of the output, such as the name of a new object.
    pub fn line(self) -> io::Result<String> {
        self.lines()?.into_iter().next().ok_or_else(not_understood)
    }
}

pub(crate) fn not_understood() -> io::Error {
    io::Error::other("git gave an answer that is not understood")
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
