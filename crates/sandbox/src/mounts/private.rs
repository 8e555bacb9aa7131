//! The directories that each turn has to itself, and the few things in them that it still needs to see.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use neuron_paths::{LinkTrace, trace_links};

use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::{Boundary, OWN_DIR};

const ALWAYS_PRIVATE: [&str; 3] = ["/tmp", "/var/tmp", "/run"];
/// Name resolution and programs that some distributions keep below `/run`.
const SYSTEM_PATHS: [&str; 5] =
    ["/etc/resolv.conf", "/etc/hosts", "/run/current-system", "/run/booted-system", "/run/opengl-driver"];

/// The directories that start empty in a turn. All are canonical.
pub struct PrivateDirectories<'a> {
    boundary: &'a Boundary,
    /// The private directories in the home directory, which are mounted after it. The others are mounted before it.
    pub in_home: Vec<PathBuf>,
    pub elsewhere: Vec<PathBuf>,
}

/// What must be put back into the private directories so that some paths lead where they do outside.
#[derive(Default)]
struct Exceptions {
    /// Each link with its target.
    links: BTreeMap<PathBuf, PathBuf>,
    /// Directories that a path only passes through before a `..`.
    passed: BTreeSet<PathBuf>,
    /// Files and directories to show read-only.
    shown: BTreeSet<PathBuf>,
}

impl<'a> PrivateDirectories<'a> {
    pub fn of(boundary: &'a Boundary) -> Self {
        let is_in_borrowed = |path: &PathBuf| {
            let innermost =
                boundary.home.iter().map(PathBuf::as_path).chain([Path::new("/tmp")]).find(|dir| path.starts_with(dir));
            innermost.is_some_and(|dir| boundary.borrows(dir))
        };
        let temporary = env::var_os("TMPDIR").map(PathBuf::from).filter(|path| !is_in_borrowed(path));
        let named = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter().chain(temporary);
        let all = ALWAYS_PRIVATE.map(PathBuf::from).into_iter().chain(named).filter(|path| path.is_absolute());
        let all = all
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| path.is_dir() && path.parent().is_some() && !boundary.borrows(path));
        let (in_home, elsewhere) =
            all.partition(|path| boundary.home.as_ref().is_some_and(|home| path.starts_with(home) && path != home));
        Self { boundary, in_home, elsewhere }
    }

    /// Whether a private directory covers the canonical `path`.
    fn covers(&self, path: &Path) -> bool {
        let is_in_home = self.boundary.home.as_ref().is_some_and(|home| path.starts_with(home));
        let directories = if is_in_home { &self.in_home } else { &self.elsewhere };
        directories.iter().any(|dir| path.starts_with(dir))
            && !path.starts_with(&self.boundary.project)
            && !path.starts_with(OWN_DIR)
    }

    /// Whether `path` is a file or directory that can be shown without undoing an earlier mount. A private directory
    /// itself is never shown, since it holds other programs' sockets.
    fn may_show(&self, path: &Path) -> bool {
        let mut mounted = self.in_home.iter().chain(&self.elsewhere).chain(&self.boundary.home);
        self.covers(path) && !mounted.any(|dir| dir.starts_with(path)) && (path.is_dir() || path.is_file())
    }

    /// Makes the system's paths, the entries of `PATH` and the absolute paths in `wanted` usable in the turn.
    ///
    /// Links are made again rather than mounted over, and every destination is canonical. Older versions of
    /// bubblewrap cannot mount on a path that leads through an absolute link such as `/var/run`.
    pub fn add_exceptions(&self, wanted: &[PathBuf], arguments: &mut Arguments) {
        self.exceptions(wanted).add_to(arguments);
    }

    /// The files and directories that [`Self::add_exceptions`] shows.
    pub fn shown(&self, wanted: &[PathBuf]) -> BTreeSet<PathBuf> {
        self.exceptions(wanted).shown
    }

    fn exceptions(&self, wanted: &[PathBuf]) -> Exceptions {
        let mut exceptions = Exceptions::default();
        for path in SYSTEM_PATHS.map(Path::new).into_iter().chain(wanted.iter().map(PathBuf::as_path)) {
            self.follow(path, &mut exceptions);
        }
        for dir in env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|dir| dir.is_absolute()) {
            self.follow_to_programs(&dir, &mut exceptions);
        }
        exceptions
    }

    /// As [`Self::follow`], for a directory on `PATH`.
    fn follow_to_programs(&self, dir: &Path, exceptions: &mut Exceptions) {
        let Some(dir) = self.follow(dir, exceptions) else { return };
        let entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        let entries: Vec<_> = entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect();
        // A read-only mount does not stop writes to a socket or FIFO, so such a directory is shown file by file.
        let is_shown_by_file = entries.iter().any(|(_, kind)| kind.is_socket() || kind.is_fifo());
        if is_shown_by_file {
            exceptions.shown.remove(&dir);
        }
        for (path, kind) in entries {
            // A link may lead to a program outside the directory.
            if (is_shown_by_file || kind.is_symlink()) && path.is_file() {
                self.follow(&path, exceptions);
            }
        }
    }

    /// Resolves `path` as the kernel does, and notes each part of the way that a private directory covers. Returns the
    /// end of the way if that is to be shown.
    fn follow(&self, path: &Path, exceptions: &mut Exceptions) -> Option<PathBuf> {
        let LinkTrace { links, left_dirs, end } = trace_links(path);
        exceptions.links.extend(links.into_iter().filter(|(link, _)| self.covers(link)));
        exceptions.passed.extend(left_dirs.into_iter().filter(|dir| self.covers(dir)));
        let end = end.filter(|end| self.may_show(end))?;
        exceptions.shown.insert(end.clone());
        Some(end)
    }
}

impl Exceptions {
    fn add_to(&self, arguments: &mut Arguments) {
        let comes_with_its_directory = |path: &Path| path.ancestors().skip(1).any(|dir| self.shown.contains(dir));
        for dir in self.passed.iter().filter(|dir| !comes_with_its_directory(dir)) {
            arguments.add("--dir", [dir]);
        }
        for (link, target) in self.links.iter().filter(|(link, _)| !comes_with_its_directory(link)) {
            arguments.add("--symlink", [target, link]);
        }
        for path in self.shown.iter().filter(|path| !comes_with_its_directory(path)) {
            arguments.add("--ro-bind-try", [path, path]);
        }
    }
}
