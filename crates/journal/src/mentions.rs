//! The index of paths: which turns and operations may concern a path, so that its history is found without reading the rest.
//!
//! The index may name too much, and never too little. A record that concerns many paths is filed once, under every path.

use std::collections::BTreeSet;

use neuron_model::{Content, Entry, OpId, Operation, RelPath, Result, Time, TreeId, Turn, TurnId};
use neuron_store_db::{Record, Store, Table};
use serde::{Deserialize, Serialize};

use crate::edit::{Durability, Edit};
use crate::journal::Journal;
use crate::records::{ExpiredRuns, ONLY};

const MOST_PATHS: usize = 256;

/// Its key is a [`Kind`], a path, a NUL and the number of a turn or operation. The empty path stands for every path.
#[derive(Serialize, Deserialize)]
struct Mention;

impl Record for Mention {
    const TABLE: Table = Table::Mentions;
    type Key = [u8];
}

#[derive(Clone, Copy)]
#[repr(u8)]
enum Kind {
    /// The turn changed the path.
    Change = b't',
    /// The turn's base differs at the path from that of the turn before.
    Base = b'b',
    Operation = b'o',
}

/// The paths at which two manifests differ in any way, until there are too many. A directory that only one has stands for all
/// that is below it.
fn differences(store: &Store, from: TreeId, to: TreeId) -> Result<Vec<RelPath>> {
    let (mut paths, mut waiting) = (Vec::new(), vec![(RelPath::root(), from, to)]);
    while let Some((dir, from, to)) = waiting.pop().filter(|_| paths.len() <= MOST_PATHS) {
        let (from, to) = (store.tree(from)?, store.tree(to)?);
        for (name, old, new) in from.beside(&to).filter(|(_, old, new)| old != new) {
            match old.and_then(Entry::tree).zip(new.and_then(Entry::tree)) {
                Some((old, new)) => waiting.push((dir.join(name), old, new)),
                None => paths.push(dir.join(name)),
            }
        }
    }
    Ok(paths)
}

impl Edit<'_> {
    fn mention<'a>(&mut self, kind: Kind, number: u64, paths: impl Iterator<Item = &'a RelPath>) {
        let root = RelPath::root();
        let mut paths: Vec<_> = paths.take(MOST_PATHS + 1).map(RelPath::as_bytes).collect();
        if paths.len() > MOST_PATHS {
            paths = vec![root.as_bytes()];
        }
        for path in paths {
            self.put(&[&[kind as u8], path, b"\0", &number.to_be_bytes()].concat()[..], &Mention);
        }
    }

    pub(crate) fn index_turn(&mut self, turn: &Turn) {
        self.mention(
            Kind::Change,
            turn.id.0,
            turn.changes.iter().flat_map(|change| change.from.iter().chain([&change.path])),
        );
        let journal = self.before();
        let in_base = || {
            if journal.last_number::<Turn>().ok()? >= turn.id.0 {
                return Some(Vec::new());
            }
            let earlier = journal.get::<Turn>(&TurnId(turn.id.0 - 1)).ok()?.filter(|earlier| !earlier.expired)?;
            differences(journal.store(), earlier.base, turn.base).ok()
        };
        self.mention(Kind::Base, turn.id.0, in_base().unwrap_or(vec![RelPath::root()]).iter());
    }

    pub(crate) fn index_operation(&mut self, operation: &Operation) {
        self.mention(Kind::Operation, operation.id.0, operation.receipts.iter().map(|receipt| &receipt.action.path));
    }
}

impl<'a> Journal<'a> {
    /// The numbers that are filed under `scope`, or under a path above or below it, and those from before the index began.
    fn mentioned(&self, kind: Kind, scope: &RelPath) -> Result<BTreeSet<u64>> {
        let first_indexed = match (kind, self.agenda()?.indexed_from) {
            (Kind::Operation, None) => self.last_number::<Operation>()? + 1,
            (_, None) => self.last_number::<Turn>()? + 1,
            (Kind::Operation, Some((_, operation))) => operation.0,
            (_, Some((turn, _))) => turn.0,
        };
        let mut numbers: BTreeSet<_> = (1..first_indexed).collect();
        let prefix = |path: &RelPath, end: &[u8]| [&[kind as u8], path.as_bytes(), end].concat();
        let exact = scope.ancestors().chain([scope.clone(), RelPath::root()]).map(|path| prefix(&path, b"\0"));
        for prefix in BTreeSet::from_iter(exact.chain([prefix(scope, b"/")])) {
            for record in self.store().descending::<Mention>(self.project(), &prefix) {
                numbers.extend(record?.0.last_chunk().map(|&number| u64::from_be_bytes(number)));
            }
        }
        Ok(numbers)
    }

    /// The turns that may have changed something at or below `scope`, newest first.
    pub fn turns_about(&self, scope: &RelPath) -> Result<impl Iterator<Item = Result<Turn>> + use<'a>> {
        let journal = *self;
        Ok(self
            .mentioned(Kind::Change, scope)?
            .into_iter()
            .rev()
            .filter_map(move |number| journal.get(&TurnId(number)).transpose()))
    }

    /// The operations that may have written at or below `scope`, newest first.
    pub fn operations_about(&self, scope: &RelPath) -> Result<impl Iterator<Item = Result<Operation>> + use<'a>> {
        let journal = *self;
        Ok(self
            .mentioned(Kind::Operation, scope)?
            .into_iter()
            .rev()
            .filter_map(move |number| journal.get(&OpId(number)).transpose()))
    }

    /// The turns whose base may differ at `path` from that of the turn before, oldest first.
    pub(crate) fn turns_with_new_base(&self, path: &RelPath) -> Result<Vec<TurnId>> {
        let mut numbers = self.mentioned(Kind::Base, path)?;
        // A capture may add the ignored files among a turn's changes to its base.
        numbers.extend(self.mentioned(Kind::Change, path)?.into_iter().flat_map(|number| [number, number + 1]));
        Ok(numbers.into_iter().map(TurnId).collect())
    }

    /// The first turn from `id` on that has not expired.
    pub(crate) fn next_unexpired(&self, mut id: TurnId, ExpiredRuns(runs): &ExpiredRuns) -> Result<Option<Turn>> {
        let last = self.last_number::<Turn>()?;
        while id.0 <= last {
            match runs.get(runs.partition_point(|(_, end)| *end < id)).filter(|(start, _)| *start <= id) {
                Some(&(_, end)) => id = end,
                None => {
                    if let Some(turn) = self.get::<Turn>(&id)?.filter(|turn| !turn.expired) {
                        return Ok(Some(turn));
                    }
                }
            }
            id.0 += 1;
        }
        Ok(None)
    }

    /// The number from which turns began after `time`.
    pub(crate) fn first_turn_after(&self, time: Time) -> Result<TurnId> {
        let (mut low, mut high) = (1, self.last_number::<Turn>()? + 1);
        while low < high {
            let middle = low.midpoint(high);
            // A turn that came to nothing has left no record.
            let next = (middle..high).find_map(|number| self.get::<Turn>(&TurnId(number)).transpose()).transpose()?;
            match next.filter(|turn| turn.started <= time) {
                Some(turn) => low = turn.id.0 + 1,
                None => high = middle,
            }
        }
        Ok(TurnId(low))
    }

    /// Records which turns have expired, so that a file's history can pass over them without reading each.
    pub fn note_expired_turns(&self) -> Result<()> {
        let mut runs: Vec<(TurnId, TurnId)> = Vec::new();
        for turn in self.matching(|turn: &Turn| turn.expired) {
            let id = turn?.id;
            match runs.last_mut().filter(|(start, _)| start.0 == id.0 + 1) {
                Some((start, _)) => *start = id,
                None => runs.push((id, id)),
            }
        }
        runs.reverse();
        self.put(Durability::Lazy, |edit| edit.put(ONLY, &ExpiredRuns(runs)))
    }
}
