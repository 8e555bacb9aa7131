//! What a turn gets besides its boundary.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::INIT_PATH;

/// Each turn has this directory to itself, so anything can be made in it.
const OWN_DIR: &str = "/run";

/// Where a turn with an endpoint finds this program. The directory is on its `PATH`.
pub const PROGRAM_PATH: &str = "/run/neuron-store/bin/neuron-store";

/// The files and environment variables that a turn gets besides its boundary, such as an agent's settings.
#[derive(Default)]
pub struct Extras {
    /// Paths to make read-only inside what is really writable. Each must exist, and be no symbolic link.
    pub read_only: Vec<PathBuf>,
    /// Read-only files to make below `/run` or in the view, or to show in a directory that the turn cannot write.
    pub files: Vec<(PathBuf, String)>,
    pub environment: Vec<(String, OsString)>,
}

impl Extras {
    pub(crate) fn add_to(&self, arguments: &mut Arguments, workdir: &Path) -> io::Result<()> {
        for path in &self.read_only {
            arguments.add("--ro-bind", [path, path]);
        }
        let can_be_made = |path: &Path| path.starts_with(OWN_DIR) || path.starts_with(workdir);
        let elsewhere = self.files.iter().map(|(path, _)| path).filter(|path| !can_be_made(path) && !path.exists());
        let rebuilt: BTreeSet<_> = elsewhere.filter_map(|path| path.ancestors().find(|dir| dir.exists())).collect();
        for dir in &rebuilt {
            arguments.rebuild(dir)?;
        }
        for (path, content) in &self.files {
            let mut file = File::from(memfd_create("extra", MemfdFlags::CLOEXEC)?);
            file.write_all(content.as_bytes()).and_then(|()| file.rewind())?;
            arguments.add_read_only_copy(&file, path)?;
        }
        for dir in &rebuilt {
            arguments.add("--remount-ro", [dir]);
        }
        Ok(())
    }
}

/// Makes this program a command of the turn's, and returns the turn's `PATH`.
pub fn offer_program(arguments: &mut Arguments) -> OsString {
    let program = Path::new(PROGRAM_PATH);
    arguments.add("--symlink", [Path::new(INIT_PATH), program]);
    path_with(program)
}

/// This process's `PATH`, with the directory of `program` first.
pub fn path_with(program: &Path) -> OsString {
    let mut path = OsString::from(program.parent().unwrap_or(program));
    path.push(":");
    path.push(env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into()));
    path
}
