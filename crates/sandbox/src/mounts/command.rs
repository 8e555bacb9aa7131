//! Builds the command that starts bubblewrap, and with it a turn's first process.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use neuron_paths::find_program;
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};

use crate::error::SandboxError;
use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::{Boundary, INIT_PATH, STDIN_PATH};
use crate::mounts::extras::{Extras, offer_program};
use crate::mounts::layout::FIXED;
use crate::protocol::startup::INIT_ARGUMENT;

pub fn find_bubblewrap() -> Result<PathBuf, SandboxError> {
    find_program("bwrap").ok_or(SandboxError::NoBubblewrap)
}

/// Tries whether bubblewrap can make the namespaces that a turn needs.
pub fn try_namespaces() -> Result<(), SandboxError> {
    let output = Command::new(find_bubblewrap()?).args(FIXED.split(' ')).arg("true").output()?;
    let message = || SandboxError::Setup(String::from_utf8_lossy(output.stderr.trim_ascii()).into());
    if output.status.success() { Ok(()) } else { Err(message()) }
}

/// What a run with mounts needs besides its boundary, if its workspace is a copy.
#[derive(Clone, Copy, Default)]
pub struct CopyMounts<'a> {
    /// Each borrowed directory whose stand-in has links to the person's files, with the path below which those expect them.
    pub originals: &'a [(PathBuf, PathBuf)],
    /// The paths that the stand-ins lack, and that those originals must lack too.
    pub left_out: &'a [PathBuf],
    /// The borrowed directories that a `.git` file names by their stand-ins' own paths.
    pub git_directories: &'a [(PathBuf, PathBuf)],
}

pub struct Bubblewrap<'a> {
    pub boundary: &'a Boundary,
    pub extras: &'a Extras,
    pub copy: CopyMounts<'a>,
    /// Whether the command gets this process's standard input.
    pub has_our_input: bool,
    pub has_endpoint: bool,
}

impl Bubblewrap<'_> {
    /// `descriptors` names those that the first process inherits. The ones that this returns must stay open until the
    /// process has started.
    pub fn command(&self, descriptors: &str, words: &[OsString]) -> Result<(Command, Vec<OwnedFd>), SandboxError> {
        let (boundary, mut command) = (self.boundary, Command::new(find_bubblewrap()?));
        let mut arguments = boundary.arguments()?;
        self.add_copy_mounts(&mut arguments);
        arguments.add("--ro-bind", [&std::env::current_exe()?, Path::new(INIT_PATH)]);
        if let Some(file) = stdin_file().filter(|_| self.has_our_input) {
            arguments.add("--ro-bind", [&file, Path::new(STDIN_PATH)]);
        }
        self.extras.add_to(&mut arguments, boundary.workdir())?;
        boundary.refuse_redirected_mounts(&arguments)?;
        if self.has_endpoint {
            command.env("PATH", offer_program(&mut arguments));
        }
        command.args(&arguments.words).args(["--", INIT_PATH, INIT_ARGUMENT, descriptors]);
        command.arg(boundary.workdir()).args(words);
        Ok((command, arguments.descriptors))
    }

    fn add_copy_mounts(&self, arguments: &mut Arguments) {
        let (Boundary { hidden, project, .. }, CopyMounts { originals, left_out, git_directories }) =
            (self.boundary, self.copy);
        for (host, shown) in originals {
            arguments.add("--ro-bind", [host, shown]);
            let mut covered: Vec<_> =
                hidden.iter().chain(left_out).chain([project]).filter(|path| path.exists()).collect();
            covered.sort();
            covered.dedup_by(|inner, outer| inner.starts_with(outer));
            for (path, rest) in covered.into_iter().filter_map(|path| Some((path, path.strip_prefix(host).ok()?))) {
                arguments.hide_as(path, &shown.join(rest));
            }
        }
        for (host, stand_in) in git_directories {
            arguments.add("--symlink", [host, stand_in]);
        }
    }
}

/// The file or directory that standard input reads, if it is one that has a name.
fn stdin_file() -> Option<PathBuf> {
    let stat = fstat(io::stdin()).ok().filter(|stat| stat.st_nlink > 0)?;
    let is_file = matches!(FileType::from_raw_mode(stat.st_mode), FileType::RegularFile | FileType::Directory);
    let read_only = !fcntl_getfl(io::stdin()).ok()?.intersects(OFlags::WRONLY | OFlags::RDWR);
    (is_file && read_only).then(|| std::fs::read_link("/proc/self/fd/0").ok()).flatten()
}
