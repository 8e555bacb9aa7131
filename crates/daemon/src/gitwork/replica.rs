//! Kept git metadata, written out so that git can read it.
//!
//! A turn wrote that metadata, and git runs here outside the boundary. So the replica has only refs and objects: its
//! configuration and its list of other object directories are ours.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use neuron_model::{At, Bytes, Cancellation, Content, Entry, RefChange, Result, TreeId};
use neuron_store_db::Store;
use neuron_worktree::git::{Position, Repository, git, names_sha256, run_until};
use tempfile::TempDir;

use crate::export::{Fidelity, write_tree};

/// What says where refs point, in a repository's common directory.
pub const REFS: [&str; 5] = ["HEAD", "refs", "packed-refs", "reftable", "shallow"];
/// What says where HEAD points, in a linked worktree's own directory.
pub const OWN_REFS: [&str; 2] = ["HEAD", "reftable"];
/// The name under which kept metadata holds a linked worktree's own directory.
pub const OWN_DIR: &str = "worktree";

/// A turn that clones a large repository need not list its whole history.
const MOST_COMMITS: &str = "--max-count=1000";

pub struct Replica {
    repository: Repository,
    pub cancellation: Cancellation,
    _dir: TempDir,
}

/// Writes the top-level entries of `tree` that pass `wanted` to a new temporary directory in the store. Links are left out.
pub fn write_out(store: &Store, tree: TreeId, wanted: &(dyn Fn(&[u8]) -> bool + Sync)) -> Result<TempDir> {
    let parent = store.home().join("tmp");
    let dir =
        fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).at("create a directory in", &parent)?;
    write_tree(store, tree, dir.path(), Fidelity::Plain, wanted)?;
    Ok(dir)
}

impl Replica {
    /// `objects` is the person's object directory.
    pub fn new(store: &Store, metadata: TreeId, objects: Option<&Bytes>, cancellation: &Cancellation) -> Result<Self> {
        let wanted = |name: &[u8]| REFS.iter().chain(&["objects", OWN_DIR]).any(|known| known.as_bytes() == name);
        let dir = write_out(store, metadata, &wanted)?;
        let common_dir = dir.path().to_owned();
        let own_dir = Some(common_dir.join(OWN_DIR)).filter(|own| own.is_dir());

        let mut config = String::from("[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\n");
        if let Some(&Entry::File { blob, .. }) = store.tree(metadata)?.get(b"config")
            && names_sha256(&store.read(blob, 0, 1 << 20)?)
        {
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
        Ok(Self {
            repository: Repository { git_dir: own_dir.unwrap_or(common_dir.clone()), common_dir },
            cancellation: cancellation.clone(),
            _dir: dir,
        })
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.repository.git_dir);
        command.current_dir(&self.repository.common_dir).args(arguments);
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
        self.repository.position()
    }

    /// What each ref but HEAD points at.
    pub fn refs(&self) -> io::Result<BTreeMap<String, String>> {
        Ok(self.pairs(self.git(&["for-each-ref", "--format=%(refname) %(objectname)"]))?.into_iter().collect())
    }

    /// Has `command` read, as revisions, the refs that moved less the `known` commits.
    fn select(&self, mut command: Command, refs: &[RefChange], known: &[String]) -> io::Result<Command> {
        let lines = refs
            .iter()
            .map(|moved| format!("{}\n", moved.name))
            .chain(known.iter().map(|commit| format!("^{commit}\n")));
        let path = self.repository.common_dir.join("selection");
        fs::write(&path, lines.collect::<String>())?;
        command.args(["--ignore-missing", "--stdin"]).stdin(File::open(path)?);
        Ok(command)
    }

    pub fn new_commits(&self, refs: &[RefChange], known: &[String]) -> io::Result<Vec<(String, String)>> {
        let list = self.git(&["rev-list", "--format=%H %s", MOST_COMMITS]);
        let mut lines = self.pairs(self.select(list, refs, known)?)?;
        // Git before 2.33 cannot leave out the line that it prints above each commit.
        lines.retain(|(first, _)| first != "commit");
        Ok(lines)
    }

    pub fn bundle(&self, refs: &[RefChange], known: &[String], name: &Path) -> Result<File> {
        let create = || {
            let mut command = self.git(&["bundle", "create", "--quiet"]);
            command.arg(name);
            run_until(&mut self.select(command, refs, known)?, &self.cancellation)?;
            File::open(self.repository.common_dir.join(name))
        };
        create().at("have git write", name)
    }
}
