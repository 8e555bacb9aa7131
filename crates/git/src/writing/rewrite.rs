//! Makes new commits and trees out of a turn's: to put them on top of the person's, and to sign them.
//!
//! This only adds objects. Git's own merge of lines stands in for every merge driver, which git would run outside
//! the boundary.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use neuron_model::{Bytes, IndexMove};

use crate::index::temporary::TemporaryIndex;
use crate::program::succeeded;
use crate::runner::{Git, not_understood, text};

/// The variables that give a new commit the author and the committer of another, each with its placeholder for `git log`.
const IDENTITY: [(&str, &str); 5] = [
    ("GIT_AUTHOR_NAME", "%an"),
    ("GIT_AUTHOR_EMAIL", "%ae"),
    ("GIT_AUTHOR_DATE", "@%ad"),
    ("GIT_COMMITTER_NAME", "%cn"),
    ("GIT_COMMITTER_EMAIL", "%ce"),
];

/// Each commit that has been rewritten, with its copy.
pub type Copies = HashMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
enum Signing {
    Signed,
    Unsigned,
}

impl Git {
    fn tree_of(&self, commit: &str) -> io::Result<String> {
        self.call(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).line()
    }

    /// A commit like `original`, with another tree and other parents.
    fn copy_commit(&self, original: &str, tree: &str, parents: &[&str], signing: Signing) -> io::Result<String> {
        let format: String = IDENTITY.iter().map(|(_, placeholder)| format!("{placeholder}%x00")).collect();
        let show = [
            "log",
            "-1",
            "--date=raw",
            "--encoding=UTF-8",
            "--no-notes",
            &format!("--format=format:{format}%B"),
            original,
            "--",
        ];
        let output = self.call(&show).bytes()?;
        let fields: Vec<_> = output.splitn(IDENTITY.len() + 1, |&b| b == 0).collect();
        let message = fields.get(IDENTITY.len()).ok_or_else(not_understood)?;

        let sign = if signing == Signing::Signed { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut commit = self.call(&["-c", "i18n.commitEncoding=UTF-8", "commit-tree", sign, tree]).input(*message);
        commit.command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        for ((name, _), value) in IDENTITY.iter().zip(&fields) {
            commit = commit.env(name, Bytes::from(*value).as_os_str());
        }
        commit.line()
    }

    /// A commit that only tells `git merge-tree` what its base is.
    fn throwaway_commit(&self, tree: &str, parent: Option<&str>) -> io::Result<String> {
        let mut commit = self.call(&["commit-tree", "--no-gpg-sign", "-m", "merge", tree]);
        commit.command.args(parent.iter().flat_map(|parent| ["-p", parent]));
        commit.command.envs(
            ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"]
                .map(|name| (format!("GIT_{name}"), "neuron-store")),
        );
        commit.line()
    }

    /// The tree that merges `ours` with `theirs`, which is a child of `base`. `None` if they conflict.
    fn merge(&self, base: &str, ours_tree: &str, theirs: &str) -> io::Result<Option<String>> {
        let ours = self.throwaway_commit(ours_tree, Some(base))?;
        let mut merge =
            self.call(&["-c", "merge.renormalize=false", "merge-tree", "--write-tree", "--no-messages", &ours, theirs]);
        let drivers = self.repository.merge_drivers()?;
        for (number, (name, _)) in drivers.iter().enumerate() {
            merge = merge.env(format!("GIT_CONFIG_KEY_{number}"), format!("merge.{name}.driver"));
            merge = merge.env(format!("GIT_CONFIG_VALUE_{number}"), "git merge-file --quiet %A %O %B");
        }
        let output = merge.env("GIT_CONFIG_COUNT", drivers.len().to_string()).output()?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        text(&succeeded(output)?).lines().next().map(|tree| Some(tree.to_owned())).ok_or_else(not_understood)
    }

    /// Puts `commits`, each of which has the one before as its only parent, on top of `onto`. Returns the last copy, or
    /// `None` if one conflicts. A commit whose whole change is there already is left out.
    pub fn replay(&self, commits: &[(String, String)], onto: &str, copies: &mut Copies) -> io::Result<Option<String>> {
        let (mut tip, mut tree) = (onto.to_owned(), self.tree_of(onto)?);
        for (commit, parent) in commits {
            let Some(merged) = self.merge(parent, &tree, commit)? else { return Ok(None) };
            if merged != tree || self.tree_of(commit)? == self.tree_of(parent)? {
                tip = self.copy_commit(commit, &merged, &[&tip], Signing::Unsigned)?;
            }
            tree = merged;
            copies.insert(commit.clone(), tip.clone());
        }
        Ok(Some(tip))
    }

    /// Signs `commits`, which come after their parents, with the person's key.
    pub fn sign(&self, commits: &[(String, Vec<String>)]) -> io::Result<Copies> {
        let mut copies = Copies::new();
        for (commit, parents) in commits {
            let parents: Vec<_> = parents.iter().map(|parent| &**copies.get(parent).unwrap_or(parent)).collect();
            let signed = self.copy_commit(commit, &format!("{commit}^{{tree}}"), &parents, Signing::Signed)?;
            copies.insert(commit.clone(), signed);
        }
        Ok(copies)
    }

    /// What a ref that names `object` is to name instead: the copy of that commit, or a copy of that annotated tag.
    pub fn follow_copies(&self, object: &str, copies: &Copies) -> io::Result<String> {
        if let Some(copy) = copies.get(object) {
            return Ok(copy.clone());
        }
        let tagged = self.call(&["rev-parse", &format!("{object}^{{}}")]).line()?;
        let Some(copy) = copies.get(&tagged) else { return Ok(object.into()) };
        let tag = self.call(&["cat-file", "tag", object]).bytes()?;
        match tag.strip_prefix(format!("object {tagged}").as_bytes()) {
            Some(rest) => self.call(&["mktag"]).input([format!("object {copy}").as_bytes(), rest].concat()).line(),
            None => Ok(object.into()),
        }
    }

    /// Merges the repository's index with `moves`, which were made to the index in the file `base`. Returns the moves from
    /// the repository's index to the merged one, or `None` if the two conflict.
    pub fn merge_index(&self, base: &Path, moves: &[IndexMove]) -> io::Result<Option<Vec<IndexMove>>> {
        let theirs = TemporaryIndex::copy_of(self, base)?;
        let base = self.throwaway_commit(&theirs.write_tree()?, None)?;
        theirs.apply(moves)?;
        let theirs = self.throwaway_commit(&theirs.write_tree()?, Some(&base))?;
        let ours = TemporaryIndex::copy_of(self, &self.repository.index_file())?.write_tree()?;
        self.merge(&base, &ours, &theirs)?.map(|merged| self.differences(&ours, &merged)).transpose()
    }
}
