//! Scratch as changes against the person's files, for publishing it on request.

use std::collections::BTreeSet;

use neuron_model::{Bytes, Cancellation, Entry, Found, Leaf, RelPath, Result, Time};
use neuron_store_db::Trust;
use neuron_workspace::Included;
use neuron_worktree::{ReadMode, is_metadata_name, look_at};
use rayon::prelude::*;
use rustix::fs::{CWD, FileType};

use crate::graph::node::{Lower, NodeId, Slot};
use crate::graph::table::Graph;
use crate::turn::storing::Pending;
use crate::view::host::join;
use crate::view::state::View;

/// A directory of the view, of the host, or of both.
struct Visit {
    id: Option<NodeId>,
    path: RelPath,
    host: Bytes,
    scratch: bool,
    /// Set when the view has hidden the host's directory whole, to the time at which it last saw it.
    hidden_since: Option<Time>,
}

/// A path of the scratch, before the thread's side of it has been stored.
struct Difference {
    path: RelPath,
    before: Found,
    node: Option<NodeId>,
    /// Set for a directory of the person's that the view still shows.
    is_unchanged: bool,
}

impl View {
    /// Stores the scratch at and below `scopes`, and returns it with the directories that lead to it. Unless
    /// writes have been stopped, a file that is being written is stored as it is at that moment.
    pub fn included_until(&self, scopes: &[RelPath], cancellation: &Cancellation) -> Result<Vec<Included>> {
        let graph = &mut *self.graph.lock();
        let Ok(id) = self.project_node(graph) else { return Ok(Vec::new()) };
        let host = self.fault(graph.dir(id))?.origin.clone();
        let mut waiting = vec![Visit { id: Some(id), path: RelPath::root(), host, scratch: false, hidden_since: None }];
        let mut found = Vec::new();
        while let Some(visit) = waiting.pop() {
            for name in self.fault(self.differing_names(graph, &visit))? {
                let path = visit.path.join(&name);
                let inside = scopes.iter().any(|scope| path.is_within(scope));
                if is_metadata_name(&name) || !(inside || scopes.iter().any(|scope| scope.is_within(&path))) {
                    continue;
                }
                let slot = visit.id.and_then(|id| graph.dir(id).ok()?.slot(&name).cloned()).unwrap_or_default();
                let (host, scratch) = (join(&visit.host, &name), visit.scratch || slot.scratch);
                let dir = slot.node.and_then(|id| Some((id, graph.dir(id).ok()?)));
                let shows_through = dir.is_some_and(|(_, dir)| dir.lower == Lower::Host && dir.origin == host);
                let hides = slot
                    .host_entry
                    .as_ref()
                    .filter(|host_entry| scratch && !shows_through && host_entry.stamp.is_some());
                let hidden_since = visit.hidden_since.or(hides.map(|host_entry| host_entry.seen));
                let id = dir.map(|(id, _)| id);
                let mut descend = id.is_some();
                if scratch && (inside || descend) {
                    let before = self.before(&host, &slot, visit.hidden_since, cancellation)?;
                    descend |= before.is_dir();
                    let is_unchanged = shows_through && before.is_dir();
                    found.push(Difference { path: path.clone(), before, node: slot.node, is_unchanged });
                }
                if descend {
                    waiting.push(Visit { id, path, host, scratch, hidden_since });
                }
            }
        }
        let graph = &*graph;
        let store = |Difference { path, before, node, is_unchanged }| {
            let after = if is_unchanged { before.clone() } else { self.after(graph, node, cancellation)? };
            Ok(Included { path, before, after })
        };
        found.into_par_iter().map(store).collect()
    }

    /// The names under which the view may differ from the host.
    fn differing_names(&self, graph: &mut Graph, visit: &Visit) -> rustix::io::Result<BTreeSet<Bytes>> {
        let mut names = BTreeSet::new();
        if visit.hidden_since.is_some() {
            names.extend(self.host.names(visit.host.as_path())?);
        }
        if let Some(id) = visit.id {
            let moved = visit.scratch && graph.dir(id)?.origin != visit.host;
            if moved {
                self.fill(graph, id)?;
            } else {
                self.load(graph, id)?;
            }
            names.extend(graph.dir(id)?.slots().filter(|(_, slot)| moved || slot.owned).map(|(name, _)| name.clone()));
        }
        Ok(names)
    }

    /// The person's file at `host`, if it is still as it was when the thread first wrote there.
    fn before(
        &self,
        host: &Bytes,
        slot: &Slot,
        hidden_since: Option<Time>,
        cancellation: &Cancellation,
    ) -> Result<Found> {
        let Ok(now) = self.host.stamp(host.as_path()) else { return Ok(Found::Opaque) };
        let was = slot
            .host_entry
            .as_ref()
            .filter(|host_entry| host_entry.path == *host)
            .and_then(|host_entry| host_entry.stamp);
        let Some(stamp) = now else { return Ok(if was.is_some() { Found::Opaque } else { Found::Absent }) };
        if stamp.kind() != FileType::Directory
            && was != now
            && hidden_since.is_none_or(|moment| stamp.changed_since(moment))
        {
            return Ok(Found::Opaque);
        }
        let into_store = ReadMode::Into(&self.store, Trust::Index);
        let found = look_at(CWD, host, ReadMode::Cancellable(&into_store, cancellation), host.as_path())?;
        Ok(if found.is_dir() || self.host.stamp(host.as_path()) == Ok(now) { found } else { Found::Opaque })
    }

    /// Stores what the thread has in `node`.
    fn after(&self, graph: &Graph, node: Option<NodeId>, cancellation: &Cancellation) -> Result<Found> {
        let Some(id) = node else { return Ok(Found::Absent) };
        let node = self.fault(graph.node(id))?;
        let mode = node.attr.permissions();
        let entry = match Pending::leaf(graph, id) {
            Some(Pending::Known(entry)) => entry,
            Some(_) => {
                let stored = self.store_file(graph, id, cancellation)?;
                stored.map_or(Entry::Unreadable, |(blob, size)| Entry::File { blob, size, mode })
            }
            None => return Ok(node.dir().map(|_| Leaf::Dir { mode }).into()),
        };
        Ok(entry.leaf().map_or(Found::Opaque, Found::Leaf))
    }
}
