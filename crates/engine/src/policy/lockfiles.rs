//! The lockfiles that are never merged as text, and the commands that make them again.

use neuron_model::RelPath;

/// Each command brings its lockfile up to date with the manifests, and upgrades nothing else.
const LOCKFILES: [(&str, &str); 15] = [
    ("Cargo.lock", "cargo update --workspace"),
    ("Gemfile.lock", "bundle lock"),
    ("Pipfile.lock", "pipenv lock"),
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
    ("composer.lock", "composer update --minimal-changes"),
    ("deno.lock", "deno install"),
    ("go.sum", "go mod tidy"),
    ("npm-shrinkwrap.json", "npm install"),
    ("package-lock.json", "npm install"),
    ("pdm.lock", "pdm lock --update-reuse"),
    ("pnpm-lock.yaml", "pnpm install --no-frozen-lockfile"),
    ("poetry.lock", "poetry lock"),
    ("uv.lock", "uv lock"),
    ("yarn.lock", "yarn install"),
];

/// The command that makes the file again, if it is a lockfile.
pub fn relock_command(path: &RelPath) -> Option<&'static str> {
    LOCKFILES.iter().find(|(name, _)| name.as_bytes() == path.name()).map(|&(_, command)| command)
}
