//! What each scope of a review holds, and how to tell that it has changed.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use neuron_model::api::{ApiError, ErrorCode, Scope};
use neuron_model::{Action, At, BlobId, Content, Leaf, Plan, Present, RelPath, Rev, Turn, TurnId};
use neuron_planner::known_actions;
use neuron_store_db::Trust;
use neuron_worktree::Progress;
use neuron_worktree::git::{CommitReader, Repository, uncommitted_until};
use rustix::fs::FileType;

use crate::Answer;
use crate::project::Locked;

/// One path's change, and whose it is.
pub struct Item {
    pub action: Action,
    pub turns: Vec<TurnId>,
    pub mixed: bool,
}

fn items(actions: Vec<Action>, turns: &[TurnId]) -> Vec<Item> {
    actions.into_iter().map(|action| Item { action, turns: turns.to_vec(), mixed: false }).collect()
}

fn hash(parts: impl serde::Serialize) -> BlobId {
    BlobId::of(&serde_json::to_vec(&parts).unwrap_or_default())
}

impl Locked<'_> {
    /// Costs far less than [`Self::items`], and changes when they do.
    pub fn fingerprint(&mut self, scope: &Scope) -> Answer<BlobId> {
        Ok(match scope {
            &Scope::Turn { turn, revision } => {
                let turn: Turn = self.restorable(&turn)?;
                hash((turn.base, turn.result, revision.unwrap_or(turn.proposal.revision())))
            }
            Scope::Branch { thread, .. } => hash(self.thread(thread)?.version),
            Scope::Plan { plan } => hash(self.restorable::<Plan>(plan)?.id),
            Scope::Workspace {} => {
                let commit = self.repository()?.position().at("ask git about", self.root.path())?.commit;
                let progress = Progress { cancellation: self.cancellation.clone(), ..Progress::default() };
                hash((commit, self.catch_up(&progress)?.listing.tree))
            }
        })
    }

    /// Sorted by path.
    pub fn items(&self, scope: &Scope) -> Answer<Vec<Item>> {
        Ok(match scope {
            &Scope::Turn { turn: id, revision } => {
                let turn: Turn = self.restorable(&id)?;
                let manifest =
                    self.tree(&self.resolve(Rev::Revision(id, revision.unwrap_or(turn.proposal.revision())))?)?;
                items(known_actions(&self.changes_to(&turn, manifest)?), &[id])
            }
            Scope::Plan { plan } => {
                let plan: Plan = self.restorable(plan)?;
                items(plan.actions, &plan.history.marks.iter().map(|mark| mark.turn).collect::<Vec<_>>())
            }
            Scope::Workspace {} => items(self.uncommitted()?, &[]),
            Scope::Branch { thread: name, branch } => {
                let (thread, family) = (self.thread(name)?, self.family(name, TurnId(0))?);
                let id = branch.unwrap_or(thread.branch);
                let remembered = self.known_branch(name, id)?.applied;
                let applied = if id == thread.branch && !thread.undecided { family.applied() } else { remembered };
                fold(self.steps(family.turns().filter(|turn| applied.binary_search(&turn.id).is_ok()))?)
            }
        })
    }

    fn repository(&self) -> Answer<Repository> {
        let error = || {
            ApiError::new(ErrorCode::InvalidState, "the project is no git repository, so it has no uncommitted changes")
        };
        Repository::at(self.root.path()).ok_or_else(error)
    }

    fn uncommitted(&self) -> Answer<Vec<Action>> {
        let (repository, root, live) = (self.repository()?, self.root.path(), self.live());
        let (git_dir, cancellation) = (&repository.git_dir, &self.cancellation);
        let listed = uncommitted_until(git_dir, root, self.root.left_out(), cancellation).at("ask git about", root)?;
        // A path that left the index and not the disk is listed twice. A nested repository's ends in a slash.
        let mut modes = BTreeMap::new();
        for (path, mode) in listed.into_iter().filter_map(|(path, mode)| Some((RelPath::new(path).ok()?, mode))) {
            *modes.entry(path).or_insert(0) |= mode;
        }
        let paths: Vec<_> = modes.keys().map(RelPath::as_bytes).collect();
        let store = |size, content: &mut dyn io::Read| {
            Ok(self.store.put_stream(content, size, Path::new("HEAD"), Trust::Index)?)
        };
        let committed = match repository.position().at("ask git about", root)?.commit {
            Some(commit) => CommitReader { git_dir, commit: &commit, cancellation }
                .contents(&paths, store)
                .at("ask git about", root)?,
            None => vec![None; paths.len()],
        };

        live.prefetch(modes.keys())?;
        let mut actions = Vec::new();
        for ((path, &mode), committed) in modes.iter().zip(committed) {
            let target = live.look(path)?.leaf().filter(|leaf| !leaf.is_dir());
            let expected = match (FileType::from_raw_mode(mode), committed) {
                (FileType::RegularFile, Some((blob, size))) => {
                    // Git knows only whether a file is executable.
                    let own = target.as_ref().map(Leaf::mode).filter(|own| own & 0o100 == mode & 0o100);
                    Some(Leaf::File { blob, size, mode: own.unwrap_or(mode & 0o777) })
                }
                (FileType::Symlink, Some((blob, size))) => {
                    Some(Leaf::Symlink { target: self.store.read(blob, 0, size as usize)?.into() })
                }
                _ => None,
            };
            actions.extend((expected != target).then(|| Action { path: path.clone(), expected, target }));
        }
        Ok(actions)
    }
}

fn fold(steps: Vec<(TurnId, Vec<Action>)>) -> Vec<Item> {
    let mut by_path: BTreeMap<RelPath, Item> = BTreeMap::new();
    for (turn, actions) in steps {
        for Action { path, expected, target } in actions {
            let first = || Item {
                action: Action { path: path.clone(), expected: expected.clone(), target: expected.clone() },
                turns: Vec::new(),
                mixed: false,
            };
            let item = by_path.entry(path.clone()).or_insert_with(first);
            item.mixed |= std::mem::replace(&mut item.action.target, target) != expected;
            item.turns.push(turn);
        }
    }
    by_path.into_values().filter(|item| item.action.expected != item.action.target).collect()
}
