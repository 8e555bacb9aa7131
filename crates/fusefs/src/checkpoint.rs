//! Keeps the owned part of a view in the store, so that a crash leaves a draft and scratch outlives the daemon.
//!
//! A checkpoint syncs the data files that were written, then changes the records of what changed in one batch, and
//! only then removes the data files that the previous checkpoint needed. Data files are written in place, so after a
//! crash a file may hold later bytes than its record knows of, as on a disk.

use std::collections::HashMap;
use std::mem::take;

use neuron_model::{Bytes, Fault, Result};
use neuron_store_db::{Batch, Record, Table};
use serde::{Deserialize, Serialize};

use crate::View;
use crate::graph::Graph;
use crate::node::{Body, Epoch, Node, NodeId, Slot};

#[derive(Serialize, Deserialize)]
enum Piece {
    Epoch(Epoch),
    Node(NodeId, Node),
    Slot(NodeId, Bytes, Slot),
}

impl Record for Piece {
    const TABLE: Table = Table::Views;
    const COMPACT: bool = true;
    type Key = [u8];
}

impl View {
    /// A node's key has no name. The root has no record, so the epoch takes its key.
    fn piece_key(&self, id: NodeId, name: &[u8]) -> Vec<u8> {
        [&self.key.to_be_bytes()[..], &id.0.to_be_bytes(), name].concat()
    }

    /// Records everything written so far. Without `sync` it survives the daemon, but perhaps not a power cut.
    pub fn checkpoint(&self, sync: bool) -> Result<()> {
        let _one_at_a_time = self.checkpointing.lock();
        let mut graph = self.graph.lock();
        let (nodes, slots) = (take(&mut graph.dirty_nodes), take(&mut graph.dirty_slots));
        let batch = self.changed_records(&graph, nodes.iter().copied(), slots.iter());
        let unsynced = if sync { take(&mut graph.data.unsynced) } else { Default::default() };
        let any_new = graph.data.last > graph.data.checkpointed || !batch.is_empty();
        graph.data.checkpointed = graph.data.last;
        let (dead, retired) = (take(&mut graph.data.dead), take(&mut graph.data.retired));
        drop(graph);

        self.files.remove(dead);
        let saved = self.files.sync(&unsynced, any_new).and_then(|()| match batch {
            batch if batch.is_empty() && unsynced.is_empty() => Ok(()),
            batch if sync => self.store.commit(batch),
            batch => self.store.commit_lazily(batch),
        });
        if saved.is_ok() {
            self.files.remove(retired);
        } else {
            let mut graph = self.graph.lock();
            graph.dirty_nodes.extend(nodes);
            graph.dirty_slots.extend(slots);
            graph.data.retired.extend(retired);
        }
        saved
    }

    fn changed_records<'a>(
        &self,
        graph: &Graph,
        nodes: impl Iterator<Item = NodeId>,
        slots: impl Iterator<Item = &'a (NodeId, Bytes)>,
    ) -> Batch {
        let mut batch = Batch::default();
        let mut write = |key: Vec<u8>, piece: Option<Piece>| match piece {
            Some(piece) => batch.put(self.project, &key[..], &piece),
            None => batch.delete::<Piece>(self.project, &key),
        };
        for id in nodes {
            let kept = graph.node(id).ok().filter(|node| node.owned && !node.links.is_empty());
            let epoch = (id == NodeId::ROOT).then_some(Piece::Epoch(graph.epoch));
            write(self.piece_key(id, b""), epoch.or_else(|| Some(Piece::Node(id, kept?.without_slots()))));
        }
        for (dir, name) in slots {
            let kept = graph.dir(*dir).ok().and_then(|dir| dir.slot(name)).filter(|slot| slot.owned);
            write(self.piece_key(*dir, name), kept.map(|slot| Piece::Slot(*dir, name.clone(), slot.clone())));
        }
        batch
    }

    /// Rebuilds the graph from the last checkpoint.
    pub(crate) fn restore(&self) -> Result<()> {
        let graph = &mut *self.graph.lock();
        let mut lengths: HashMap<u64, u64> = self.files.list()?.into_iter().collect();
        let mut slots = Vec::new();
        for record in self.store.descending::<Piece>(self.project, &self.key.to_be_bytes()) {
            match record?.1 {
                Piece::Epoch(epoch) => graph.epoch = epoch,
                Piece::Slot(dir, name, slot) => slots.push((dir, name, slot)),
                Piece::Node(id, mut node) => {
                    if let Body::File(file) = &mut node.body
                        && let Some(data) = file.upper.as_ref().map(|upper| upper.data)
                    {
                        // The data file knows of a later truncation or append. If a power cut took it, it is empty.
                        node.attr.size = lengths.remove(&data).unwrap_or_else(|| {
                            file.upper = None;
                            0
                        });
                        file.source_len = file.source_len.min(node.attr.size);
                        file.upper.iter_mut().for_each(|upper| upper.filled = u64::MAX);
                        graph.data.last = graph.data.last.max(data);
                    }
                    graph.serial = graph.serial.max((id.0 >> 32) as u32);
                    graph.floor = graph.floor.max(node.attr.ctime.min(neuron_worktree::coarse_now()));
                    graph.nodes.insert(id, Box::new(Node { owned: true, ..node }));
                }
            }
        }
        for (dir, name, slot) in slots {
            let node = slot.node;
            let linked = graph.dir_mut(dir).map(|dir| *dir.slot_mut(&name) = Slot { owned: true, node: None, ..slot });
            linked
                .and_then(|()| graph.point(dir, &name, node))
                .map_err(|_| Fault::BadRecord("a view lacks a node".into()))?;
        }
        graph.data.checkpointed = graph.data.last;
        self.files.remove(lengths.into_keys());
        Ok(())
    }
}
