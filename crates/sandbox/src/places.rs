//! Directories of the person's that get special treatment.

use std::env;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Where package managers and compilers keep what they download, each with the variable that moves it.
const CACHES: &[(&str, &str)] = &[
    (".cache", "XDG_CACHE_HOME"),
    (".npm", "npm_config_cache"),
    (".cargo", "CARGO_HOME"),
    (".rustup", "RUSTUP_HOME"),
    (".bun", "BUN_INSTALL"),
    (".ccache", "CCACHE_DIR"),
    (".gem", "GEM_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
    (".local/share/pnpm", "PNPM_HOME"),
    (".local/share/uv", ""),
    (".local/state/pnpm", ""),
    (".m2", ""),
    (".nuget", ""),
    (".yarn", ""),
    ("go/pkg", ""),
];

/// Caches that a program cannot work without and would make on first use, which a read-only home does not let it.
const MADE_ON_DEMAND: &[(&str, &str)] =
    &[(".cache", "sh"), (".npm", "npm"), (".cargo", "cargo"), (".gradle", "gradle"), (".m2", "mvn"), (".yarn", "yarn")];

fn variable(name: &str) -> Option<PathBuf> {
    (!name.is_empty()).then(|| env::var_os(name)).flatten().map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    // A relative entry would find a program in the project, which a turn may have written.
    let mut candidates = env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name));
    candidates.find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
}

/// The directories that a turn borrows copy-on-write, canonical and none inside another. One that does not exist yet
/// lies directly in `home`.
pub fn caches(home: &Path) -> Vec<PathBuf> {
    let found = CACHES.iter().filter_map(|&(name, moved_by)| {
        let usual = home.join(name);
        let path = variable(moved_by).unwrap_or_else(|| usual.clone());
        let needed = || MADE_ON_DEMAND.iter().any(|&(cache, program)| cache == name && find_program(program).is_some());
        match path.canonicalize() {
            Ok(real) => (real.is_dir() && !home.starts_with(&real)).then_some(real),
            Err(_) => (path == usual && !path.is_symlink() && needed()).then_some(path),
        }
    });
    let mut caches: Vec<_> = found.collect();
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
