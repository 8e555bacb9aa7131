//! Finds a checkout's git directories, and reads the small files in them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use gix_config::Source;
use gix_config::file::{Metadata, init};
use neuron_model::Bytes;

/// Git's own entries in a git directory.
pub const GIT_DIR_ENTRIES: [&str; 19] = [
    "FETCH_HEAD",
    "HEAD",
    "ORIG_HEAD",
    "branches",
    "config",
    "config.worktree",
    "description",
    "hooks",
    "index",
    "info",
    "lfs",
    "logs",
    "modules",
    "objects",
    "packed-refs",
    "refs",
    "reftable",
    "shallow",
    "worktrees",
];

/// Where a repository keeps its metadata. Both paths are canonical. They differ in a linked worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

/// A regular file's content, or `None` if there is no regular file at `path`. A FIFO cannot make this wait.
pub(crate) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => {}
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Err(error),
        _ => return Ok(None),
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(256 << 20).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The canonical path that `file` holds as its only line, after `prefix`. A relative path starts beside the file.
pub fn follow_pointer(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let text = read(file).ok()??;
    let target = Bytes::from(text.strip_prefix(prefix)?.trim_ascii());
    file.parent()?.join(target.as_path()).canonicalize().ok()
}

/// The repository directory of the jj workspace at `workdir`. In a further workspace, `.jj/repo` is a file that names it.
pub fn jj_repo(workdir: &Path) -> Option<PathBuf> {
    let repo = workdir.join(".jj/repo");
    if repo.is_dir() { repo.canonicalize().ok() } else { follow_pointer(&repo, b"") }
}

/// Whether the text of a repository's `config` file says that objects are named by SHA-256.
pub fn names_sha256(config: &[u8]) -> bool {
    let options = init::Options { lossy: true, ..Default::default() };
    let parsed = gix_config::File::from_bytes_no_includes(config, Metadata::from(Source::Local), options);
    parsed.is_ok_and(|file| file.string("extensions.objectFormat").is_some_and(|format| format == "sha256"))
}

impl Repository {
    /// The repository whose `.git` is in `workdir`.
    pub fn at(workdir: &Path) -> Option<Self> {
        let dot_git = workdir.join(".git");
        if fs::metadata(&dot_git).ok()?.is_dir() {
            Self::with_git_dir(dot_git.canonicalize().ok()?)
        } else {
            Self::with_git_dir(follow_pointer(&dot_git, b"gitdir:")?)
        }
    }

    /// As [`Self::at`], or else the git repository in which the jj workspace at `workdir` keeps its commits.
    pub fn of_checkout(workdir: &Path) -> Option<Self> {
        Self::at(workdir).or_else(|| {
            let repo = jj_repo(workdir)?;
            Self::with_git_dir(follow_pointer(&repo.join("store/git_target"), b"")?)
        })
    }

    fn with_git_dir(git_dir: PathBuf) -> Option<Self> {
        let pointer = git_dir.join("commondir");
        let common_dir = if pointer.exists() { follow_pointer(&pointer, b"")? } else { git_dir.clone() };
        let has_head = git_dir.join("HEAD").symlink_metadata().is_ok();
        (has_head && common_dir.join("objects").is_dir()).then_some(Self { git_dir, common_dir })
    }

    pub fn is_sha256(&self) -> bool {
        matches!(read(&self.common_dir.join("config")), Ok(Some(config)) if names_sha256(&config))
    }

    pub(crate) fn hash_kind(&self) -> gix_hash::Kind {
        if self.is_sha256() { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 }
    }

    /// The repository's own object directory and those that it borrows objects from, all canonical.
    pub fn object_dirs(&self) -> BTreeSet<PathBuf> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![self.common_dir.join("objects")]);
        while let Some(dir) = waiting.pop() {
            // Git in the turn reports a directory that is missing or unreadable, as it does outside.
            let Ok(dir) = dir.canonicalize() else { continue };
            let holds_objects = dir.join("pack").is_dir() || dir.join("info").is_dir();
            if !holds_objects || !found.insert(dir.clone()) {
                continue;
            }
            let Ok(Some(alternates)) = read(&dir.join("info/alternates")) else { continue };
            for line in alternates.split(|&b| b == b'\n').filter(|line| !line.is_empty() && !line.starts_with(b"#")) {
                if let Ok((path, _)) = gix_quote::ansi_c::undo(line.into()) {
                    waiting.push(dir.join(Bytes::from(path.to_vec()).as_path()));
                }
            }
        }
        found
    }
}
