//! Asks git for a repository's refs, stashes and history.

use std::collections::{BTreeMap, HashSet};
use std::io;

use neuron_model::{Bytes, IndexEntry, IndexMove, Move, RefValue, Stash};

use crate::runner::{Git, not_understood, text};

pub const STASH: &str = "refs/stash";

/// The entries of a git directory that stand for a merge, rebase or the like that has not ended.
pub const UNFINISHED: [&str; 7] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer"];

/// How git's reflog messages begin, or what they contain before their colon, for a step that makes a commit.
const COMMITTING: [&str; 4] = ["commit", "cherry-pick", "revert", "am"];
const REBASE_STEPS: [&str; 7] = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"];

pub type Refs = BTreeMap<Bytes, RefValue>;

fn makes_commit(reflog_message: &str) -> bool {
    let (step, rest) = reflog_message.split_once(": ").unwrap_or((reflog_message, ""));
    let is_committing = COMMITTING.contains(&step.split(' ').next().unwrap_or(step)) && rest != "fast-forward";
    is_committing || REBASE_STEPS.iter().any(|name| step.ends_with(name)) || rest.starts_with("Merge made by")
}

impl Git {
    /// Every ref but HEAD.
    pub fn refs(&self) -> io::Result<Refs> {
        let output = self.call(&["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]).bytes()?;
        let lines = output.split(|&b| b == b'\n').filter(|line| !line.is_empty());
        let entry = |line: &[u8]| match line.split(|&b| b == b' ').collect::<Vec<_>>()[..] {
            [name, object, b""] => Ok((name.into(), RefValue::Object(text(object)))),
            [name, _, other] => Ok((name.into(), RefValue::Symbolic(other.into()))),
            _ => Err(not_understood()),
        };
        lines.map(entry).collect()
    }

    /// The stashes, newest first. `refs` are the repository's.
    pub fn stashes(&self, refs: &Refs) -> io::Result<Vec<Stash>> {
        if !refs.contains_key(STASH.as_bytes()) {
            return Ok(Vec::new());
        }
        let output = self.call(&["log", "--walk-reflogs", "-z", "--format=%H%x00%gs", STASH, "--"]).bytes()?;
        let fields: Vec<_> = output.split(|&b| b == 0).collect();
        Ok(fields
            .as_chunks()
            .0
            .iter()
            .map(|&[commit, message]| Stash { commit: text(commit), message: message.into() })
            .collect())
    }

    /// Whether a merge, rebase, cherry-pick, revert or bisection has not ended.
    pub fn is_mid_operation(&self) -> io::Result<bool> {
        for name in UNFINISHED {
            if self.repository.git_dir.join(name).try_exists()? {
                return Ok(true);
            }
        }
        // In the reftable format, two of those are refs and not files.
        Ok(self.repository.has_reftable()? && self.missing(&["CHERRY_PICK_HEAD", "REVERT_HEAD"])?.len() < 2)
    }

    /// The branches that the repository's other worktrees have checked out.
    pub fn branches_of_other_worktrees(&self, own: Option<&Bytes>) -> io::Result<Vec<Bytes>> {
        if !self.repository.common_dir.join("worktrees").try_exists()? {
            return Ok(Vec::new());
        }
        let output = self.call(&["worktree", "list", "--porcelain"]).bytes()?;
        let named = output.split(|&b| b == b'\n').filter_map(|line| line.strip_prefix(b"branch "));
        Ok(named.map(Bytes::from).filter(|branch| Some(branch) != own).collect())
    }

    /// Those of `objects` that the repository lacks.
    pub fn missing(&self, objects: &[&str]) -> io::Result<Vec<String>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let answers = self.call(&["cat-file", "--batch-check=%(objectname)"]).input_lines(objects).lines()?;
        Ok(answers.iter().filter_map(|line| line.strip_suffix(" missing")).map(Into::into).collect())
    }

    /// The commits that `tips` reach and `known` do not, parents first, each with its parents. A name that does not exist
    /// is passed over.
    pub fn commits(&self, tips: &[&str], known: &[&str]) -> io::Result<Vec<(String, Vec<String>)>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let revisions = tips.iter().map(|&tip| tip.to_owned()).chain(known.iter().map(|commit| format!("^{commit}")));
        let list = self.call(&["rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin"]);
        let with_parents = |line: String| {
            let mut names = line.split(' ').map(str::to_owned);
            (names.next().unwrap_or_default(), names.collect())
        };
        Ok(list.input_lines(revisions).lines()?.into_iter().map(with_parents).collect())
    }

    /// The commits that `tips` reach, and that no HEAD, branch, tag, note or remote-tracking ref does.
    pub fn unreachable(&self, tips: &[&str]) -> io::Result<Vec<String>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let holders = ["--not", "HEAD", "--branches", "--tags", "--remotes", "--glob=refs/notes/*"];
        self.call(&[&["rev-list", "--ignore-missing", "--stdin"], &holders[..]].concat()).input_lines(tips).lines()
    }

    /// The commits that the newest `most` entries of the reflogs of `refs` say were made here, and not fetched.
    pub fn commits_made_on(&self, refs: &[Bytes], most: usize) -> io::Result<HashSet<String>> {
        let mut log = self.call(&["log", "--walk-reflogs", "--format=%H %gs", "--ignore-missing"]);
        log.command.arg(format!("--max-count={most}")).args(refs.iter().map(Bytes::as_os_str)).arg("--");
        let lines = log.lines()?;
        let entries = lines.iter().filter_map(|line| line.split_once(' '));
        Ok(entries.filter(|(_, message)| makes_commit(message)).map(|(commit, _)| commit.to_owned()).collect())
    }

    /// The paths that `commits` change, but for merges.
    pub fn paths_changed_by(&self, commits: &[String]) -> io::Result<Vec<Bytes>> {
        let diff =
            self.call(&["diff-tree", "-r", "-z", "--root", "--no-renames", "--name-only", "--no-commit-id", "--stdin"]);
        // Git would read the whole index, only to find the attributes.
        let output =
            diff.env("GIT_INDEX_FILE", self.repository.git_dir.join("no-index")).input_lines(commits).bytes()?;
        let mut paths: Vec<Bytes> = output.split(|&b| b == 0).filter(|path| !path.is_empty()).map(Into::into).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// The differences between two trees or commits, sorted by path.
    pub fn differences(&self, from: &str, to: &str) -> io::Result<Vec<IndexMove>> {
        let output =
            self.call(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]).bytes()?;
        let side = |mode: &str, object: &str| {
            let mode = u32::from_str_radix(mode.trim_start_matches(':'), 8).map_err(|_| not_understood())?;
            Ok::<_, io::Error>((mode != 0).then(|| IndexEntry { mode, object: object.into(), ..IndexEntry::default() }))
        };
        let (fields, mut moves) = (output.split(|&b| b == 0).collect::<Vec<_>>(), Vec::new());
        for &[header, path] in fields.as_chunks().0 {
            let header = text(header);
            let [old_mode, new_mode, old, new, _] = header.split(' ').collect::<Vec<_>>()[..] else {
                return Err(not_understood());
            };
            moves.push((Bytes::from(path), Move { expected: side(old_mode, old)?, target: side(new_mode, new)? }));
        }
        moves.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(moves)
    }

    pub fn read_blob(&self, object: &str) -> io::Result<Vec<u8>> {
        self.call(&["cat-file", "blob", object]).bytes()
    }
}
