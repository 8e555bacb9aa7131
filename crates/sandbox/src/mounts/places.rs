//! The person's directories that a turn borrows or must not see: caches, and editors' private files.

use std::env;
use std::path::{Path, PathBuf};

use neuron_paths::find_program;

/// Where package managers and compilers keep what they download. Each comes with the variable that moves it, and with
/// the program that would make it on first use, which a read-only home does not let it do.
const CACHES: &[(&str, &str, &str)] = &[
    (".cache", "XDG_CACHE_HOME", "sh"),
    (".npm", "npm_config_cache", "npm"),
    (".cargo", "CARGO_HOME", "cargo"),
    (".rustup", "RUSTUP_HOME", "rustup"),
    (".bun", "BUN_INSTALL", "bun"),
    (".ccache", "CCACHE_DIR", ""),
    (".gem", "GEM_HOME", ""),
    (".gradle", "GRADLE_USER_HOME", "gradle"),
    (".local/share/pnpm", "PNPM_HOME", "pnpm"),
    (".local/share/uv", "", "uv"),
    (".local/state/pnpm", "", "pnpm"),
    (".m2", "", "mvn"),
    (".nuget", "", "dotnet"),
    (".yarn", "", "yarn"),
    ("go/pkg", "", "go"),
];

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    (!name.is_empty()).then(|| env::var_os(name)).flatten().map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Whether a missing directory could be made where its path says, with no link on the way.
fn is_makeable(path: &Path) -> bool {
    let nearest = path.ancestors().find(|dir| dir.symlink_metadata().is_ok());
    nearest.is_some_and(|dir| dir.is_dir() && dir.canonicalize().is_ok_and(|real| real == dir))
}

/// The directories that a turn borrows copy-on-write, canonical and none inside another. One that does not exist yet
/// lies in `home`.
pub fn caches(home: &Path, more: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let found = CACHES.iter().filter_map(|&(name, moved_by, program)| {
        let usual = home.join(name);
        let path = variable(moved_by).unwrap_or_else(|| usual.clone());
        match path.canonicalize() {
            Ok(real) => (real.is_dir() && !home.starts_with(&real)).then_some(real),
            Err(_) => (path == usual && is_makeable(&path) && find_program(program).is_some()).then_some(path),
        }
    });
    let mut caches: Vec<_> = found.chain(more.filter(|dir| dir.is_dir() && !home.starts_with(dir))).collect();
    caches.sort();
    caches.dedup_by(|inner, outer| inner.starts_with(outer));
    caches
}

/// The directories in which editors keep sockets, swap files and undo history: ways to write, and unsaved text.
pub fn editors_private(home: &Path) -> Vec<PathBuf> {
    let base = |name, usual| variable(name).unwrap_or_else(|| home.join(usual));
    let (state, data, config) = (
        base("XDG_STATE_HOME", ".local/state"),
        base("XDG_DATA_HOME", ".local/share"),
        base("XDG_CONFIG_HOME", ".config"),
    );
    let places = [
        state.join("nvim"),
        state.join("vim"),
        data.join("nvim/swap"),
        data.join("nvim/undo"),
        base("XDG_CACHE_HOME", ".cache").join("nvim"),
        home.join(".vim/swap"),
        home.join(".vim/undo"),
        home.join(".emacs.d/server"),
        config.join("Code/Backups"),
    ];
    places.into_iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_dir()).collect()
}
