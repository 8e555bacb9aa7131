//! Questions that only git itself can answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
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
    ask_each(git_dir, commit, paths, "--batch=%(objectsize)", |size, answers| {
        let hash = blake3::Hasher::new().update_reader(answers.take(size))?.finalize();
        answers.skip_until(b'\n').map(|_| BlobId(hash.into()))
    })
}

/// As [`committed_hashes`], for sizes, which git knows without unpacking anything.
pub fn committed_sizes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<u64>>> {
    ask_each(git_dir, commit, paths, "--batch-check=%(objectsize)", |size, _| Ok(size))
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
