//! The little that must be known of git: where metadata lives, what is ignored or listed, and where HEAD is.

mod index;
mod metadata;
mod program;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, Head, RelPath, TreeId};

pub(crate) use index::{Indexes, TrackedBy};
pub(crate) use metadata::Metadata;
pub use program::{committed_contents, committed_hashes, committed_sizes, git, uncommitted};

/// Both paths are canonical. They differ in a linked worktree.
#[derive(Clone, Debug)]
pub struct Repository {
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

/// A regular file's content; `None` for anything else, so that a FIFO cannot make us wait.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = fs::metadata(path).ok()?.is_file().then(|| File::open(path).ok())??;
    file.take(256 << 20).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Every value of `key` in a file of git's configuration syntax, whatever the section.
fn settings(file: &Path, key: &str) -> Vec<Bytes> {
    let text = read(file).unwrap_or_default();
    let values = text.split(|&b| b == b'\n').filter_map(|line| {
        let (name, value) = line.split_at(line.iter().position(|&b| b == b'=')?);
        let value = value[1..].trim_ascii();
        let unquoted = value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
        name.trim_ascii().eq_ignore_ascii_case(key.as_bytes()).then(|| unquoted.into())
    });
    values.collect()
}

/// The branch that a HEAD file names; `None` when it is detached.
pub fn branch_in(head: &[u8]) -> Option<Bytes> {
    head.strip_prefix(b"ref:").map(|name| name.trim_ascii().into())
}

/// The directories that the `.gitmodules` in `workdir` names.
pub fn submodules(workdir: &Path) -> Vec<Bytes> {
    settings(&workdir.join(".gitmodules"), "path")
}

impl Repository {
    /// The repository whose `.git` is in `workdir`.
    pub fn at(workdir: &Path) -> Option<Self> {
        let follow = |from: &Path, text: &[u8]| from.join(Bytes::from(text.trim_ascii()).as_path()).canonicalize().ok();
        let git_dir = match read(&workdir.join(".git")) {
            Some(pointer) => follow(workdir, pointer.strip_prefix(b"gitdir:")?)?,
            None => follow(workdir, b".git")?,
        };
        let common_dir = read(&git_dir.join("commondir")).map_or(Some(git_dir.clone()), |to| follow(&git_dir, &to))?;
        (git_dir.join("HEAD").exists() && common_dir.join("objects").is_dir()).then_some(Self { git_dir, common_dir })
    }

    /// The person's global excludes, then the repository's own.
    pub fn excludes(&self) -> Vec<u8> {
        let configured = settings(&self.common_dir.join("config"), "excludesFile").pop();
        let configured = configured.map(|path| match (path.as_path().strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.git_dir.join("..").join(path.as_path()),
        });
        let files = [
            configured.or_else(ignore::gitignore::gitconfig_excludes_path),
            Some(self.common_dir.join("info/exclude")),
        ];
        files.iter().flatten().filter_map(|file| read(file)).collect::<Vec<_>>().join(&b'\n')
    }

    pub fn is_sha256(&self) -> bool {
        settings(&self.common_dir.join("config"), "objectFormat").contains(&"sha256".into())
    }

    /// `None` when HEAD is detached.
    pub fn branch(&self) -> Option<Bytes> {
        branch_in(&read(&self.git_dir.join("HEAD"))?)
    }

    /// `dir` is the repository's working directory in the project.
    pub fn head(&self, dir: &RelPath, metadata: Option<TreeId>) -> Head {
        let head = read(&self.git_dir.join("HEAD")).unwrap_or_default();
        let branch = branch_in(&head);
        let commit = branch.as_ref().map_or(Some(head), |branch| {
            read(&self.common_dir.join(branch.as_path())).or_else(|| {
                let packed = read(&self.common_dir.join("packed-refs"))?;
                let mut lines = packed.split(|&b| b == b'\n');
                lines.find_map(|line| line.strip_suffix(&branch[..])?.strip_suffix(b" ")).map(<[u8]>::to_vec)
            })
        });
        let commit = commit.and_then(|hex| String::from_utf8(hex.trim_ascii().to_vec()).ok());
        let commit = commit.filter(|hex| !hex.is_empty() && hex.bytes().all(|b| b.is_ascii_hexdigit()));
        Head { repository: dir.clone(), branch, commit, metadata }
    }
}
