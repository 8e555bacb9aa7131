//! The directories of a history mount that lead to the stored trees.

use std::collections::BTreeSet;

use neuron_engine::ProjectHistory;
use neuron_fusefs::{Item, VirtualDirs};
use neuron_model::{Bytes, Entry, Id, Result, Snapshot, Time, TreeId, Turn, TurnId};

/// Has `snapshots/s1`, `turns/t1/base` and `result`, `by-date/2026-03-01/09-00-00-t1`, and `latest`.
pub struct HistoryTree(pub ProjectHistory);

pub fn stored(tree: TreeId, time: Time) -> Item {
    Item::Stored(Entry::Dir { tree, mode: 0o755 }, time)
}

fn link(target: String, time: Time) -> Item {
    Item::Stored(Entry::Symlink { target: target.as_str().into() }, time)
}

fn is_shown(turn: &Turn) -> bool {
    !turn.expired && !turn.phase.is_running()
}

/// Formats a time in the daemon's time zone.
fn local(time: Time, format: &str) -> String {
    let moment = jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

impl HistoryTree {
    /// The snapshots that can be shown, newest first.
    fn snapshots(&self) -> impl Iterator<Item = Result<Snapshot>> {
        self.0.journal().matching(|snapshot: &Snapshot| !snapshot.expired)
    }

    /// The turns that can be shown, newest first.
    fn turns(&self) -> impl Iterator<Item = Result<Turn>> {
        self.0.journal().matching(is_shown)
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
        Ok(id.map(|id| self.0.journal().get(&id)).transpose()?.flatten().filter(is_shown))
    }
}

fn names(path: &[Bytes]) -> Vec<&str> {
    path.iter().map(|name| str::from_utf8(name).unwrap_or_default()).collect()
}

impl VirtualDirs for HistoryTree {
    fn find(&self, path: &[Bytes]) -> Result<Option<Item>> {
        match names(path)[..] {
            ["snapshots" | "turns" | "by-date"] => Ok(Some(Item::VirtualDir)),
            ["turns", name] => Ok(self.turn(name)?.map(|_| Item::VirtualDir)),
            ["snapshots", name] => {
                let Ok(Id::Snapshot(id)) = name.parse() else { return Ok(None) };
                let found =
                    self.0.journal().get::<Snapshot>(&id)?.filter(|found| !found.expired && id.to_string() == name);
                Ok(found.map(|snapshot| stored(snapshot.manifest, snapshot.taken)))
            }
            _ => {
                let Some((name, dir)) = path.split_last() else { return Ok(None) };
                Ok(self.list(dir)?.into_iter().find(|(own, _)| own == name).map(|(_, item)| item))
            }
        }
    }

    fn list(&self, dir: &[Bytes]) -> Result<Vec<(Bytes, Item)>> {
        let directories =
            |names: BTreeSet<String>| names.into_iter().map(|name| (name, Item::VirtualDir)).collect::<Vec<_>>();
        let items: Vec<(String, Item)> = match names(dir)[..] {
            [] => [
                directories(["by-date", "snapshots", "turns"].map(String::from).into()),
                Vec::from_iter(self.latest()?.map(|item| ("latest".into(), item))),
            ]
            .concat(),
            ["snapshots"] => self
                .snapshots()
                .map(|found| found.map(|s| (s.id.to_string(), stored(s.manifest, s.taken))))
                .collect::<Result<_>>()?,
            ["turns"] => {
                directories(self.turns().map(|turn| turn.map(|turn| turn.id.to_string())).collect::<Result<_>>()?)
            }
            ["turns", name] => {
                let sides = |turn: Turn| {
                    [("base", turn.base), ("result", turn.result)]
                        .map(|(side, tree)| (side.into(), stored(tree, turn.started)))
                };
                self.turn(name)?.into_iter().flat_map(sides).collect()
            }
            ["by-date"] => {
                directories(self.dated(usize::MAX)?.into_iter().map(|(time, ..)| local(time, "%F")).collect())
            }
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
