//! Finds the files that a turn deletes, whose content git lacks and no turn wrote. Such a file is the person's only copy of
//! their work. This matters only under a policy that lets deletions pass.

use std::collections::{BTreeMap, HashMap};
use std::io;

use neuron_git::{CommitReader, Repository, checked_out};
use neuron_journal::{Journal, delta_at};
use neuron_model::{
    BlobId, Cancellation, ChangeKind, Content, Found, Head, Leaf, Reason, ReasonCode, RelPath, Result, Turn,
};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_worktree::Stamp;

use super::discards::{hash, owner, with_lf};
use super::findings::Findings;
use crate::projects::locked::Locked;

/// How many of the project's newest turns are searched for the one that wrote a file.
const TURNS_SEARCHED: usize = 2000;

/// The files that a turn deletes in one repository, and that no turn wrote.
pub struct DeletedFiles<'a> {
    at_start: Head,
    repository: Repository,
    /// Each deletion, with the person's file as it is now.
    files: Vec<(&'a Delta, Option<Stamp>)>,
}

pub fn deleted_files<'a>(locked: &Locked<'_>, turn: &Turn, deltas: &'a [Delta]) -> Result<Vec<DeletedFiles<'a>>> {
    if !turn.origin.policy.passes(ReasonCode::Delete) {
        return Ok(Vec::new());
    }
    let deletions = turn.changes.iter().filter(|change| change.kind == ChangeKind::Delete);
    let deletions = deletions.filter_map(|change| delta_at(deltas, &change.path));
    let made_directories = deltas.iter().filter(|delta| delta.to.is_dir());
    let has_content = |delta: &&Delta| matches!(delta.from, Found::Leaf(Leaf::File { size: 1.., .. }));
    let deleted = deletions.chain(made_directories).filter(has_content);
    let mut deleted: HashMap<_, _> =
        deleted.filter(|delta| owner(&turn.heads, &delta.path).is_some()).map(|delta| (&delta.path, delta)).collect();
    forget_what_turns_wrote(locked.journal, &mut deleted)?;

    let mut by_repository: BTreeMap<&RelPath, DeletedFiles<'a>> = BTreeMap::new();
    for delta in deleted.into_values() {
        let Some(head) = owner(&turn.heads, &delta.path) else { continue };
        let file = (delta, locked.root.stamp(&delta.path));
        if let Some(known) = by_repository.get_mut(&head.repository) {
            known.files.push(file);
        } else if let Some(repository) = Repository::of_checkout(&locked.root.join(&head.repository)) {
            by_repository
                .insert(&head.repository, DeletedFiles { at_start: head.clone(), repository, files: vec![file] });
        }
    }
    Ok(by_repository.into_values().collect())
}

fn forget_what_turns_wrote(journal: Journal<'_>, deleted: &mut HashMap<&RelPath, &Delta>) -> Result<()> {
    let mut turns = journal.all::<Turn>().take(TURNS_SEARCHED);
    while !deleted.is_empty()
        && let Some(turn) = turns.next().transpose()?
    {
        if turn.operation.is_none() || turn.expired {
            continue;
        }
        // A rename brings no content of the turn's own.
        for change in turn.changes.iter().filter(|change| change.from.is_none()) {
            if let Some(delta) = deleted.get(&change.path)
                && journal.store().entry(turn.result, &change.path)?.and_then(|entry| entry.leaf()?.hash())
                    == hash(&delta.from)
            {
                deleted.remove(&change.path);
            }
        }
    }
    Ok(())
}

impl DeletedFiles<'_> {
    pub fn find_what_git_lacks(
        &self,
        store: &Store,
        cancellation: &Cancellation,
        findings: &mut Findings,
    ) -> Result<()> {
        let (dir, question) = (&self.at_start.repository, "whether it has the files that the turn deletes");
        if let Some(failure) = &self.at_start.failure {
            findings.git_failed(dir, question, failure);
            return Ok(());
        }
        match self.lacking(store, cancellation) {
            Ok(paths) => {
                findings.reasons.extend(paths.into_iter().map(|path| Reason::at(ReasonCode::DiscardsWork, path)))
            }
            // The store's own failures are not git's.
            Err(error) => match error.downcast() {
                Ok(fault) => return Err(fault),
                Err(error) => findings.git_failed(dir, question, error),
            },
        }
        Ok(())
    }

    /// Git has a file if the person's index describes it as it is, which covers staged files and filters. Git also has one
    /// that is as in HEAD, exactly or but for CRLF line ends.
    fn lacking(&self, store: &Store, cancellation: &Cancellation) -> io::Result<Vec<&RelPath>> {
        let in_repository =
            |delta: &&'_ Delta| delta.path.below(&self.at_start.repository).unwrap_or_default().to_vec();
        let mut files: Vec<_> =
            self.files.iter().map(|(delta, stamp)| (*delta, *stamp, in_repository(delta))).collect();
        let index = self.repository.index_file();
        if index.try_exists()? {
            let paths: Vec<_> = files.iter().map(|(_, _, path)| &path[..]).collect();
            let mut entries = checked_out(&index, &self.repository, &paths)?.into_iter();
            files.retain(|(_, stamp, _)| {
                let entry = entries.next().flatten();
                !entry.zip(*stamp).is_some_and(|(entry, stamp)| entry.describes(stamp.size, stamp.mtime))
            });
        }
        let paths: Vec<_> = files.iter().map(|(_, _, path)| &path[..]).collect();
        let committed = match &self.at_start.commit {
            Some(commit) if !paths.is_empty() => {
                CommitReader { git_dir: &self.repository.git_dir, commit, cancellation }.hashes(&paths)?
            }
            _ => vec![None; paths.len()],
        };
        let mut lacking = Vec::new();
        for ((delta, ..), committed) in files.iter().zip(committed) {
            let is_committed = committed.is_some()
                && (committed == hash(&delta.from)
                    || committed == with_lf(store, &delta.from)?.map(|text| BlobId::of(&text)));
            if !is_committed {
                lacking.push(&delta.path);
            }
        }
        lacking.sort();
        Ok(lacking)
    }
}
