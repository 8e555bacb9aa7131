//! Creates the repository that a turn made, with the person's default configuration, and removes it again on undo.

use std::fs;
use std::io;
use std::path::Path;

use neuron_model::{BlobId, Bytes, Cancellation, NewRepository};

use super::refs::REFLOG_NAME;
use crate::config::TURNS_REMOTES;
use crate::program::run_until;
use crate::repository::read;
use crate::runner::{Git, git_in};

impl Git {
    /// Doing this twice is harmless. `branch` is the full name of the branch that HEAD is on at first.
    pub fn create(workdir: &Path, new: &NewRepository, branch: &Bytes) -> io::Result<Self> {
        let (mut init, cancellation) = (git_in(workdir, workdir), Cancellation::default());
        let setting = [b"init.defaultBranch=", branch.strip_prefix(b"refs/heads/").unwrap_or(branch)].concat();
        init.arg("-c").arg(Bytes::from(setting).as_os_str()).args(["init", "--quiet"]);
        init.env("GIT_DEFAULT_HASH", if new.is_sha256 { "sha256" } else { "sha1" });
        init.env("GIT_DEFAULT_REF_FORMAT", if new.has_reftable { "reftable" } else { "files" });
        run_until(&mut init, &cancellation)?;
        let git = Self::at(workdir, &cancellation).ok_or_else(|| io::Error::other("git init made no repository"))?;

        if !new.remotes.is_empty() {
            let values: Vec<_> = new.remotes.iter().map(|(_, value)| &value[..]).collect();
            fs::write(git.repository.common_dir.join(TURNS_REMOTES), values.join(&0))?;
        }
        let present = git.call(&["config", "--local", "--list", "-z"]).bytes()?;
        for (key, value) in &new.remotes {
            let entry = [key.as_bytes(), b"\n", value].concat();
            if !present.split(|&b| b == 0).any(|own| own == entry) {
                git.call(&["config", "--local", "--add", "--", key]).arg(value.as_os_str()).run()?;
            }
        }
        Ok(git)
    }

    pub fn config_hash(&self) -> io::Result<BlobId> {
        Ok(BlobId::of(&read(&self.repository.common_dir.join("config"))?.unwrap_or_default()))
    }

    /// Whether a repository that [`Self::create`] made has settings, hooks, worktrees or commits of the person's.
    pub fn has_persons_work(&self, created: &NewRepository) -> io::Result<bool> {
        let git_dir = &self.repository.git_dir;
        let hooks = fs::read_dir(git_dir.join("hooks")).into_iter().flatten().collect::<io::Result<Vec<_>>>()?;
        let excludes = read(&git_dir.join("info/exclude"))?.unwrap_or_default();
        let movers =
            self.call(&["log", "--walk-reflogs", "--ignore-missing", "--format=%gn", "--all", "HEAD", "--"]).lines()?;
        Ok(Some(self.config_hash()?) != created.config
            || hooks.iter().any(|hook| hook.path().extension().is_none_or(|extension| extension != "sample"))
            || excludes.split(|&b| b == b'\n').any(|line| !line.is_empty() && !line.starts_with(b"#"))
            || git_dir.join("worktrees").try_exists()?
            || movers.iter().any(|name| name != REFLOG_NAME))
    }

    /// Removes the `.git` directory in `workdir`, if it has no ref and nothing staged. Doing this twice is harmless.
    pub fn remove(workdir: &Path) -> io::Result<()> {
        let git_dir = workdir.join(".git");
        if !git_dir.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        if git_dir.join("HEAD").try_exists()? {
            let git = Self::at(workdir, &Cancellation::default())
                .ok_or_else(|| io::Error::other("the repository is damaged"))?;
            if !git.refs()?.is_empty() || !git.index()?.is_empty() {
                return Err(io::Error::other("the repository has refs or staged files of yours"));
            }
            // Without HEAD the directory is no repository, whatever else a crash leaves of it.
            fs::remove_file(git_dir.join("HEAD"))?;
        }
        fs::remove_dir_all(git_dir)
    }
}
