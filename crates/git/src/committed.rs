//! The files of a commit, as git stores them: before any filter or change of line ends.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use neuron_model::{BlobId, Cancellation};

use crate::program::{git, succeeded, supervise};

/// A file or symbolic link in a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    /// Git's name for the content.
    pub object: String,
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Description,
    Content,
}

/// Reads the files of one commit.
#[derive(Clone, Copy)]
pub struct CommitReader<'a> {
    pub git_dir: &'a Path,
    pub commit: &'a str,
    pub cancellation: &'a Cancellation,
}

impl CommitReader<'_> {
    /// Each path's file, or `None` where the commit has no such file. Git knows this without unpacking anything.
    pub fn files(self, paths: &[&[u8]]) -> io::Result<Vec<Option<Committed>>> {
        self.ask_each(paths, Wanted::Description, |file, _| Ok(file))
    }

    /// The hash of each path's content, or `None` where the commit has no such file.
    pub fn hashes(self, paths: &[&[u8]]) -> io::Result<Vec<Option<BlobId>>> {
        self.contents(paths, |_, content| Ok(BlobId(blake3::Hasher::new().update_reader(content)?.finalize().into())))
    }

    /// Gives `take` the size and content of each path.
    pub fn contents<T>(
        self,
        paths: &[&[u8]],
        take: impl Fn(u64, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<Vec<Option<T>>> {
        self.ask_each(paths, Wanted::Content, |file, content| take(file.size, content))
    }

    fn ask_each<T>(
        self,
        paths: &[&[u8]],
        wanted: Wanted,
        take: impl Fn(Committed, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<Vec<Option<T>>> {
        let mut command = git(self.git_dir);
        command.args(["cat-file", if wanted == Wanted::Content { "--batch" } else { "--batch-check" }]);
        // `-z` needs git 2.38, so it is used only for names that cannot stand on a line.
        let needs_nul = paths.iter().any(|path| path.contains(&b'\n') || path.ends_with(b"\r"));
        if needs_nul {
            command.arg("-z");
        }
        let end = if needs_nul { 0 } else { b'\n' };
        supervise(command.stdin(Stdio::piped()), self.cancellation, |child| {
            with_batch(child, wanted, end, |batch| batch.ask_all(self.commit, paths, take))
        })
    }
}

/// As [`CommitReader::files`], for the sizes alone.
pub fn committed_sizes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<u64>>> {
    let files = CommitReader { git_dir, commit, cancellation: &Cancellation::default() }.files(paths)?;
    Ok(files.into_iter().map(|file| Some(file?.size)).collect())
}

/// [`CommitReader::hashes`], never cancelled.
pub fn committed_hashes(git_dir: &Path, commit: &str, paths: &[&[u8]]) -> io::Result<Vec<Option<BlobId>>> {
    CommitReader { git_dir, commit, cancellation: &Cancellation::default() }.hashes(paths)
}

/// [`CommitReader::contents`], never cancelled.
pub fn committed_contents<T>(
    git_dir: &Path,
    commit: &str,
    paths: &[&[u8]],
    take: impl Fn(u64, &mut dyn Read) -> io::Result<T>,
) -> io::Result<Vec<Option<T>>> {
    CommitReader { git_dir, commit, cancellation: &Cancellation::default() }.contents(paths, take)
}

/// Lets `ask` question the `git cat-file` that is `child`, and then waits for it to end.
fn with_batch<T>(
    mut child: Child,
    wanted: Wanted,
    end: u8,
    ask: impl FnOnce(&mut Batch) -> io::Result<T>,
) -> io::Result<T> {
    let (Some(questions), Some(answers), Some(mut errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let mut batch = Batch { questions, answers: BufReader::new(answers), wanted, end };

    let (found, stderr) = std::thread::scope(|threads| {
        // Git would stop at a full pipe if nobody read its messages.
        let stderr = threads.spawn(move || {
            let mut stderr = Vec::new();
            errors.read_to_end(&mut stderr).map(|_| stderr)
        });
        let found = ask(&mut batch);
        drop(batch);
        (found, stderr.join().ok().and_then(Result::ok).unwrap_or_default())
    });
    let status = child.wait()?;
    // Git ends by a signal when we stop reading, and our own error then says more.
    if status.code().is_some() {
        succeeded(std::process::Output { status, stdout: Vec::new(), stderr })?;
    }
    found
}

/// A running `git cat-file`, which answers one question at a time.
struct Batch {
    questions: std::process::ChildStdin,
    answers: BufReader<std::process::ChildStdout>,
    wanted: Wanted,
    /// The byte that ends a question.
    end: u8,
}

impl Batch {
    fn ask_all<T>(
        &mut self,
        commit: &str,
        paths: &[&[u8]],
        take: impl Fn(Committed, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<Vec<Option<T>>> {
        // Git calls a path missing also when it has lost the whole commit.
        if self.ask(format!("{commit}:").as_bytes(), "tree", |_, _| Ok(()))?.is_none() {
            return Err(io::Error::other(format!("git cannot find the files of commit {commit}")));
        }
        paths.iter().map(|path| self.ask(&[commit.as_bytes(), b":", path].concat(), "blob", &take)).collect()
    }

    /// Asks for one object, and gives it to `take`. `None` unless `name` is an object of the type `kind`.
    fn ask<T>(
        &mut self,
        name: &[u8],
        kind: &str,
        take: impl Fn(Committed, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let stopped = || io::Error::other("git stopped before it had answered");
        self.questions.write_all(&[name, &[self.end]].concat()).map_err(|_| stopped())?;
        let mut header = Vec::new();
        if self.answers.read_until(b'\n', &mut header)? == 0 {
            return Err(stopped());
        }
        if header.starts_with(name.split_inclusive(|&b| b == b':').next().unwrap_or(name)) {
            // For a missing object git repeats the question, with any line breaks in it.
            for _ in name.iter().filter(|&&b| b == b'\n') {
                self.answers.skip_until(b'\n')?;
            }
            return Ok(None);
        }
        let header = String::from_utf8_lossy(&header);
        let (object, found_kind, size) = match header.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "submodule"] => return Ok(None),
            [object, found_kind, size] if let Ok(size) = size.parse::<u64>() => (object.to_owned(), found_kind, size),
            _ => return Err(io::Error::other("git gave an answer that is not understood")),
        };

        let mut content = (&mut self.answers).take(if self.wanted == Wanted::Content { size } else { 0 });
        let taken = if found_kind == kind { Some(take(Committed { object, size }, &mut content)?) } else { None };
        io::copy(&mut content, &mut io::sink())?;
        if self.wanted == Wanted::Content && self.answers.skip_until(b'\n')? == 0 {
            return Err(stopped());
        }
        Ok(taken)
    }
}
