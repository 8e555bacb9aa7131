//! What a turn sees of the machine, as arguments to bubblewrap. Later mounts cover earlier ones, so order matters.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::private::PrivateDirectories;
use crate::{SandboxError, git, ssh};

pub const INIT_PATH: &str = "/run/neuron-store/init";
pub const STDIN_PATH: &str = "/run/neuron-store/stdin";
const SEPARATE_PATH: &str = "/run/neuron-store/project";

/// What every turn gets: the machine read-only, its own processes, and no capability even for root.
pub const FIXED: &str =
    "--die-with-parent --as-pid-1 --unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

/// Whether this process runs behind the boundary.
pub fn is_inside_turn() -> bool {
    is_turn_root(Path::new("/"))
}

/// Whether `root` is the root directory of a process behind the boundary.
pub fn is_turn_root(root: &Path) -> bool {
    root.join(INIT_PATH.trim_start_matches('/')).exists()
}

/// All paths are canonical.
pub struct Boundary {
    pub project: PathBuf,
    /// The mounted view of the project.
    pub view: PathBuf,
    /// Directories outside the project, each with its copy-on-write stand-in.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// Shown empty.
    pub hidden: Vec<PathBuf>,
    /// Really writable; see [`check_allowed`].
    pub allowed: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    /// Inside the project.
    pub cwd: PathBuf,
    /// Show the view at a path of its own, and the project read-only.
    pub separate_path: bool,
    pub no_net: bool,
}

/// Makes `path` canonical, and refuses it if it overlaps anything `protected` or the kernel's own filesystems.
pub fn check_allowed(path: &Path, protected: &[&Path]) -> Result<PathBuf, SandboxError> {
    let refuse = |why: String| SandboxError::Allow { path: path.to_owned(), why };
    let real = path.canonicalize().map_err(|error| refuse(error.to_string()))?;
    let mut taboo = protected.iter().copied().chain(["/proc", "/sys", "/run/neuron-store"].map(Path::new));
    match taboo.find(|other| real.starts_with(other) || other.starts_with(&real)) {
        Some(other) => Err(refuse(format!("it overlaps {}", other.display()))),
        None => Ok(real),
    }
}

impl Boundary {
    /// Where the command finds the view.
    pub fn workdir(&self) -> &Path {
        if self.separate_path { Path::new(SEPARATE_PATH) } else { &self.project }
    }

    pub(crate) fn arguments(&self) -> io::Result<Arguments> {
        let mut arguments = Arguments::default();
        arguments.words.extend(FIXED.split(' ').map(OsString::from));
        if self.no_net {
            arguments.add("--unshare-net", []);
        }
        let private = PrivateDirectories::of(self);
        private.elsewhere.iter().for_each(|path| arguments.add("--tmpfs", [path]));
        if let Some(home) = self.home.as_ref().filter(|home| home.parent().is_some()) {
            arguments.add("--ro-bind", [home, home]);
        }
        self.make_missing_caches(&mut arguments)?;
        if self.separate_path {
            arguments.add("--ro-bind", [&self.project, &self.project]);
        }
        private.in_home.iter().for_each(|path| arguments.add("--tmpfs", [path]));
        // These come before the hidden paths, which must cover them.
        private.add_exceptions(&git::named_paths(self), &mut arguments);
        ssh::copy_configuration(self.home.as_deref(), &mut arguments)?;
        git::redirect_variables(self, &mut arguments)?;
        let covered = |path: &&PathBuf| self.borrowed.iter().any(|(host, _)| path.starts_with(host));
        self.allowed.iter().filter(|path| !covered(path)).for_each(|path| arguments.add("--dev-bind", [path, path]));
        self.hidden.iter().for_each(|path| arguments.hide(path));
        // The view itself leaves out what is hidden inside these.
        self.borrowed.iter().for_each(|(host, stand_in)| arguments.add("--bind", [stand_in, host]));
        for path in self.allowed.iter().filter(covered) {
            arguments.add("--dev-bind", [path, path]);
            self.hidden.iter().filter(|hidden| hidden.starts_with(path)).for_each(|hidden| arguments.hide(hidden));
        }
        arguments.add("--bind", [&self.view, self.workdir()]);
        let below = self.cwd.strip_prefix(&self.project).unwrap_or(Path::new(""));
        let cwd: PathBuf = self.workdir().join(below).components().collect();
        arguments.add("--chdir", [&cwd]);
        Ok(arguments)
    }

    /// Nothing can be mounted on a name that a read-only directory lacks. So where a cache does not exist yet, the
    /// directory above it is rebuilt from its entries rather than written to.
    fn make_missing_caches(&self, arguments: &mut Arguments) -> io::Result<()> {
        let missing: Vec<_> = self.borrowed.iter().map(|(host, _)| host).filter(|host| !host.exists()).collect();
        let rebuilt: BTreeSet<_> =
            missing.iter().filter_map(|path| path.ancestors().find(|dir| dir.exists())).collect();
        for dir in &rebuilt {
            arguments.add("--tmpfs", [dir]);
            for entry in fs::read_dir(dir)? {
                let path = entry?.path();
                match fs::read_link(&path) {
                    Ok(target) => arguments.add("--symlink", [&target, &path]),
                    Err(_) => arguments.add("--ro-bind-try", [&path, &path]),
                }
            }
        }
        missing.iter().for_each(|path| arguments.add("--dir", [path]));
        rebuilt.iter().for_each(|dir| arguments.add("--remount-ro", [dir]));
        Ok(())
    }
}
