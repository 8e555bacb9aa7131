//! Questions that only git itself can answer.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use neuron_model::BlobId;
use rustix::fs::{Access, access};

/// Git on one git directory, with none of the caller's git variables and no reason to use the network.
pub fn git(git_dir: &Path) -> Command {
    // With a bare name and another environment, the whole process would be forked to look for it.
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .map(|dir| dir.join("git"))
        .find(|file| file.is_absolute() && file.is_file() && access(file, Access::EXEC_OK).is_ok());
    let mut command = Command::new(found.unwrap_or_else(|| "git".into()));
    command.env_clear().envs(["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("GIT_DIR", git_dir).env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The hash of each path's content in `commit`, or `None` where it has no such file.
pub fn committed_hashes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<BlobId>>> {
    committed_contents(git_dir, commit, paths, |_, content| {
        Ok(BlobId(blake3::Hasher::new().update_reader(content)?.finalize().into()))
    })
}

/// As [`committed_hashes`], for sizes, which git knows without unpacking anything.
pub fn committed_sizes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<u64>>> {
    ask_each(git_dir, commit, paths, "--batch-check=%(objectsize)", |size, _| Ok(size))
}

/// Gives `take` the size and content of each path in `commit`. It must read all of it.
pub fn committed_contents<T>(
    git_dir: &Path,
    commit: &str,
    paths: &[&[u8]],
    take: impl Fn(u64, &mut dyn Read) -> io::Result<T>,
) -> io::Result<Vec<Option<T>>> {
    ask_each(git_dir, commit, paths, "--batch=%(objectsize)", |size, answers| {
        let taken = take(size, &mut answers.take(size))?;
        answers.skip_until(b'\n').map(|_| taken)
    })
}

/// The paths that `git status` lists, each with its mode in HEAD, or 0. Nothing in `left_out` is entered.
pub fn uncommitted(git_dir: &Path, workdir: &Path, left_out: &[PathBuf]) -> io::Result<Vec<(Vec<u8>, u32)>> {
    let mut command = git(git_dir);
    command.current_dir(workdir).env("GIT_WORK_TREE", workdir).args(["-c", "core.fsmonitor=false", "status"]);
    command.args([
        "--porcelain=v2",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=all",
        "--",
        ".",
    ]);
    for inside in left_out.iter().filter_map(|path| path.strip_prefix(workdir).ok()) {
        command.arg([":(exclude,literal)".as_ref(), inside.as_os_str()].join(OsStr::new("")));
    }
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("git status ended with {}", output.status)));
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
    Ok(output.stdout.split(|&b| b == 0).filter_map(entry).collect())
}

fn ask_each<T>(
    git_dir: &Path,
    commit: &str,
    paths: &[&[u8]],
    question: &str,
    take: impl Fn(u64, &mut dyn BufRead) -> io::Result<T>,
) -> io::Result<Vec<Option<T>>> {
    let mut child = git(git_dir).args(["cat-file", question]).stdin(Stdio::piped()).spawn()?;
    let (mut questions, answers) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let mut answers = BufReader::new(answers);
    let mut ask = |path: &[u8]| {
        // The protocol goes by lines.
        if path.contains(&b'\n') {
            return Ok(None);
        }
        questions.write_all(&[commit.as_bytes(), b":", path, b"\n"].concat())?;
        let mut header = Vec::new();
        answers.read_until(b'\n', &mut header)?;
        let Ok(size) = String::from_utf8_lossy(&header).trim_end().parse() else { return Ok(None) };
        take(size, &mut answers).map(Some)
    };
    let found = paths.iter().map(|path| ask(path)).collect();
    drop((questions, answers));
    child.wait()?;
    found
}
