//! What a sandbox does to keep the person's secrets from its command. The daemon has left the hidden paths out of every
//! directory that the turn borrows.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use neuron_agents::{Profile, Profiles};
use neuron_model::api::{SecretPaths, WorkspaceDoc};
use neuron_model::{Bytes, Policy, SecretAccess};
use neuron_sandbox::{Boundary, credentials, looks_like_key, redacted_settings, without_passwords};

use crate::context::bytes;

/// The person's secrets, but for those that the agent called `own` needs.
pub fn secret_paths(home: Option<&Path>, agents: &Profiles, own: Option<&str>) -> SecretPaths {
    let (mut secrets, mut states, mut needed) = (home.map(credentials).unwrap_or_default(), Vec::new(), Vec::new());
    secrets.extend(home.into_iter().flat_map(redacted_settings).map(|file| file.path));
    for (name, profile) in agents.all() {
        if own == Some(&name) { &mut needed } else { &mut states }.extend(profile.private_paths(home));
    }
    for paths in [&mut secrets, &mut states] {
        paths.retain(|path| !needed.iter().any(|own| own.starts_with(path)));
    }
    SecretPaths { credentials: bytes(&secrets), agent_states: bytes(&states) }
}

/// The hidden paths that the turn would see without a mount over them.
pub fn paths_to_cover(workspace: &WorkspaceDoc, boundary: &Boundary) -> Vec<PathBuf> {
    let is_left_out = |path: &Path| {
        boundary.borrowed.iter().any(|(dir, _)| path.starts_with(dir))
            && !boundary.allowed.iter().any(|dir| path.starts_with(dir))
    };
    let hidden = workspace.hidden.iter().map(Bytes::as_path);
    // What the person has asked to be writable is meant to be seen.
    hidden
        .filter(|path| !is_left_out(path) && !boundary.allowed.iter().any(|dir| dir.starts_with(path)))
        .map(Into::into)
        .collect()
}

/// The copies without tokens that stand for hidden settings files.
pub fn redacted_files(workspace: &WorkspaceDoc, home: Option<&Path>) -> Vec<(PathBuf, String)> {
    let Some(home) = home.filter(|_| workspace.policy.secrets == SecretAccess::Hidden) else { return Vec::new() };
    let is_hidden_for_tokens = |path: &Path| {
        workspace.hidden.iter().any(|hidden| hidden.as_path() == path)
            && !workspace
                .policy
                .hide
                .iter()
                .any(|entry| Path::new(entry).canonicalize().is_ok_and(|real| path.starts_with(real)))
    };
    redacted_settings(home)
        .into_iter()
        .filter(|file| is_hidden_for_tokens(&file.path))
        .map(|file| (file.path, file.text))
        .collect()
}

/// How this process's environment is changed for a turn.
#[derive(Default)]
pub struct Variables {
    pub dropped: Vec<OsString>,
    pub replaced: Vec<(String, OsString)>,
}

impl Variables {
    /// `agent_settings` is the text of the agent's own settings, which may name the variable that has its key.
    pub fn without_keys(policy: &Policy, profile: Option<&Profile>, agent_settings: &str) -> Self {
        let mut variables = Self::default();
        let kept = policy.keep_variables.iter().chain(profile.iter().flat_map(|profile| &profile.keep_variables));
        let is_kept = |name: &str| {
            kept.clone().any(|own| own.strip_suffix('*').map_or(own == name, |start| name.starts_with(start)))
                || agent_settings.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
        };
        for (name, value) in env::vars_os().filter(|_| policy.secrets == SecretAccess::Hidden) {
            let text = name.to_string_lossy().into_owned();
            if looks_like_key(&text) {
                variables.dropped.extend((!is_kept(&text)).then_some(name));
            } else if let Some(cleaned) = value.to_str().and_then(without_passwords).filter(|_| !is_kept(&text)) {
                variables.replaced.push((text, cleaned.into()));
            }
        }
        variables
    }
}
