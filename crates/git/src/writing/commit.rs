//! Commits chosen changes through a temporary index, with the person's own hooks and signing.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use neuron_model::api::Sender;
use neuron_model::{Bytes, IndexMove, Position};

use super::index_file::IndexLock;
use crate::index::entries::Index;
use crate::index::temporary::TemporaryIndex;
use crate::program::find_program;
use crate::runner::{Git, text};

/// These would lead git to another repository or index than the one that is locked.
const REDIRECTING: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// A commit in the making. Git's lock on the index is held throughout, so nobody else commits or stages meanwhile.
pub struct PendingCommit<'a> {
    git: &'a Git,
    lock: IndexLock,
    next: TemporaryIndex<'a>,
    /// The commit at HEAD, or the empty tree if there is none.
    parent: String,
}

/// How `git commit` ended.
pub struct CommitOutcome {
    /// `None` if git made no commit, as when a hook refuses.
    pub commit: Option<String>,
    /// What git and the hooks printed.
    pub output: String,
}

impl Git {
    pub fn begin_commit(&self) -> io::Result<PendingCommit<'_>> {
        let lock = IndexLock::acquire(&self.repository)?;
        let empty_tree = || self.repository.hash_kind().empty_tree().to_string();
        let parent = self.repository.position()?.commit.unwrap_or_else(empty_tree);
        // Starting from the person's index keeps the times that git has noted, and the marks of a sparse checkout.
        let next = TemporaryIndex::copy_of(self, &self.repository.index_file())?;
        next.call(&["read-tree", "--reset", "-i", &parent]).run()?;
        Ok(PendingCommit { git: self, lock, next, parent })
    }

    /// Stores a version of the file at `path` as `git add` would, through its filters. With `None`, no filter is run.
    pub fn store_blob(&self, path: Option<&Bytes>, content: std::fs::File) -> io::Result<String> {
        let mut hash = self.call(&["hash-object", "-w", "--stdin"]);
        hash.command.args(path.iter().flat_map(|path| ["--path".as_ref(), path.as_os_str()])).stdin(content);
        hash.line()
    }

    /// Whether git goes by the executable bit of the working files.
    pub fn trusts_modes(&self) -> io::Result<bool> {
        Ok(!matches!(self.repository.config()?.values.boolean("core.fileMode"), Ok(Some(false))))
    }
}

impl PendingCommit<'_> {
    /// The files of the commit at HEAD.
    pub fn committed(&self) -> io::Result<Index> {
        self.git.index_in(self.next.path())
    }

    /// Commits `changes` to HEAD's files. The person's index follows the commit, but for the paths of `staged`, which get
    /// those entries.
    pub fn finish(
        self,
        changes: &[IndexMove],
        staged: &[IndexMove],
        message: &str,
        sender: &Sender,
    ) -> io::Result<CommitOutcome> {
        let git = self.git;
        self.next.apply(changes)?;
        let before = git.repository.position()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("umask {:03o} && exec \"$@\" 2>&1", sender.umask.unwrap_or(0o022) & 0o777), "sh"]);
        command.arg(find_program().unwrap_or_else(|| "git".into())).args(["commit", "--quiet", "--file=-"]);
        let environment = sender.environment.iter().filter(|(name, _)| !REDIRECTING.contains(&name.as_str()));
        command.env_clear().envs(environment.map(|(name, value)| (name, std::ffi::OsStr::from_bytes(value))));
        command.env("GIT_INDEX_FILE", self.next.path()).stdout(Stdio::piped());
        if let Some(workdir) = &git.workdir {
            command.current_dir(workdir);
        }
        let ended = git.prepared(command).input(message).output();

        // Git may have committed although it was then killed, in a slow hook for example.
        let Position { commit, .. } = git.repository.position()?;
        let Some(commit) = commit.filter(|commit| Some(commit) != before.commit.as_ref()) else {
            return Ok(CommitOutcome { commit: None, output: text(&ended?.stdout) });
        };
        let git = &Git { cancellation: Default::default(), ..git.clone() };
        // A hook may have changed what was committed.
        let (index, mut moves) = (git.index()?, staged.to_vec());
        for (path, mut moved) in git.differences(&self.parent, &commit)? {
            let now = index.entry(&path);
            let is_as_committed = now.as_ref().is_some_and(|now| now.intent_to_add)
                || now.as_ref().map(|entry| (entry.mode, &entry.object))
                    == moved.expected.as_ref().map(|entry| (entry.mode, &entry.object));
            if is_as_committed {
                moved.expected = now;
                moves.push((path, moved));
            }
        }
        let copy = TemporaryIndex::copy_of(git, &git.repository.index_file())?;
        copy.apply(&moves)?;
        copy.refresh(&moves);
        copy.install(&self.lock)?;
        Ok(CommitOutcome { commit: Some(commit), output: ended.map(|ended| text(&ended.stdout)).unwrap_or_default() })
    }
}
