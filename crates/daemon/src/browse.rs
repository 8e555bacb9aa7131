//! History mounts, and the directories that lead to the stored trees in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use neuron_fusefs::{Catalogue, History, HistoryMount, Item};
use neuron_model::api::{ApiError, ErrorCode, MountHistory, UnmountHistory};
use neuron_model::{Bytes, Entry, Id, ProjectId, Result, Snapshot, Time, TreeId, Turn, TurnId};
use neuron_store_db::{STORE, Store};
use neuron_worktree::Root;

use crate::project::{NO_PROJECT, Registration};
use crate::service::Service;
use crate::{Answer, links};

/// `snapshots/s1`, `turns/t1/base` and `result`, `by-date/2026-03-01/09-00-00-t1`, and `latest`.
struct Shelves {
    store: Arc<Store>,
    /// The directory need not be a project yet, so its id is looked up when first needed.
    path: Bytes,
    project: OnceLock<ProjectId>,
}

fn stored(tree: TreeId, time: Time) -> Item {
    Item::Stored(Entry::Dir { tree, mode: 0o755 }, time)
}

fn link(target: String, time: Time) -> Item {
    Item::Stored(Entry::Symlink { target: target.as_str().into() }, time)
}

fn is_shown(turn: &Turn) -> bool {
    !turn.expired && !turn.phase.is_running()
}

/// In the daemon's time zone.
fn local(time: Time, format: &str) -> String {
    let moment = jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

impl Shelves {
    fn project(&self) -> ProjectId {
        let is_ours = |found: &Registration| {
            found.path == self.path
                && Root::open(self.path.as_path(), Vec::new()).and_then(|root| root.is(found.identity)).unwrap_or(false)
        };
        let registered = || {
            self.store
                .newest::<Registration>(STORE)
                .flatten()
                .find(is_ours)
                .map(|found| self.project.get_or_init(|| found.id))
        };
        self.project.get().or_else(registered).copied().unwrap_or(NO_PROJECT)
    }

    fn snapshots(&self) -> impl Iterator<Item = Result<Snapshot>> {
        self.store
            .newest::<Snapshot>(self.project())
            .filter(|snapshot| !snapshot.as_ref().is_ok_and(|snapshot| snapshot.expired))
    }

    fn turns(&self) -> impl Iterator<Item = Result<Turn>> {
        self.store.newest(self.project()).filter(|turn| turn.as_ref().map_or(true, is_shown))
    }

    /// At most `most` of each kind, newest first: the time, the id, and the path from the mount's root.
    fn dated(&self, most: usize) -> Result<Vec<(Time, String, String)>> {
        let snapshots = self
            .snapshots()
            .take(most)
            .map(|found| found.map(|s| (s.taken, s.id.to_string(), format!("snapshots/{}", s.id))));
        let turns = self
            .turns()
            .take(most)
            .map(|found| found.map(|t| (t.started, t.id.to_string(), format!("turns/{}", t.id))));
        snapshots.chain(turns).collect()
    }

    /// The newest snapshot, or the result of the newest turn if that is later.
    fn latest(&self) -> Result<Option<Item>> {
        let newest = self.dated(1)?.into_iter().max();
        Ok(newest.map(|(time, id, path)| link(if id.starts_with('t') { path + "/result" } else { path }, time)))
    }

    fn turn(&self, name: &str) -> Result<Option<Turn>> {
        let id = name.parse().ok().filter(|id: &TurnId| id.to_string() == name);
        Ok(id.map(|id| self.store.get(self.project(), &id)).transpose()?.flatten().filter(is_shown))
    }
}

fn names(path: &[Bytes]) -> Vec<&str> {
    path.iter().map(|name| str::from_utf8(name).unwrap_or_default()).collect()
}

impl Catalogue for Shelves {
    fn find(&self, path: &[Bytes]) -> Result<Option<Item>> {
        match names(path)[..] {
            ["snapshots" | "turns" | "by-date"] => Ok(Some(Item::Shelf)),
            ["turns", name] => Ok(self.turn(name)?.map(|_| Item::Shelf)),
            ["snapshots", name] => {
                let Ok(Id::Snapshot(id)) = name.parse() else { return Ok(None) };
                let found = self
                    .store
                    .get::<Snapshot>(self.project(), &id)?
                    .filter(|found| !found.expired && id.to_string() == name);
                Ok(found.map(|snapshot| stored(snapshot.manifest, snapshot.taken)))
            }
            _ => {
                let Some((name, shelf)) = path.split_last() else { return Ok(None) };
                Ok(self.list(shelf)?.into_iter().find(|(own, _)| own == name).map(|(_, item)| item))
            }
        }
    }

    fn list(&self, shelf: &[Bytes]) -> Result<Vec<(Bytes, Item)>> {
        let shelves = |names: BTreeSet<String>| names.into_iter().map(|name| (name, Item::Shelf)).collect::<Vec<_>>();
        let items: Vec<(String, Item)> = match names(shelf)[..] {
            [] => [
                shelves(["by-date", "snapshots", "turns"].map(String::from).into()),
                Vec::from_iter(self.latest()?.map(|item| ("latest".into(), item))),
            ]
            .concat(),
            ["snapshots"] => self
                .snapshots()
                .map(|found| found.map(|s| (s.id.to_string(), stored(s.manifest, s.taken))))
                .collect::<Result<_>>()?,
            ["turns"] => shelves(self.turns().map(|turn| turn.map(|turn| turn.id.to_string())).collect::<Result<_>>()?),
            ["turns", name] => {
                let sides = |turn: Turn| {
                    [("base", turn.base), ("result", turn.result)]
                        .map(|(side, tree)| (side.into(), stored(tree, turn.started)))
                };
                self.turn(name)?.into_iter().flat_map(sides).collect()
            }
            ["by-date"] => shelves(self.dated(usize::MAX)?.into_iter().map(|(time, ..)| local(time, "%F")).collect()),
            ["by-date", day] => {
                let that_day = self.dated(usize::MAX)?.into_iter().filter(|(time, ..)| local(*time, "%F") == day);
                that_day
                    .map(|(time, id, path)| {
                        (format!("{}-{id}", local(time, "%H-%M-%S")), link(format!("../../{path}"), time))
                    })
                    .collect()
            }
            _ => Vec::new(),
        };
        Ok(items.into_iter().map(|(name, item)| (name.as_str().into(), item)).collect())
    }
}

impl Service {
    /// Returns `dir` with its links resolved. Refuses it if it is not empty, or is part of what the daemon keeps or serves.
    pub fn vacant_dir(&self, dir: &Path) -> Answer<PathBuf> {
        let dir = &links::resolve(dir, &[]);
        let refuse = |why: &str| {
            Err(ApiError::new(ErrorCode::Usage, format!("{} {why}", Bytes::from(dir.as_path())))
                .hint("name an empty directory"))
        };
        if !dir.is_absolute() || self.private().iter().any(|private| dir.starts_with(private)) {
            return refuse("is in the store or in one of its mounts");
        }
        match std::fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
            Ok(true) => Ok(dir.clone()),
            Ok(false) => refuse("is not empty"),
            Err(error) => refuse(&format!("cannot be used: {error}")),
        }
    }

    pub fn mount(&self, MountHistory { place, dir, rev }: MountHistory) -> Answer<()> {
        let ((project, book), dir) = (self.read(&place)?, &*self.vacant_dir(dir.as_path())?);
        if dir == project.path || self.all_projects().iter().any(|other| other.path == dir && other.is_still_there()) {
            return Err(
                ApiError::new(ErrorCode::Usage, "that is a project's own directory").hint("name an empty directory")
            );
        }
        let held = rev.map(|rev| self.hold_rev(&book, &rev)).transpose()?;
        let shelves = Shelves {
            store: self.store.clone(),
            path: project.path.as_path().into(),
            project: if project.id == NO_PROJECT { OnceLock::new() } else { project.id.into() },
        };
        let root = held.as_ref().map_or(Item::Shelf, |held| stored(held.tree, held.time));
        let history = History::new(self.store.clone(), Box::new(shelves), root);
        // No walk that has not heard of the mount may be under way above it.
        let _lock = self.locks.lock(dir);
        let mut mounts = self.live_mounts();
        let mount = HistoryMount::new(history, &self.layout.store, dir.to_owned()).map_err(crate::views::no_fuse)?;
        mounts.insert(dir.to_owned(), (project.id, mount));
        drop(mounts);
        for other in self.all_projects().iter().filter(|other| dir.starts_with(&other.path)) {
            other.working.lock().views.values().for_each(|kept| kept.view.leave_out(dir));
        }
        Ok(())
    }

    pub fn unmount(&self, UnmountHistory { dir }: UnmountHistory) -> bool {
        let dir = links::resolve(dir.as_path(), &[]);
        self.live_mounts().remove(&dir).is_some()
    }

    /// Tells history mounts that names at most `depth` below their roots may have changed.
    pub fn refresh_mounts(&self, depth: usize) {
        if let Err(error) = self.live_mounts().values().try_for_each(|(_, mount)| mount.refresh(depth)) {
            tracing::warn!("cannot refresh a history mount: {error}");
        }
    }
}
