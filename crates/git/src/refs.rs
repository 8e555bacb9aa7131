//! Where HEAD is, and what other branches have.

use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use gix_ref::Target;
use neuron_model::{Bytes, Cancellation, Head, Position, RelPath, Time, TreeId};
use quick_cache::sync::Cache;

use crate::program::{git, run_until, run_within};
use crate::repository::{Repository, read};

/// What the HEAD file names in a repository that keeps its refs in the reftable format.
const REFTABLE_PLACEHOLDER: &[u8] = b"refs/heads/.invalid";
/// Git's own limit on symbolic refs that lead to each other.
const MOST_SYMBOLIC_REFS: usize = 5;
/// Keeps a command line well below the kernel's limit.
const PATHS_PER_COMMAND: usize = 200;
/// Git reads a few small files to say where HEAD is. A git that hangs is killed.
const TIME_TO_READ_HEAD: Duration = Duration::from_secs(10);

/// A git directory, with the lists of its own and of the shared reftables. Every change to a ref adds a table with a
/// new random name, so equal lists mean equal refs.
type Reftables = (PathBuf, [Option<Vec<u8>>; 2]);

/// Git's answers for repositories in the reftable format, which gix cannot read. They save each turn some processes.
static REFTABLE_POSITIONS: LazyLock<Cache<Reftables, Position>> = LazyLock::new(|| Cache::new(256));

/// The branch that a HEAD file names; `None` when it is detached.
pub fn branch_in(head: &[u8]) -> Option<Bytes> {
    head.strip_prefix(b"ref:").map(|name| name.trim_ascii().into())
}

/// As [`Repository::head`], for a `position` that has been read already.
pub fn head_at(position: io::Result<Position>, dir: &RelPath, metadata: Option<TreeId>) -> Head {
    let (Position { branch, commit }, failure) = match position {
        Ok(position) => (position, None),
        Err(error) => (Position::default(), Some(error.to_string())),
    };
    Head { repository: dir.clone(), branch, commit, metadata, failure }
}

impl Repository {
    pub fn position(&self) -> io::Result<Position> {
        if self.has_reftable()? { self.position_in_reftable() } else { self.position_in_files() }
    }

    /// As [`Self::position`], but `None` where git would have to run: in the reftable format, if a ref has moved since
    /// it last did.
    pub fn position_without_git(&self) -> io::Result<Option<Position>> {
        if self.has_reftable()? {
            Ok(REFTABLE_POSITIONS.get(&self.reftables()?))
        } else {
            self.position_in_files().map(Some)
        }
    }

    pub(crate) fn has_reftable(&self) -> io::Result<bool> {
        let named = read(&self.git_dir.join("HEAD"))?.and_then(|head| branch_in(&head));
        Ok(named.is_some_and(|name| &name[..] == REFTABLE_PLACEHOLDER))
    }

    fn position_in_files(&self) -> io::Result<Position> {
        let (git_dir, common_dir) = (self.git_dir.clone(), self.common_dir.clone());
        let store = if git_dir == common_dir {
            gix_ref::file::Store::at(git_dir, self.hash_kind())
        } else {
            gix_ref::file::Store::for_linked_worktree(git_dir, common_dir, self.hash_kind())
        };
        let damaged =
            || io::Error::new(io::ErrorKind::InvalidData, "HEAD, or the branch that it names, cannot be read");
        let mut target = store.try_find("HEAD").map_err(|_| damaged())?.ok_or_else(damaged)?.target;
        let mut branch = None;
        for _ in 0..=MOST_SYMBOLIC_REFS {
            let name = match target {
                Target::Object(id) => return Ok(Position { branch, commit: Some(id.to_string()) }),
                Target::Symbolic(name) => name,
            };
            branch = Some(Bytes::from(name.as_bstr().to_vec()));
            match store.try_find(name.as_bstr()).map_err(|_| damaged())? {
                Some(reference) => target = reference.target,
                None => return Ok(Position { branch, commit: None }),
            }
        }
        Err(damaged())
    }

    fn reftables(&self) -> io::Result<Reftables> {
        let list = "reftable/tables.list";
        Ok((self.git_dir.clone(), [read(&self.git_dir.join(list))?, read(&self.common_dir.join(list))?]))
    }

    fn position_in_reftable(&self) -> io::Result<Position> {
        let key = self.reftables()?;
        if let Some(position) = REFTABLE_POSITIONS.get(&key) {
            return Ok(position);
        }
        // Both commands succeed, and print nothing, where there is no branch or no commit.
        let branch = run_within(git(&self.git_dir).args(["branch", "--show-current"]), TIME_TO_READ_HEAD)?;
        let commit = run_within(git(&self.git_dir).args(["rev-parse", "--revs-only", "HEAD"]), TIME_TO_READ_HEAD)?;
        let (branch, commit) = (branch.trim_ascii(), commit.trim_ascii());
        let position = Position {
            branch: (!branch.is_empty()).then(|| [b"refs/heads/", branch].concat().into()),
            commit: (!commit.is_empty()).then(|| String::from_utf8_lossy(commit).into_owned()),
        };
        if position == Position::default() {
            return Err(io::Error::other("git names neither a branch nor a commit for HEAD"));
        }
        REFTABLE_POSITIONS.insert(key, position.clone());
        Ok(position)
    }

    /// The full name of the current branch. `None` when HEAD is detached or cannot be read; [`Self::position`] tells
    /// the two apart.
    pub fn branch(&self) -> Option<Bytes> {
        self.position().ok()?.branch
    }

    /// The record of where HEAD is, or of why it cannot be read. `dir` is the repository's working directory in the
    /// project.
    pub fn head(&self, dir: &RelPath, metadata: Option<TreeId>) -> Head {
        head_at(self.position(), dir, metadata)
    }

    /// A commit that changes one of `paths`, and that one of `refs` has and HEAD lacks. A ref need not exist.
    pub fn commit_outside_head(
        &self,
        refs: &[Bytes],
        paths: &[&[u8]],
        cancellation: &Cancellation,
    ) -> io::Result<Option<String>> {
        self.first_commit(refs, paths, cancellation)
    }

    /// A commit made since `time` that changes one of `paths`, and that some branch has and HEAD lacks.
    pub fn recent_commit_outside_head(
        &self,
        time: Time,
        paths: &[&[u8]],
        cancellation: &Cancellation,
    ) -> io::Result<Option<String>> {
        let since = format!("--max-age={}", time.0 / 1_000_000_000);
        self.first_commit(&[since.as_str().into(), "--branches".into()], paths, cancellation)
    }

    fn first_commit(
        &self,
        selection: &[Bytes],
        paths: &[&[u8]],
        cancellation: &Cancellation,
    ) -> io::Result<Option<String>> {
        for paths in paths.chunks(PATHS_PER_COMMAND) {
            let mut command = git(&self.git_dir);
            command.args(["--literal-pathspecs", "rev-list", "--max-count=1", "--abbrev-commit", "--ignore-missing"]);
            command.args(selection.iter().map(Bytes::as_os_str)).args(["--not", "HEAD", "--"]);
            command.args(paths.iter().map(|&path| Bytes::from(path).as_os_str().to_owned()));
            let commit = run_until(&mut command, cancellation)?;
            if !commit.is_empty() {
                return Ok(Some(String::from_utf8_lossy(commit.trim_ascii()).into_owned()));
            }
        }
        Ok(None)
    }
}
