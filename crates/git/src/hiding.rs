//! What git has of files that a turn must not read.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use gix_index::entry::Flags;
use neuron_model::Bytes;

use crate::committed::CommitReader;
use crate::repository::Repository;
use crate::runner::{Git, text};

/// Says whether a path in a repository is hidden.
pub type IsHidden<'a> = &'a dyn Fn(&[u8]) -> bool;

/// The index in `bytes`, with the entries of hidden paths marked as lying outside a sparse checkout. Git then does not take
/// those files for deleted. `None` if there is no such entry, or the index is split or cannot be read.
pub fn index_without_files(repository: &Repository, bytes: &[u8], is_hidden: IsHidden<'_>) -> Option<Vec<u8>> {
    let options = gix_index::decode::Options { alloc_limit_bytes: Some(1 << 30), ..Default::default() };
    let (mut state, _) =
        gix_index::State::from_bytes(bytes, std::time::UNIX_EPOCH.into(), repository.hash_kind(), options).ok()?;
    let mut has_marked = false;
    for (entry, _) in state.entries_mut_with_paths().filter(|(_, path)| is_hidden(path)) {
        entry.flags.insert(Flags::SKIP_WORKTREE | Flags::EXTENDED);
        has_marked = true;
    }
    if !has_marked || state.link().is_some() {
        return None;
    }
    let mut written = Vec::new();
    gix_index::File::from_state(state, PathBuf::new()).write_to(&mut written, Default::default()).ok()?;
    Some(written)
}

impl Git {
    /// The files in which git would keep the versions of hidden files that HEAD does not have: the staged, the stashed and
    /// the present ones. `present` are the hidden files that exist.
    pub fn uncommitted_object_files(&self, is_hidden: IsHidden<'_>, present: &[&[u8]]) -> io::Result<Vec<PathBuf>> {
        let mut versions = [self.index()?.objects(), self.stashed_versions()?].concat();
        versions.retain(|(path, _)| is_hidden(path));
        if !present.is_empty() {
            let mut hasher = self.call(&["hash-object", "--no-filters", "--"]);
            hasher.command.args(present.iter().map(|&path| Bytes::from(path).as_os_str().to_owned()));
            // Git stops at a file that cannot be read. It has then hardly stored that file either.
            let hashes = text(&hasher.output()?.stdout);
            versions.extend(present.iter().map(|&path| path.into()).zip(hashes.lines().map(Into::into)));
        }
        let mut objects: BTreeSet<_> = versions.iter().map(|(_, object)| &**object).collect();
        if let Some(commit) = self.repository.position()?.commit.filter(|_| !objects.is_empty()) {
            let reader =
                CommitReader { git_dir: &self.repository.git_dir, commit: &commit, cancellation: &self.cancellation };
            for committed in
                reader.files(&versions.iter().map(|(path, _)| &path[..]).collect::<Vec<_>>())?.iter().flatten()
            {
                objects.remove(&*committed.object);
            }
        }
        // Many other files have the empty content too.
        let empty = self.repository.hash_kind().empty_blob().to_string();
        let secret =
            objects.into_iter().filter(|object| *object != empty).filter_map(|object| object.split_at_checked(2));
        Ok(secret.map(|(first, rest)| self.repository.common_dir.join("objects").join(first).join(rest)).collect())
    }

    /// Each path that a stash changes, with its object there.
    fn stashed_versions(&self) -> io::Result<Vec<(Bytes, String)>> {
        let stashes = self.stashes(&self.refs()?)?;
        // A stash keeps what was staged in its second parent, and untracked files in its third.
        let tips: Vec<_> = stashes.iter().map(|stash| stash.commit.clone()).collect();
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let parts = tips.iter().flat_map(|tip| [tip.clone(), format!("{tip}^2"), format!("{tip}^3")]);
        let commits =
            self.call(&["rev-list", "--no-walk", "--ignore-missing", "--stdin"]).input_lines(parts).lines()?;
        let diff = self.call(&["diff-tree", "-r", "-m", "-z", "--root", "--no-renames", "--no-commit-id", "--stdin"]);
        let output = diff.input_lines(commits).bytes()?;
        let fields: Vec<_> = output.split(|&b| b == 0).collect();
        // Each change is ":MODE MODE OLD NEW STATUS", and then its path.
        let version = |[change, path]: &[&[u8]; 2]| Some(((*path).into(), text(change.split(|&b| b == b' ').nth(3)?)));
        Ok(fields.as_chunks().0.iter().filter_map(version).collect())
    }

    /// The files at or below `paths` that any commit has, of any ref or reflog.
    pub fn files_in_history(&self, paths: &[&[u8]]) -> io::Result<BTreeSet<Bytes>> {
        let options = ["--all", "--reflog", "--full-history", "--no-renames", "--format=", "--name-only", "-z", "--"];
        let mut log = self.call(&[&["--literal-pathspecs", "log"], &options[..]].concat());
        log.command.args(paths.iter().map(|&path| Bytes::from(path).as_os_str().to_owned()));
        Ok(log.bytes()?.split(|&b| b == 0).filter(|path| !path.is_empty()).map(Into::into).collect())
    }
}
