//! What git has not committed.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use neuron_model::Cancellation;

use crate::program::{git, run_until};

/// The paths that `git status` lists, each with its mode in HEAD, or 0. Nothing in `left_out` is entered.
///
/// `git status` runs the repository's filters. So git has to find the repository from `workdir` by itself, because only
/// then does it refuse another user's repository that `safe.directory` does not name.
pub fn uncommitted(git_dir: &Path, workdir: &Path, left_out: &[PathBuf]) -> io::Result<Vec<(Vec<u8>, u32)>> {
    uncommitted_until(git_dir, workdir, left_out, &Cancellation::default())
}

/// As [`uncommitted`], and fails once the work has been cancelled.
pub fn uncommitted_until(
    git_dir: &Path,
    workdir: &Path,
    left_out: &[PathBuf],
    cancellation: &Cancellation,
) -> io::Result<Vec<(Vec<u8>, u32)>> {
    let mut command = git(git_dir);
    command.env_remove("GIT_DIR").current_dir(workdir).env("GIT_WORK_TREE", workdir);
    command.envs(workdir.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
    command.args([
        "status",
        "--porcelain=v2",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=all",
    ]);
    command.args(["--", "."]);
    for inside in left_out.iter().filter_map(|path| path.strip_prefix(workdir).ok()) {
        command.arg([":(exclude,literal)".as_ref(), inside.as_os_str()].join(OsStr::new("")));
    }
    let entry = |line: &[u8]| {
        // How many fields come before the path, and which of them is the mode.
        let (before, mode) = match line.first()? {
            b'1' => (8, Some(3)),
            b'u' => (10, Some(4)),
            b'?' => (1, None),
            _ => return None,
        };
        let fields: Vec<_> = line.splitn(before + 1, |&b| b == b' ').collect();
        let mode = mode.and_then(|at| u32::from_str_radix(str::from_utf8(fields.get(at)?).ok()?, 8).ok());
        Some((fields.get(before)?.to_vec(), mode.unwrap_or(0)))
    };
    Ok(run_until(&mut command, cancellation)?.split(|&b| b == 0).filter_map(entry).collect())
}
