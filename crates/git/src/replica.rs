//! A copy of the git metadata that a turn left, in a temporary directory where git can read it.
//!
//! A turn wrote that metadata, and git runs here outside the boundary. So the replica has only refs, reflogs, the index and objects: its
//! configuration and its list of other object directories are ours.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use neuron_model::{At, Bytes, Cancellation, GitWork, Head, Position, RefChange, Result};
use tempfile::TempDir;

use crate::program::{git, run_until};
use crate::queries::Refs;
use crate::repository::{Repository, names_sha256};
use crate::runner::Git;

/// The entries of a repository's common directory that say where refs point.
pub const REFS: [&str; 5] = ["HEAD", "refs", "packed-refs", "reftable", "shallow"];
/// The entries of a linked worktree's own directory that say where its HEAD points.
pub const OWN_REFS: [&str; 2] = ["HEAD", "reftable"];
/// The name under which kept metadata holds a linked worktree's own directory.
pub const OWN_DIR: &str = "worktree";

/// A turn that clones a large repository need not list its whole history.
const MOST_COMMITS: &str = "--max-count=1000";

/// A bare repository in a temporary directory, which is removed when this is dropped.
pub struct Replica {
    git: Git,
    refs: OnceLock<Refs>,
    pub cancellation: Cancellation,
    _dir: TempDir,
}

impl Replica {
    /// Whether the top-level entry `name` of kept metadata belongs in a replica.
    pub fn wants(name: &[u8]) -> bool {
        REFS.iter().chain(&["objects", OWN_DIR]).any(|known| known.as_bytes() == name)
    }

    /// Makes a repository of `dir`, into which the caller has written the entries that [`Self::wants`], without any
    /// symbolic link. `config` is the content of the kept `config` file, or empty; only its object format is used.
    /// `objects` is the person's object directory.
    pub fn new(dir: TempDir, config: &[u8], objects: Option<&Bytes>, cancellation: &Cancellation) -> Result<Self> {
        let common_dir = dir.path().to_owned();
        let own_dir = Some(common_dir.join(OWN_DIR)).filter(|own| own.is_dir());

        let is_sha256 = names_sha256(config);
        let mut config = String::from("[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\n");
        if is_sha256 {
            config += "objectformat = sha256\n";
        }
        if common_dir.join("reftable").is_dir() {
            config += "refstorage = reftable\n";
        }
        let finish = || {
            // A turn may have put a file where git needs a directory.
            for name in ["objects", "objects/info", "refs"] {
                let _ = fs::remove_file(common_dir.join(name));
            }
            let info = common_dir.join("objects/info");
            let _ = fs::remove_dir_all(&info);
            fs::create_dir_all(&info)?;
            fs::create_dir_all(common_dir.join("refs"))?;
            fs::write(info.join("alternates"), objects.map_or(&[][..], |path| path))?;
            if let Some(own_dir) = &own_dir {
                fs::write(own_dir.join("commondir"), "..")?;
            }
            fs::write(common_dir.join("config"), config)
        };
        finish().at("write git metadata to", &common_dir)?;
        let repository = Repository { git_dir: own_dir.unwrap_or(common_dir.clone()), common_dir };
        Ok(Self {
            git: Git::bare(repository, cancellation),
            refs: OnceLock::new(),
            cancellation: cancellation.clone(),
            _dir: dir,
        })
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Every ref but HEAD.
    pub fn all_refs(&self) -> io::Result<&Refs> {
        match self.refs.get() {
            Some(refs) => Ok(refs),
            None => self.git.refs().map(|refs| self.refs.get_or_init(|| refs)),
        }
    }

    /// The names of the objects that the replica has itself, and does not borrow.
    pub(crate) fn own_objects(&self) -> io::Result<Vec<String>> {
        let alternates = self.git.repository.common_dir.join("objects/info/alternates");
        let borrowed = fs::read(&alternates)?;
        fs::write(&alternates, "")?;
        let listed =
            self.git.call(&["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"]).lines();
        fs::write(&alternates, borrowed).and(listed)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.git.repository.git_dir);
        command.current_dir(&self.git.repository.common_dir).args(arguments);
        command
    }

    /// Each line of git's output, split at its first space.
    fn pairs(&self, mut command: Command) -> io::Result<Vec<(String, String)>> {
        let output = run_until(&mut command, &self.cancellation)?;
        let text = String::from_utf8_lossy(&output);
        Ok(text
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(first, rest)| (first.into(), rest.into()))
            .collect())
    }

    pub fn position(&self) -> io::Result<Position> {
        self.git.repository.position()
    }

    /// Compares this replica with the repository as it was when the turn began: `start` is where HEAD was, and
    /// `at_start` has the other refs. Returns the commits that refs named then, and what the turn did.
    pub fn work_since(&self, start: &Head, at_start: Option<&Replica>) -> io::Result<(Vec<String>, GitWork)> {
        let mut before = match at_start {
            Some(at_start) => at_start.refs()?,
            None => BTreeMap::new(),
        };
        if let Some(commit) = &start.commit {
            before.insert("HEAD".into(), commit.clone());
        }
        let mut after = self.refs()?;
        if let Some(commit) = self.position()?.commit {
            after.insert("HEAD".into(), commit);
        }

        let moved = after.into_iter().filter(|(name, target)| before.get(name) != Some(target));
        let refs: Vec<_> =
            moved.map(|(name, after)| RefChange { before: before.get(&name).cloned(), name, after }).collect();
        let mut known: Vec<_> = before.into_values().collect();
        known.sort();
        known.dedup();
        let commits = if refs.is_empty() { Vec::new() } else { self.new_commits(&refs, &known)? };
        Ok((known, GitWork { repository: start.repository.clone(), refs, commits, ..GitWork::default() }))
    }

    /// What each ref but HEAD points at.
    fn refs(&self) -> io::Result<BTreeMap<String, String>> {
        let named = self.all_refs()?.iter().map(|(name, value)| (String::from_utf8_lossy(name), value.object()));
        Ok(named.filter_map(|(name, object)| Some((name.into_owned(), object?.to_owned()))).collect())
    }

    /// Has `command` read, as revisions, the refs that moved less the `known` commits.
    fn select(&self, mut command: Command, refs: &[RefChange], known: &[String]) -> io::Result<Command> {
        let lines = refs
            .iter()
            .map(|moved| format!("{}\n", moved.name))
            .chain(known.iter().map(|commit| format!("^{commit}\n")));
        let path = self.git.repository.common_dir.join("selection");
        fs::write(&path, lines.collect::<String>())?;
        command.args(["--ignore-missing", "--stdin"]).stdin(File::open(path)?);
        Ok(command)
    }

    /// The hash and subject of each commit that `refs` reach and the `known` commits do not, newest first.
    fn new_commits(&self, refs: &[RefChange], known: &[String]) -> io::Result<Vec<(String, String)>> {
        let list = self.command(&["rev-list", "--format=%H %s", MOST_COMMITS]);
        let mut lines = self.pairs(self.select(list, refs, known)?)?;
        // Git before 2.33 cannot leave out the line that it prints above each commit.
        lines.retain(|(first, _)| first != "commit");
        Ok(lines)
    }

    /// Has git write a bundle of the commits that `refs` reach and the `known` commits do not, and opens it. A relative
    /// `name` lies in the replica.
    pub fn bundle(&self, refs: &[RefChange], known: &[String], name: &Path) -> Result<File> {
        let create = || {
            let mut command = self.command(&["bundle", "create", "--quiet"]);
            command.arg(name);
            run_until(&mut self.select(command, refs, known)?, &self.cancellation)?;
            File::open(self.git.repository.common_dir.join(name))
        };
        create().at("have git write", name)
    }
}
