//! The project through time, pieced together from snapshots, turns' bases and operations.

use std::collections::HashSet;

use neuron_model::api::{ApiError, ErrorCode, VersionDoc};
use neuron_model::{
    Content, Entry, Found, Leaf, Operation, OperationState, RelPath, Result, Snapshot, Time, TreeId, Turn, TurnId,
};
use neuron_planner::edit_tree;

use crate::errors::{Answer, expired};
use crate::journal::Journal;
use crate::records::{ExpiredRuns, ONLY};

/// A moment at which the whole project was seen.
pub(crate) struct WholeState {
    pub time: Time,
    pub rev: String,
    /// `None` once the content has expired.
    pub tree: Option<TreeId>,
}

/// When a file was seen, what it was, the revision that has it, and the operation that wrote it.
type State<'a> = (Time, Option<Leaf>, String, Option<&'a Operation>);

impl Journal<'_> {
    pub(crate) fn whole_states(&self) -> Result<Vec<WholeState>> {
        let snapshot =
            |s: Snapshot| WholeState { time: s.taken, rev: s.id.to_string(), tree: (!s.expired).then_some(s.manifest) };
        let base = |t: Turn| WholeState {
            time: t.started,
            rev: format!("{}.base", t.id),
            tree: (!t.expired).then_some(t.base),
        };
        self.all().map(|found| found.map(snapshot)).chain(self.all().map(|found| found.map(base))).collect()
    }

    /// The operations that committed, newest first.
    pub(crate) fn committed(&self) -> impl Iterator<Item = Result<Operation>> {
        self.matching(|operation: &Operation| operation.state == OperationState::Committed)
    }

    /// The last whole state at or before `time`, with what operations wrote between the two.
    pub fn project_at(&self, time: Time) -> Answer<TreeId> {
        let last = self.whole_states()?.into_iter().filter(|seen| seen.time <= time).max_by_key(|seen| seen.time);
        let last = last.ok_or_else(|| {
            ApiError::new(ErrorCode::NotFound, format!("the project's history begins after {}", time.to_text()))
        })?;
        let mut tree = last.tree.ok_or_else(|| expired(&last.rev))?;
        let since = self
            .committed()
            .take_while(|found| found.as_ref().map_or(true, |operation| operation.started >= last.time));
        for operation in
            since.collect::<Result<Vec<_>>>()?.into_iter().rev().filter(|operation| operation.started <= time)
        {
            if operation.expired {
                return Err(expired(operation.id));
            }
            let edits: Vec<_> = operation
                .actions_where(|receipt| receipt.saved)
                .into_iter()
                .map(|action| (action.path, Found::from(action.target)))
                .collect();
            tree = edit_tree(self.store(), Some(tree), &edits)?;
        }
        Ok(tree)
    }

    /// What a manifest has at `path`, where a directory counts as no file. `None` if that is not known.
    fn file_in(&self, manifest: TreeId, path: &RelPath) -> Result<Option<Option<Leaf>>> {
        Ok(match self.store().entry(manifest, path)? {
            Some(Entry::Borrowed | Entry::Unreadable) => None,
            entry => Some(entry.and_then(|entry| entry.leaf()).filter(|leaf| !leaf.is_dir())),
        })
    }

    /// Adds the turns' bases to `states`, and returns in order those states that differ from the one before.
    ///
    /// A base is such a state only if it differs from the base before, or is the first after another such state. No other
    /// base is read.
    fn with_bases<'s>(&self, path: &RelPath, mut states: Vec<State<'s>>) -> Result<Vec<State<'s>>> {
        let expired: ExpiredRuns = self.get(ONLY)?.unwrap_or_default();
        let (mut wanted, mut read, mut followed) = (self.turns_with_new_base(path)?, HashSet::new(), HashSet::new());
        loop {
            wanted.sort();
            let mut reached = TurnId(0);
            for id in wanted.drain(..) {
                if id <= reached {
                    continue;
                }
                let Some(Turn { id, started, base, .. }) = self.next_unexpired(id, &expired)? else { break };
                reached = id;
                if read.insert(id) {
                    followed.insert(started.0);
                    states.extend(self.file_in(base, path)?.map(|leaf| (started, leaf, format!("{id}.base"), None)));
                }
            }
            states.sort_by_key(|(time, ..)| *time);
            let mut changes = states.clone();
            changes.dedup_by(|later, earlier| later.1 == earlier.1);
            for (time, ..) in changes.iter().filter(|(time, ..)| followed.insert(time.0)) {
                wanted.push(self.first_turn_after(*time)?);
            }
            if wanted.is_empty() {
                return Ok(changes);
            }
        }
    }

    /// Each content that the file at `path` has had, newest first, under the first revision that has it.
    pub fn versions(&self, path: &RelPath) -> Result<Vec<VersionDoc>> {
        let mut states: Vec<State<'_>> = Vec::new();
        for snapshot in self.matching(|snapshot: &Snapshot| !snapshot.expired) {
            let Snapshot { id, taken, manifest, .. } = snapshot?;
            states.extend(self.file_in(manifest, path)?.map(|leaf| (taken, leaf, id.to_string(), None)));
        }
        let mut operations = Vec::new();
        for operation in self.operations_about(path)? {
            let mut operation = operation?;
            operation.receipts.retain(|receipt| receipt.action.path == *path && receipt.saved);
            if operation.state == OperationState::Committed && !operation.expired && !operation.receipts.is_empty() {
                operations.push(operation);
            }
        }
        let mut entries = HashSet::new();
        for operation in &operations {
            let (id, action) = (operation.id, &operation.receipts[0].action);
            // Of several saves that are one entry, only the state before the first and that after the last are versions.
            if operation.history.amends.is_none() {
                states.push((operation.started, action.expected.clone(), format!("{id}.before"), None));
            }
            if entries.insert(operation.first_of_entry()) {
                states.push((operation.started, action.target.clone(), format!("{id}.after"), Some(operation)));
            }
        }
        for (_, leaf, ..) in &mut states {
            // A directory at the path counts as no file.
            leaf.take_if(|leaf| leaf.is_dir());
        }
        let states = self.with_bases(path, states)?;
        let mut versions = Vec::new();
        for (time, leaf, rev, by) in states.into_iter().skip_while(|(_, leaf, ..)| leaf.is_none()) {
            let turn = by.and_then(|operation| operation.history.subject);
            versions.push(VersionDoc {
                rev,
                seen: time.to_text(),
                operation: by.map(|operation| operation.id),
                verb: by.map(|operation| operation.verb),
                turn,
                message: turn.map(|id| self.require::<Turn>(&id)).transpose()?.map(|it| it.message).unwrap_or_default(),
                taken_back: by.is_some_and(|operation| operation.history.marks.iter().any(|mark| !mark.applied)),
                entry: leaf.as_ref().map(Into::into),
            });
        }
        versions.reverse();
        Ok(versions)
    }
}
