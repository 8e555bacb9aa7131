//! The paths outside the project that a turn is not shown.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_model::api::SecretPaths;
use neuron_model::{Policy, SecretAccess};

use crate::base::paths::LinkResolver;

/// Each path is canonical as far as it exists. None is the project or lies in it.
pub fn hidden_outside(policy: &Policy, secrets: &SecretPaths, root: &Path, links: &LinkResolver) -> Vec<PathBuf> {
    let mut wanted = Vec::new();
    if policy.secrets == SecretAccess::Hidden {
        wanted.extend(&secrets.credentials);
    }
    // Another agent's conversations have whatever that agent has read.
    if policy.secrets == SecretAccess::Hidden || !policy.hide.is_empty() {
        wanted.extend(&secrets.agent_states);
    }
    let shown: Vec<_> = policy.show.iter().map(|path| links.resolve(Path::new(path))).collect();
    let mut hidden = Vec::new();
    for path in wanted {
        add_all_but(&shown, path.as_path().to_owned(), &mut hidden);
    }
    hidden.extend(policy.hide.iter().map(Path::new).filter(|path| path.is_absolute()).map(|path| links.resolve(path)));
    hidden.retain(|path| !path.starts_with(root) && path.parent().is_some());
    hidden.sort();
    hidden.dedup();
    hidden
}

/// Adds `path` to `hidden`. If something below it is `shown`, everything else there is added instead.
fn add_all_but(shown: &[PathBuf], path: PathBuf, hidden: &mut Vec<PathBuf>) {
    if shown.iter().any(|shown| path.starts_with(shown)) {
        return;
    }
    let entries = shown.iter().any(|shown| shown.starts_with(&path)).then(|| fs::read_dir(&path).ok()).flatten();
    match entries {
        Some(entries) => entries.flatten().for_each(|entry| add_all_but(shown, entry.path(), hidden)),
        None => hidden.push(path),
    }
}
