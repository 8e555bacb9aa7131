//! Kept git metadata, written out so that git can read it.
//!
//! A turn wrote that metadata, and git runs here outside the boundary. So the replica has only refs and objects: its
//! configuration and its list of other object directories are ours.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use neuron_model::{At, Bytes, Content, Entry, RefChange, Result, TreeId};
use neuron_store_db::Store;
use neuron_worktree::git::git;
use tempfile::TempDir;

use crate::export::{Fidelity, write_tree};

/// What says where refs point. The configuration is read only for the formats that it names.
pub const REFS: [&str; 6] = ["HEAD", "refs", "packed-refs", "reftable", "shallow", "config"];

/// A turn that clones a large repository need not list its whole history.
const MOST_COMMITS: &str = "--max-count=1000";

pub struct Replica(TempDir);

impl Replica {
    /// `objects` is the person's object directory.
    pub fn new(store: &Store, metadata: TreeId, objects: Option<&Bytes>) -> Result<Self> {
        let parent = store.home().join("tmp");
        let dir =
            fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).at("create a directory in", &parent)?;
        let wanted = |name: &[u8]| name == b"objects" || REFS.iter().any(|known| known.as_bytes() == name);
        write_tree(store, metadata, dir.path(), Fidelity::Plain, &wanted)?;

        let theirs = match store.tree(metadata)?.get(b"config") {
            Some(&Entry::File { blob, .. }) => String::from_utf8_lossy(&store.read(blob, 0, 1 << 20)?).to_lowercase(),
            _ => String::new(),
        };
        let formats =
            ["objectformat = sha256", "refstorage = reftable"].into_iter().filter(|line| theirs.contains(line));
        let config = format!(
            "[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\n{}\n",
            formats.collect::<Vec<_>>().join("\n")
        );
        let info = dir.path().join("objects/info");
        let finish = || {
            let _ = fs::remove_dir_all(&info);
            fs::create_dir_all(&info)?;
            fs::create_dir_all(dir.path().join("refs"))?;
            fs::write(info.join("alternates"), objects.map_or(&[][..], |path| path))?;
            fs::write(dir.path().join("config"), config)
        };
        finish().at("write git metadata to", dir.path())?;
        Ok(Self(dir))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git(self.0.path());
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    /// Each line of git's output, split at its first space. Metadata that git cannot read gives none.
    fn pairs(mut command: Command) -> Vec<(String, String)> {
        let output = command.output().map(|output| output.stdout).unwrap_or_default();
        let text = String::from_utf8_lossy(&output);
        text.lines().filter_map(|line| line.split_once(' ')).map(|(first, rest)| (first.into(), rest.into())).collect()
    }

    /// What each ref, and HEAD, points at.
    pub fn refs(&self) -> BTreeMap<String, String> {
        Self::pairs(self.git(&["show-ref", "--head"])).into_iter().map(|(target, name)| (name, target)).collect()
    }

    /// Has `command` read, as revisions, the refs that moved less the `known` commits.
    fn select(&self, mut command: Command, refs: &[RefChange], known: &[String]) -> io::Result<Command> {
        let lines = refs
            .iter()
            .map(|moved| format!("{}\n", moved.name))
            .chain(known.iter().map(|commit| format!("^{commit}\n")));
        let path = self.0.path().join("selection");
        fs::write(&path, lines.collect::<String>())?;
        command.args(["--ignore-missing", "--stdin"]).stdin(File::open(path)?);
        Ok(command)
    }

    pub fn new_commits(&self, refs: &[RefChange], known: &[String]) -> Vec<(String, String)> {
        let list = self.git(&["rev-list", "--no-commit-header", "--format=%H %s", MOST_COMMITS]);
        self.select(list, refs, known).map(Self::pairs).unwrap_or_default()
    }

    pub fn bundle(&self, refs: &[RefChange], known: &[String], name: &Path) -> Result<File> {
        let create = || {
            let mut command = self.git(&["bundle", "create", "--quiet"]);
            command.arg(name).stderr(std::process::Stdio::piped());
            match self.select(command, refs, known)?.output()? {
                output if output.status.success() => File::open(self.0.path().join(name)),
                output => Err(io::Error::other(String::from_utf8_lossy(output.stderr.trim_ascii()).into_owned())),
            }
        };
        create().at("have git write", name)
    }
}
