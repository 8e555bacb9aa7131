//! Commits the changes of some turns, and nothing else that the files have.
//!
//! Each turn's change to a file is merged into the version that HEAD has, and into the version that the person has staged.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};

use neuron_git::{Git, Index};
use neuron_model::api::{Advice, ApiError, CommitDoc, ErrorCode, Sender};
use neuron_model::lifecycle::Phase;
use neuron_model::{Action, At, Bytes, IndexEntry, IndexMove, Leaf, Move, Operation, RelPath, Turn};
use neuron_planner::merge_text;
use neuron_store_db::Store;
use rayon::prelude::*;

use super::capture::Asker;
use crate::base::Answer;
use crate::base::errors::wrong_state;

fn cannot_commit(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::CannotCommit, message)
}

/// A change to one file, with both sides as git would store them.
type Change = Move<Option<IndexEntry>>;

/// What an entry becomes with a change.
enum Merged {
    Cleanly(Option<IndexEntry>),
    Conflict,
}

/// What the turns' changes to one file come to.
#[derive(Default)]
struct FileMoves {
    to_commit: Option<IndexMove>,
    /// The move of an entry that the person has staged.
    to_stage: Option<IndexMove>,
}

/// The turns' changes to tracked files, in the order in which they were made.
fn changes_of(asker: Asker<'_>, turns: &[Turn]) -> Answer<BTreeMap<RelPath, Vec<Action>>> {
    let mut changes: BTreeMap<RelPath, Vec<Action>> = BTreeMap::new();
    for turn in turns {
        let Some(id) = turn.last_move.filter(|_| turn.phase == Phase::Applied) else {
            return Err(wrong_state(turn, "applied"));
        };
        let operation: Operation = asker.journal.find_unexpired(&id)?;
        let put_it_in = operation.history.marks.iter().all(|mark| mark.applied);
        let ignored = || {
            turn.proposal
                .included_by_policy
                .iter()
                .chain(&turn.proposal.included_on_request)
                .chain(&operation.history.published_scratch)
        };
        for action in operation.history.sources(&operation.actions()) {
            let action = if put_it_in { action } else { action.inverse() };
            let is_file = action.old_leaf().is_some() || action.new_leaf().is_some();
            if is_file && !ignored().any(|scope| action.path.is_within(scope)) {
                changes.entry(action.path.clone()).or_default().push(action);
            }
        }
    }
    Ok(changes)
}

/// `turns` are in the order in which they were published.
pub fn commit(asker: Asker<'_>, turns: &[Turn], message: &str, sender: &Sender) -> Answer<CommitDoc> {
    let changes = changes_of(asker, turns)?;
    let repositories = asker.root.repositories_above(changes.keys());
    // In sorted order, the last directory above a path is the innermost.
    let mut owners: Vec<_> = changes.keys().map(|path| repositories.keys().rfind(|dir| path.is_within(dir))).collect();
    owners.sort();
    owners.dedup();
    let dir = match owners[..] {
        [] => return Ok(CommitDoc::default()),
        [Some(dir)] => dir,
        [None] => return Err(cannot_commit("the files are in no git repository")),
        _ => return Err(cannot_commit("the files are not all in one git repository")),
    };
    let workdir = asker.root.join(dir);
    let git = Git::at(&workdir, asker.cancellation).ok_or_else(|| cannot_commit("the files are in no git checkout"))?;
    let pending = git.begin_commit().map_err(|error| cannot_commit(error.to_string()))?;
    let read =
        || Ok::<_, io::Error>((git.is_mid_operation()?, git.trusts_modes()?, pending.committed()?, git.index()?));
    let (is_mid_operation, trusts_modes, committed, index) = read().at("have git read", &workdir)?;
    if is_mid_operation || index.has_conflicts() {
        return Err(cannot_commit("a merge or a rebase is under way"));
    }

    let merger = Merger { store: asker.journal.store(), git: &git, committed: &committed, index: &index, trusts_modes };
    let merge = |(path, actions): (&RelPath, &Vec<Action>)| {
        merger.file(path.below(dir).unwrap_or_default().into(), actions).at("have git store", path.as_path())
    };
    let merged = changes.par_iter().map(merge).collect::<Result<Vec<_>, _>>()?;
    let tangled: Vec<_> =
        changes.keys().zip(&merged).filter(|(_, file)| file.is_none()).map(|(path, _)| path.clone()).collect();
    if !tangled.is_empty() {
        let error = cannot_commit("the changes to these files depend on others that are not committed");
        return Err(error.paths(tangled).advise(Advice::CommitEarlierFirst));
    }
    let (to_commit, to_stage): (Vec<_>, Vec<_>) =
        merged.into_iter().flatten().map(|file| (file.to_commit, file.to_stage)).unzip();
    let [to_commit, to_stage] = [to_commit, to_stage].map(|moves| moves.into_iter().flatten().collect::<Vec<_>>());
    if to_commit.is_empty() {
        return Ok(CommitDoc::default());
    }
    let outcome = pending.finish(&to_commit, &to_stage, message, sender).at("have git commit in", &workdir)?;
    if outcome.commit.is_none() {
        return Err(cannot_commit(format!("git made no commit:\n{}", outcome.output.trim_end())));
    }
    let paths = to_commit
        .iter()
        .filter_map(|(path, _)| RelPath::new(dir.as_path().join(path.as_path()).as_path()).ok())
        .collect();
    Ok(CommitDoc { commit: outcome.commit, paths, output: outcome.output })
}

struct Merger<'a> {
    store: &'a Store,
    git: &'a Git,
    /// The files of HEAD.
    committed: &'a Index,
    index: &'a Index,
    trusts_modes: bool,
}

/// The entry without its flags.
fn plain(entry: Option<IndexEntry>) -> Option<IndexEntry> {
    entry.filter(|entry| !entry.intent_to_add).map(|IndexEntry { mode, object, .. }| IndexEntry {
        mode,
        object,
        ..IndexEntry::default()
    })
}

impl Merger<'_> {
    /// `None` if the changes do not merge with HEAD's version, or with the staged one.
    fn file(&self, path: Bytes, actions: &[Action]) -> io::Result<Option<FileMoves>> {
        let (at_head, staged) = (plain(self.committed.entry(&path)), plain(self.index.entry(&path)));
        let mut result = at_head.clone();
        for action in actions {
            let side = |leaf| self.entry_for(&path, leaf, at_head.as_ref());
            let change = Change { expected: side(action.old_leaf())?, target: side(action.new_leaf())? };
            let Merged::Cleanly(next) = self.merge(&change, result)? else { return Ok(None) };
            result = next;
        }
        let Some(change) = Move::between(at_head.clone(), result) else { return Ok(Some(FileMoves::default())) };
        if staged == at_head {
            return Ok(Some(FileMoves { to_commit: Some((path, change)), to_stage: None }));
        }
        let Merged::Cleanly(restaged) = self.merge(&change, staged.clone())? else { return Ok(None) };
        let to_stage = Move::between(staged, restaged).map(|moved| (path.clone(), moved));
        Ok(Some(FileMoves { to_commit: Some((path, change)), to_stage }))
    }

    /// Has git store a version of a file.
    fn entry_for(
        &self,
        path: &Bytes,
        leaf: Option<&Leaf>,
        at_head: Option<&IndexEntry>,
    ) -> io::Result<Option<IndexEntry>> {
        let (mode, object) = match leaf {
            Some(&Leaf::File { blob, mode, .. }) => {
                let mode = match at_head {
                    _ if self.trusts_modes => {
                        if mode & 0o100 == 0 {
                            0o100644
                        } else {
                            0o100755
                        }
                    }
                    Some(entry) if entry.mode == 0o100755 => entry.mode,
                    _ => 0o100644,
                };
                (mode, self.store_blob(Some(path), |file| self.store.reader(blob).copy_to(file).map(drop))?)
            }
            Some(Leaf::Symlink { target }) => (0o120000, self.store_blob(None, |file| file.write_all(target))?),
            Some(Leaf::Dir { .. }) | None => return Ok(None),
        };
        Ok(Some(IndexEntry { mode, object, ..IndexEntry::default() }))
    }

    fn store_blob(
        &self,
        path: Option<&Bytes>,
        fill: impl FnOnce(&mut std::fs::File) -> io::Result<()>,
    ) -> io::Result<String> {
        let mut file = tempfile::tempfile_in(self.store.home())?;
        fill(&mut file)?;
        file.rewind()?;
        self.git.store_blob(path, file)
    }

    fn merge(&self, change: &Change, now: Option<IndexEntry>) -> io::Result<Merged> {
        if change.allows(&now) {
            return Ok(Merged::Cleanly(change.target.clone()));
        }
        let (Some(base), Some(ours), Some(theirs)) = (&change.expected, &now, &change.target) else {
            return Ok(Merged::Conflict);
        };
        let mode = if base.mode == theirs.mode { ours.mode } else { theirs.mode };
        let object = if base.object == theirs.object {
            ours.object.clone()
        } else if base.object == ours.object {
            theirs.object.clone()
        } else {
            let texts = [
                self.git.read_blob(&base.object)?,
                self.git.read_blob(&ours.object)?,
                self.git.read_blob(&theirs.object)?,
            ];
            let merged = Some(&texts).filter(|texts| !texts.iter().any(|text| text.contains(&0)));
            let Some(text) = merged.and_then(|[base, ours, theirs]| merge_text(base, ours, theirs)) else {
                return Ok(Merged::Conflict);
            };
            self.store_blob(None, |file| file.write_all(&text))?
        };
        Ok(Merged::Cleanly(Some(IndexEntry { mode, object, ..IndexEntry::default() })))
    }
}
