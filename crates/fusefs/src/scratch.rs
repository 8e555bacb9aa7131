//! The thread's scratch: ignored paths that turns wrote, which last from turn to turn and are never published unasked.

use neuron_model::{Bytes, Entry, RelPath};
use neuron_worktree::coarse_now;
use rustix::fs::FileType;
use rustix::io::Result;

use crate::graph::Graph;
use crate::host::{changed_since, join};
use crate::node::{Cover, File, Lower, NodeId, Slot, Source};
use crate::rebase::Rebase;
use crate::{PROJECT, View};

impl View {
    /// Each topmost scratch path of the project, sorted, with the bytes written below it.
    pub fn scratch(&self) -> Vec<(RelPath, u64)> {
        let graph = self.graph.lock();
        let mut found = Vec::new();
        let mut waiting: Vec<_> = self.project_node(&graph).map(|id| (id, RelPath::root())).into_iter().collect();
        while let Some((id, dir)) = waiting.pop() {
            for (name, slot) in graph.dir(id).iter().flat_map(|dir| dir.slots()).filter(|(_, slot)| slot.owned) {
                // A directory that only leads to ignored paths is not one itself.
                let leads_on =
                    slot.node.and_then(|id| graph.dir(id).ok()).is_some_and(|dir| dir.slots().any(|(_, s)| s.scratch));
                if slot.scratch && !leads_on {
                    found.push((dir.join(name), written_bytes(&graph, slot)));
                } else {
                    waiting.extend(slot.node.map(|id| (id, dir.join(name))));
                }
            }
        }
        found.sort();
        found
    }

    /// The part of the scratch that is in packs, as small files are.
    pub fn stored_scratch(&self) -> Vec<Entry> {
        let graph = self.graph.lock();
        let (mut found, mut waiting) = (Vec::new(), vec![(NodeId::ROOT, false)]);
        while let Some((id, is_scratch)) = waiting.pop() {
            let slots = graph.dir(id).into_iter().flat_map(|dir| dir.slots()).filter(|(_, slot)| slot.owned);
            waiting.extend(slots.filter_map(|(_, slot)| Some((slot.node?, is_scratch || slot.scratch))));
            if let (Ok(&File { source: Source::Blob(blob), source_len: size, .. }), true) = (graph.file(id), is_scratch)
            {
                found.push(Entry::File { blob, size, mode: 0 });
            }
        }
        found
    }

    /// Drops scratch now, rather than at the next rebase. The root drops that of the caches too. The view is closed
    /// and not mounted.
    pub fn clear_scratch(&self, unwanted: &[RelPath]) -> neuron_model::Result<()> {
        let mut graph = self.graph.lock();
        let clear = |graph: &mut Graph| {
            for (name, slot) in graph.dir(NodeId::ROOT)?.copy_slots(|slot| slot.owned) {
                match slot.node {
                    Some(id) if &name[..] == PROJECT.as_bytes() => {
                        let host = graph.dir(id)?.origin.clone();
                        Rebase::new(self, graph).prune(id, &RelPath::root(), &host, unwanted)?;
                    }
                    _ if unwanted.contains(&RelPath::root()) => graph.discard(NodeId::ROOT, &name)?,
                    _ => {}
                }
            }
            Ok(())
        };
        self.fault(clear(&mut graph))?;
        drop(graph);
        self.checkpoint(true)
    }

    /// Each borrowed directory outside the project that the thread has written, with the bytes written.
    pub fn cache_scratch(&self) -> Vec<(Bytes, u64)> {
        let graph = self.graph.lock();
        let slots = graph.dir(NodeId::ROOT).into_iter().flat_map(|root| root.slots()).filter(|(_, slot)| slot.scratch);
        slots.filter_map(|(_, slot)| Some((slot.cover.as_ref()?.path.clone(), written_bytes(&graph, slot)))).collect()
    }
}

fn written_bytes(graph: &Graph, slot: &Slot) -> u64 {
    let Some(node) = slot.node.filter(|_| slot.owned).and_then(|id| graph.node(id).ok()) else { return 0 };
    node.dir().map_or(node.attr.size, |dir| dir.slots().map(|(_, slot)| written_bytes(graph, slot)).sum())
}

impl Rebase<'_> {
    /// Drops the scratch below a directory that must go, and returns whether any is left.
    pub(crate) fn prune(&mut self, id: NodeId, path: &RelPath, host: &Bytes, unwanted: &[RelPath]) -> Result<bool> {
        let mut any = false;
        for (name, slot) in self.graph.dir(id)?.copy_slots(|slot| slot.owned) {
            let (path, host) = (path.join(&name), join(host, &name));
            let dir = slot.node.filter(|&id| self.graph.dir(id).is_ok());
            let leads_on =
                dir.is_some_and(|id| self.graph.dir(id).is_ok_and(|dir| dir.slots().any(|(_, s)| s.scratch)));
            if slot.scratch && !leads_on {
                // Part of an ignored directory cannot go alone: tools take what is left for complete.
                let doomed = unwanted.iter().any(|other| path.is_within(other) || other.is_within(&path));
                any |= self.keep_scratch(id, &name, &slot, &host, doomed)?;
            } else if let Some(dir) = dir {
                let left = self.prune(dir, &path, &host, unwanted)?;
                if slot.scratch && !left {
                    self.discard(id, &name)?;
                }
                any |= left;
            }
        }
        Ok(any)
    }

    /// Drops a topmost scratch path if it is `doomed` or gives way, and returns whether it stays.
    pub(crate) fn keep_scratch(
        &mut self,
        dir: NodeId,
        name: &[u8],
        slot: &Slot,
        host: &Bytes,
        doomed: bool,
    ) -> Result<bool> {
        let stays = !doomed && !self.gives_way(dir, name, slot, host)?;
        if !stays {
            self.discard(dir, name)?;
        }
        Ok(stays)
    }

    /// Whether the person changed something that this slot covers.
    fn gives_way(&mut self, dir: NodeId, name: &[u8], slot: &Slot, host: &Bytes) -> Result<bool> {
        let Ok(now) = self.view.host.stamp(host.as_path()) else { return Ok(true) };
        let was = slot.cover.as_ref().and_then(|cover| cover.stamp);
        let own = slot.node.and_then(|id| Some((id, self.graph.dir(id).ok()?)));
        let host_dir = now.filter(|now| now.kind() == FileType::Directory);
        let id = match (own, was, host_dir) {
            (Some((id, own)), Some(was), Some(now))
                if own.lower == Lower::Host && own.origin == *host && was.ino == now.ino =>
            {
                id
            }
            // The person has made the same directory since. Theirs now shows through.
            (Some((id, own)), None, Some(_)) if own.lower == Lower::Empty => {
                let own = self.graph.dir_mut(id)?;
                (own.lower, own.origin) = (Lower::Host, host.clone());
                self.graph.dirty_nodes.insert(id);
                let slot = self.graph.own_slot(dir, name)?;
                (slot.shadows, slot.cover) =
                    (true, Some(Box::new(Cover { path: host.clone(), stamp: now, seen: coarse_now() })));
                // The kernel may remember that a name was missing here, and has no way to forget only that.
                self.invalidate(dir, name)?;
                id
            }
            // A whole directory of theirs is hidden.
            (_, Some(_), Some(_)) => {
                return Ok(slot.cover.as_ref().is_some_and(|cover| changed_since(&self.view.host, host, cover.seen)));
            }
            _ => return Ok(was != now),
        };
        // Its times are the thread's, so they do not tell the kernel when the person has added a name.
        self.invalidate_node(id)?;
        for (name, slot) in self.graph.dir(id)?.copy_slots(|slot| slot.owned || self.afresh) {
            if !slot.owned {
                self.discard(id, &name)?;
            } else if self.gives_way(id, &name, &slot, &join(host, &name))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
