//! Questions that only git itself can answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use neuron_model::BlobId;

/// Git on one git directory, with none of the caller's git variables and no reason to use the network.
pub fn git(git_dir: &Path) -> Command {
    let mut command = Command::new("git");
    command.env_clear().envs(["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("GIT_DIR", git_dir).env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The hash of each path's content in `commit`, or `None` where it has no such file.
pub fn committed_hashes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<BlobId>>> {
    let mut child = git(git_dir).args(["cat-file", "--batch=%(objectsize)"]).stdin(Stdio::piped()).spawn()?;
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
        let hash = blake3::Hasher::new().update_reader(answers.by_ref().take(size))?.finalize();
        answers.skip_until(b'\n')?;
        Ok(Some(BlobId(hash.into())))
    };
    let hashes = paths.iter().map(|path| ask(path)).collect();
    drop((questions, answers));
    child.wait()?;
    hashes
}
