//! Requests that write nothing to the project.

use std::io::Write;

use neuron_model::api::*;
use neuron_model::{
    Action, Content, Entry, Id, Leaf, Message, Operation, Plan, Present, RelPath, Result, Rev, Snapshot, SnapshotId,
    Turn,
};
use neuron_planner::{Delta, diff, known_actions, write_patch};
use neuron_worktree::{Listing, Totals};

use crate::Answer;
use crate::book::{Book, Durability};
use crate::dispatch::Call;
use crate::project::Locked;
use crate::revs::Stored;
use crate::service::Service;

/// The newest `limit` records that pass `wanted`.
fn newest<R: neuron_store_db::Record, D: From<R>>(
    book: &Book<'_>,
    limit: Option<usize>,
    wanted: impl Fn(&R) -> bool,
) -> Result<Vec<D>> {
    let records = book.all::<R>().filter(|record| record.as_ref().map_or(true, &wanted));
    records.take(limit.unwrap_or(usize::MAX)).map(|record| record.map(D::from)).collect()
}

impl Service {
    pub fn snapshot(&self, TakeSnapshot { place, message }: TakeSnapshot, call: &Call) -> Answer<SnapshotDoc> {
        let project = self.locate(&place, true)?;
        let mut locked = self.lock(&project)?;
        let listing = locked.scan(&call.progress)?.stable()?.listing;
        let snapshot = locked.record_snapshot(&listing, message)?;
        Ok(SnapshotDoc { unreadable: listing.unreadable(), ..snapshot.into() })
    }

    pub fn status(&self, Status { place }: Status) -> Answer<StatusDoc> {
        let (project, book) = self.read(&place)?;
        let agenda = book.agenda()?;
        let operations =
            |ids: &[_]| ids.iter().map(|id| book.named::<Operation>(id).map(Into::into)).collect::<Result<_>>();
        // One that was forgotten a moment ago is no longer pending.
        let pending: Vec<Turn> =
            agenda.pending.iter().filter_map(|id| book.get(id).transpose()).collect::<Result<_>>()?;
        Ok(StatusDoc {
            project: project.path.as_path().into(),
            stuck: book.stuck_threads(&project, &pending)?,
            pending: pending.into_iter().map(Into::into).collect(),
            recovery: operations(&agenda.recovery)?,
            rescued: operations(&agenda.rescued)?,
        })
    }

    pub fn log(&self, Log { place, thread, limit, path }: Log) -> Answer<LogDoc> {
        let (project, book) = self.read(&place)?;
        let scope = path.map(|path| project.relative(&place, &path)).transpose()?.filter(|scope| !scope.is_root());
        let in_thread = |name| thread.as_ref().is_none_or(|wanted| *wanted == name);
        let concerns = |path: &RelPath| scope.as_ref().is_none_or(|scope| path.is_within(scope));
        let mut versions = scope.as_ref().map(|path| book.versions(path)).transpose()?.unwrap_or_default();
        versions.truncate(limit.unwrap_or(usize::MAX));
        Ok(LogDoc {
            versions,
            turns: newest(&book, limit, |turn: &Turn| {
                in_thread(turn.thread.clone())
                    && (scope.is_none()
                        || turn
                            .changes
                            .iter()
                            .flat_map(|change| change.from.iter().chain([&change.path]))
                            .any(concerns))
            })?,
            operations: newest(&book, limit, |operation: &Operation| {
                in_thread(operation.history.thread.clone())
                    && (scope.is_none() || operation.receipts.iter().any(|receipt| concerns(&receipt.action.path)))
            })?,
            snapshots: if thread.is_none() && scope.is_none() {
                newest(&book, limit, |_: &Snapshot| true)?
            } else {
                Vec::new()
            },
        })
    }

    pub fn show(&self, Show { place, id }: Show) -> Answer<Document> {
        let (_, book) = self.read(&place)?;
        Ok(match id.parse()? {
            Id::Turn(id) => Document::Turn(book.find::<Turn>(&id)?.into()),
            Id::Operation(id) => Document::Operation(book.find::<Operation>(&id)?.into()),
            Id::Snapshot(id) => Document::Snapshot(book.find::<Snapshot>(&id)?.into()),
            Id::Message(id) => Document::Message(book.find::<Message>(&id)?.into()),
            Id::Plan(_) => Document::Plan(book.describe(book.plan(&id)?)),
        })
    }

    pub fn diff(&self, Diff { place, from, to }: Diff, call: &Call) -> Answer<()> {
        let (_, book) = self.read(&place)?;
        let actions = match (from.parse::<Id>(), to) {
            (Ok(Id::Turn(id)), None) => known_actions(&book.original(&book.restorable(&id)?)?),
            (Ok(Id::Operation(id)), None) => book.restorable::<Operation>(&id)?.actions(),
            (Ok(Id::Plan(_)), None) => book.restorable::<Plan>(&book.plan(&from)?.id)?.actions,
            (_, Some(to)) => book.between(from.parse()?, to.parse()?)?,
            (_, None) => self.since(&place, book.resolve(from.parse()?)?, call)?,
        };
        let leaves = actions.iter().flat_map(|action| action.old_leaf().into_iter().chain(action.new_leaf()));
        let _held = self.hold(leaves.filter_map(Leaf::entry).collect());
        call.stream(|out| write_patch(book.store, &actions, out))
    }

    /// From a revision to the project as it is now.
    fn since(&self, place: &Place, stored: Stored, call: &Call) -> Answer<Vec<Action>> {
        self.with_lock_for(place, call, |locked| {
            let deltas = match stored {
                Stored::Whole(tree) => diff(locked.store, tree, locked.scan(&call.progress)?.listing.tree)?,
                Stored::Paths(leaves) => {
                    let live = locked.live();
                    let deltas = leaves
                        .into_iter()
                        .map(|(path, leaf)| Ok(Delta { from: leaf.into(), to: live.look(&path)?, path }));
                    deltas.collect::<Result<Vec<_>>>()?.into_iter().filter(|delta| delta.from != delta.to).collect()
                }
            };
            Ok(known_actions(&deltas))
        })
    }

    pub fn cat(&self, Cat { place, rev, path }: Cat, call: &Call) -> Answer<()> {
        let (project, book) = self.read(&place)?;
        let path = project.relative(&place, &path)?;
        let refuse =
            |code, why: &str| Err(ApiError::new(code, format!("{path} {why} in {rev}")).paths(vec![path.clone()]));
        let leaf = match book.resolve(rev.parse()?)? {
            Stored::Paths(leaves) => leaves.into_iter().find(|(own, _)| *own == path).and_then(|(_, leaf)| leaf),
            Stored::Whole(tree) => match book.store.entry(tree, &path)? {
                Some(Entry::Borrowed) => return refuse(ErrorCode::NotFound, "is ignored, so its content is not"),
                Some(Entry::Unreadable) => return refuse(ErrorCode::Io, "could not be read, so its content is not"),
                entry => entry.and_then(|entry| entry.leaf()),
            },
        };
        match leaf {
            Some(Leaf::File { blob, size, mode }) => {
                let _held = self.hold(vec![Entry::File { blob, size, mode }]);
                call.stream_file(book.store, &path, blob)
            }
            Some(Leaf::Symlink { target }) => call.stream(|out| out.write_all(&target)),
            Some(Leaf::Dir { .. }) => refuse(ErrorCode::Usage, "is a directory"),
            None => refuse(ErrorCode::NotFound, "is not"),
        }
    }
}

impl Locked<'_> {
    pub fn record_snapshot(&self, listing: &Listing, message: String) -> Result<Snapshot> {
        let (id, Totals { files, bytes, .. }) = (SnapshotId(self.last_number::<Snapshot>()? + 1), listing.totals);
        let mut snapshot = Snapshot::new(id, listing.tree, files, bytes, message);
        snapshot.warnings.extend(self.now_stored(listing.tree, snapshot.taken, None));
        self.write(Durability::Synced, |edit| {
            edit.put(&id, &snapshot);
            Ok(())
        })?;
        Ok(snapshot)
    }
}

impl Book<'_> {
    fn between(&self, from: Rev, to: Rev) -> Answer<Vec<Action>> {
        let (from, to) = (self.resolve(from)?, self.resolve(to)?);
        let mut deltas = diff(self.store, self.tree(&from)?, self.tree(&to)?)?;
        deltas.retain(|delta| from.covers(&delta.path) && to.covers(&delta.path));
        Ok(known_actions(&deltas))
    }
}
