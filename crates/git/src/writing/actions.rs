//! Carries out the actions of a plan on a repository: refs first, then HEAD, the stashes and the index.
//!
//! Each part is made only where it is as expected, and counts as made where it is at its target. So after a crash, carrying
//! out the same actions again completes them.

use std::io;

use neuron_model::{GitActions, Move, Position, RefMove, is_remote_ref, printable};

use super::index_file::IndexLock;
use crate::index::temporary::TemporaryIndex;
use crate::queries::Refs;
use crate::runner::Git;

/// What actions are compared with.
#[derive(Clone, Default)]
pub struct State {
    pub refs: Refs,
    pub position: Position,
    /// The branches that other worktrees have checked out.
    pub other_branches: Vec<neuron_model::Bytes>,
    pub is_mid_operation: bool,
}

/// A ref's name as git prints it.
pub fn short_name(name: &[u8]) -> String {
    printable(
        ["refs/heads/", "refs/remotes/", "refs/"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix.as_bytes()))
            .unwrap_or(name),
    )
}

impl State {
    pub fn allows(&self, (name, moved): &RefMove) -> bool {
        moved.allows(&self.refs.get(name).cloned())
    }

    /// Whether HEAD is where `actions` expect it or leave it, or where it is between their steps.
    fn allows_head(&self, head: &Move<Position>, actions: &GitActions) -> bool {
        let Position { branch, commit } = &self.position;
        let has_moved_with_branch = actions.refs.iter().any(|(name, moved)| {
            Some(name) == branch.as_ref() && moved.target.as_ref().and_then(|value| value.object()) == commit.as_deref()
        });
        head.allows(&self.position) || (*branch == head.expected.branch && has_moved_with_branch)
    }

    /// Why only the remote-tracking refs of `actions` can move, as the end of a sentence.
    pub fn obstacle(&self, actions: &GitActions) -> Option<String> {
        let is_checked_out = |name| {
            self.other_branches.contains(name)
                || (actions.head.is_none() && self.position.branch.as_ref() == Some(name))
        };
        if let Some((name, _)) = actions.local_refs().find(|moved| !self.allows(moved)) {
            return Some(format!("{} has moved", short_name(name)));
        }
        let switched_to = actions.head.iter().filter_map(|head| head.target.branch.as_ref());
        if let Some(name) =
            actions.local_refs().map(|(name, _)| name).chain(switched_to).find(|name| is_checked_out(name))
        {
            return Some(format!("{} is checked out in a worktree", short_name(name)));
        }
        let head = actions.head.as_ref()?;
        // A branch that HEAD goes to, and that does not move, must have the commit that the index is made for.
        if let Some(branch) = &head.target.branch
            && !actions.refs.iter().any(|(name, _)| name == branch)
            && self.refs.get(branch).and_then(|value| value.object()) != head.target.commit.as_deref()
        {
            return Some(format!("{} has moved", short_name(branch)));
        }
        if self.is_mid_operation {
            return Some("a merge or a rebase is under way".into());
        }
        (!self.allows_head(head, actions)).then(|| "HEAD has moved".into())
    }
}

impl Git {
    pub fn state(&self) -> io::Result<State> {
        let position = self.repository.position()?;
        Ok(State {
            refs: self.refs()?,
            other_branches: self.branches_of_other_worktrees(position.branch.as_ref())?,
            is_mid_operation: self.is_mid_operation()?,
            position,
        })
    }

    /// Adds each part to `done` once it is made. `message` is for the reflog. An entry of the index that somebody else has
    /// changed is left as it is, and so is a remote-tracking ref.
    pub fn carry_out(&self, actions: &GitActions, message: &str, done: &mut GitActions) -> io::Result<()> {
        // Git's own commit and switch need this lock too, so neither can come between the steps.
        let lock = actions.head.as_ref().map(|_| IndexLock::acquire(&self.repository)).transpose()?;
        let state = self.state()?;
        if let Some(obstacle) = state.obstacle(actions) {
            return Err(io::Error::other(obstacle));
        }
        let (index, index_moves) = self.prepare_index(actions)?;

        let refs: Vec<_> =
            actions.refs.iter().filter(|moved| !is_remote_ref(&moved.0) || state.allows(moved)).collect();
        let unmade = refs.iter().copied().filter(|(name, moved)| state.refs.get(name) != moved.target.as_ref());
        self.move_refs(&unmade.collect::<Vec<_>>(), message)?;
        done.refs.extend(refs.into_iter().cloned());

        if let Some(head) = &actions.head {
            let is_there = state.position.branch == head.target.branch
                && (head.target.branch.is_some() || state.position == head.target);
            if !is_there {
                self.move_head(head)?;
            }
            done.head = Some(head.clone());
        }
        if let Some(stashes) = &actions.stashes {
            let now = self.stashes(&state.refs)?;
            self.set_stashes(now.clone(), &stashes.applied_to(&now))?;
            done.stashes = Some(stashes.clone());
        }
        if let Some((index, lock)) = index.zip(lock.as_ref()) {
            index.install(lock)?;
        }
        done.index = index_moves;
        Ok(())
    }

    /// A copy of the index with the moves that it allows, and those moves. There is no copy if all of them are made.
    fn prepare_index(
        &self,
        actions: &GitActions,
    ) -> io::Result<(Option<TemporaryIndex<'_>>, Vec<neuron_model::IndexMove>)> {
        if actions.index.is_empty() {
            return Ok((None, Vec::new()));
        }
        let now = self.index()?;
        if now.has_conflicts() {
            return Err(io::Error::other("the index has conflicts"));
        }
        let allowed: Vec<_> =
            actions.index.iter().filter(|(path, moved)| moved.allows(&now.entry(path))).cloned().collect();
        let unmade: Vec<_> = allowed.iter().filter(|(path, moved)| now.entry(path) != moved.target).cloned().collect();
        if unmade.is_empty() {
            return Ok((None, allowed));
        }
        let copy = TemporaryIndex::copy_of(self, &self.repository.index_file())?;
        if copy.take_from_files(&unmade) {
            return Ok((Some(copy), allowed));
        }
        let copy = TemporaryIndex::copy_of(self, &self.repository.index_file())?;
        copy.apply(&unmade)?;
        copy.refresh(&unmade);
        Ok((Some(copy), allowed))
    }
}
