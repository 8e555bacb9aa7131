//! Chooses what enforces a sandbox's boundary, and holds what that needs for a copy workspace.

use std::path::{Path, PathBuf};

use neuron_agents::Profile;
use neuron_model::api::WorkspaceDoc;
use neuron_model::{Bytes, Policy};
use neuron_sandbox::{
    Boundary, CopyMounts, LandlockOptions, Mechanism, RunDirectory, SandboxError, check_landlock, shuts_off_sockets,
    try_namespaces,
};

#[derive(Default)]
pub struct Enforcement {
    /// Set if Landlock and seccomp are the boundary, and not bubblewrap.
    pub run_directory: Option<RunDirectory>,
    originals: Vec<(PathBuf, PathBuf)>,
    left_out: Vec<PathBuf>,
    git_directories: Vec<(PathBuf, PathBuf)>,
}

impl Enforcement {
    /// For a workspace that is the real directory `view`. A run without mounts gets a directory in `runs`.
    pub fn for_directory(view: &Path, runs: &Path) -> Result<Self, SandboxError> {
        let Err(no_namespaces) = try_namespaces() else { return Ok(Self::default()) };
        check_landlock()
            .map_err(|why| SandboxError::Setup(format!("{why}, and there are no namespaces: {no_namespaces}")))?;
        Ok(Self { run_directory: Some(RunDirectory::new(runs, view)?), ..Self::default() })
    }

    /// Notes what a copy's stand-ins leave out and what they link to.
    pub fn describe_copy(&mut self, workspace: &WorkspaceDoc, boundary: &Boundary) {
        let path = |bytes: &Bytes| bytes.as_path().to_owned();
        self.originals = workspace.originals.iter().map(|(host, shown)| (path(host), path(shown))).collect();
        // What the person has asked to be writable is meant to be seen.
        let is_hidden = |hidden: &PathBuf| !boundary.allowed.iter().any(|dir| dir.starts_with(hidden));
        self.left_out = workspace.hidden.iter().map(path).filter(is_hidden).collect();
        self.git_directories =
            boundary.borrowed.iter().filter(|(host, _)| host.join("HEAD").is_file()).cloned().collect();
    }

    /// Fails if the policy asks for something that this boundary cannot do.
    pub fn check(&self, policy: &Policy) -> Result<(), SandboxError> {
        if self.run_directory.is_some() && policy.ssh_agent && !shuts_off_sockets() {
            let why = "this kernel's Landlock could not keep the turn from other Unix sockets".into();
            return Err(SandboxError::Unenforceable { what: "ssh_agent", why });
        }
        Ok(())
    }

    /// `profile` as this boundary needs it.
    pub fn fit(&self, profile: Profile) -> Result<Profile, SandboxError> {
        let Some(run) = &self.run_directory else { return Ok(profile) };
        // The path goes into JSON, TOML and lines for a shell.
        let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c));
        let path = run.path().to_str().filter(is_plain).ok_or_else(|| SandboxError::Unenforceable {
            what: "an agent's profile",
            why: format!(
                "{} has a space or a sign in it; set NEURON_STORE_HOME to a plainer path",
                Bytes::from(run.path())
            ),
        })?;
        Ok(profile.without_mounts(path))
    }

    pub fn mechanism(&self) -> Mechanism<'_> {
        let Self { originals, left_out, git_directories, .. } = self;
        match &self.run_directory {
            Some(directory) => Mechanism::Landlock(LandlockOptions { directory, left_out }),
            None => Mechanism::Namespaces(CopyMounts { originals, left_out, git_directories }),
        }
    }
}
