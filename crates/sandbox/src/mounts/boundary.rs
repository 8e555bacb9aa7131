//! Describes what a turn may see and write.

use std::path::{Path, PathBuf};

use crate::error::SandboxError;

/// Where a turn finds this program's own files.
pub const OWN_DIR: &str = "/run/neuron-store";
pub const INIT_PATH: &str = "/run/neuron-store/init";
pub const STDIN_PATH: &str = "/run/neuron-store/stdin";
const SEPARATE_PATH: &str = "/run/neuron-store/project";

/// Whether `root` is the root directory of a process behind the boundary.
pub fn is_turn_root(root: &Path) -> bool {
    root.join(INIT_PATH.trim_start_matches('/')).exists()
}

/// What one turn may see and write. All paths are canonical.
pub struct Boundary {
    pub project: PathBuf,
    /// The mounted view of the project.
    pub view: PathBuf,
    /// Directories outside the project, each with its copy-on-write stand-in.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// Paths that the turn sees as empty.
    pub hidden: Vec<PathBuf>,
    /// Paths that the turn can really write; see [`check_allowed`].
    pub allowed: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    /// The command's working directory, which is inside the project.
    pub cwd: PathBuf,
    /// Whether to show the view at a path of its own, and the project read-only.
    pub separate_path: bool,
    pub no_net: bool,
}

/// Makes `path` canonical, and refuses it if it overlaps anything `protected` or the kernel's own filesystems.
pub fn check_allowed(path: &Path, protected: &[&Path]) -> Result<PathBuf, SandboxError> {
    let refuse = |why: String| SandboxError::Allow { path: path.to_owned(), why };
    let real = path.canonicalize().map_err(|error| refuse(error.to_string()))?;
    let mut forbidden = protected.iter().copied().chain(["/proc", "/sys", OWN_DIR].map(Path::new));
    match forbidden.find(|other| real.starts_with(other) || other.starts_with(&real)) {
        Some(other) => Err(refuse(format!("it overlaps {}", other.display()))),
        None => Ok(real),
    }
}

impl Boundary {
    /// Where the command finds the view.
    pub fn workdir(&self) -> &Path {
        if self.separate_path { Path::new(SEPARATE_PATH) } else { &self.project }
    }
}
