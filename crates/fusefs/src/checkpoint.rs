//! Keeps the owned part of a view in the store, so that a crash leaves a draft and scratch outlives the daemon.
//!
//! A checkpoint stores the files held in memory as blobs, syncs the data files that were written, then changes the
//! records of what changed in one batch, and only then removes the data files that the previous checkpoint needed. If it
//! fails, the next one does all of its work too. Data files are written in place, so after a crash a file may hold later
//! bytes than its record knows of, as on a disk.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::Arc;

use neuron_model::{At, BlobId, Bytes, Content, Entry, Fault, Result};
use neuron_store_db::{Batch, Record, Table};
use rayon::prelude::*;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::View;
use crate::graph::Graph;
use crate::node::{Body, Epoch, File, Node, NodeId, Slot, Source};
use crate::unsaved::UnsavedMark;

#[derive(Serialize, Deserialize)]
enum Piece {
    Epoch(Epoch),
    Node(NodeId, Node),
    Slot(NodeId, Bytes, Slot),
}

/// A key, and what it is to hold from now on.
type Change = (Vec<u8>, Option<Piece>);

/// A file that was held in memory, the bytes that it had, and their blob.
type Stored = (NodeId, Arc<Vec<u8>>, BlobId);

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
        let mut records = self.changed_records(&graph, nodes.iter().copied(), slots.iter());
        let in_parallel = !graph.open;
        let unsynced = if sync { take(&mut graph.data.unsynced) } else { HashSet::new() };
        let (last, last_synced_name) = (graph.data.last, graph.data.last_synced_name);
        let owes_sync = sync && graph.data.has_unsynced_records;
        (graph.data.checkpointed, graph.data.held) = (last, 0);
        graph.data.unsaved.checkpoint_began();
        let (dead, mut retired) = (take(&mut graph.data.dead), take(&mut graph.data.retired));
        drop(graph);

        self.files.remove(dead);
        let saved = self.store_held(&mut records, in_parallel).and_then(|stored| {
            self.files.sync(&unsynced).inspect_err(|_| self.graph.lock().data.failed_to_sync.extend(&unsynced))?;
            if sync && last > last_synced_name {
                self.files.sync_names(last_synced_name == 0)?;
            }
            if !records.is_empty() || owes_sync {
                self.write_records(&records, sync)?;
            }
            Ok(stored)
        });

        let roomy = saved.is_ok() && self.files.has_ample_room();
        let mut graph = self.graph.lock();
        graph.data.roomy = roomy;
        let stored = saved.inspect_err(|_| {
            graph.dirty_nodes.extend(nodes);
            graph.dirty_slots.extend(slots);
            graph.data.unsynced.extend(unsynced);
            graph.data.retired.append(&mut retired);
        })?;
        graph.data.unsaved.checkpoint_ended();
        if sync {
            (graph.data.last_synced_name, graph.data.has_unsynced_records) = (last, false);
        } else {
            graph.data.has_unsynced_records |= !records.is_empty();
            // A power cut would bring back the last synced checkpoint, which needs these.
            graph.data.retired.append(&mut retired);
        }
        for (id, bytes, blob) in &stored {
            let unchanged = |file: &&mut File| file.held.as_ref().is_some_and(|now| Arc::ptr_eq(now, bytes));
            if let Some(file) = graph.file_mut(*id).ok().filter(unchanged) {
                *file = File::of(Source::Blob(*blob), bytes.len() as u64);
            }
        }
        let is_in_doubt = sync && !graph.data.failed_to_sync.is_empty();
        drop(graph);
        self.files.remove(retired);
        if is_in_doubt { Err(Errno::IO).at("sync", self.files.directory()) } else { Ok(()) }
    }

    fn write_records(&self, records: &[Change], sync: bool) -> Result<()> {
        let mut batch = Batch::default();
        for (key, piece) in records {
            match piece {
                Some(piece) => batch.put(self.project, &key[..], piece),
                None => batch.delete::<Piece>(self.project, key),
            }
        }
        if sync { self.store.commit(batch) } else { self.store.commit_lazily(batch) }
    }

    /// Makes each record of a file held in memory name a blob instead. While a turn runs, it has the other cores.
    fn store_held(&self, records: &mut [Change], in_parallel: bool) -> Result<Vec<Stored>> {
        let store = |(_, piece): &mut Change| {
            let Some(Piece::Node(id, Node { body: Body::File(file), .. })) = piece else { return None };
            let bytes = file.held.take()?;
            Some(self.store.put(&bytes).map(|blob| {
                *file = File::of(Source::Blob(blob), bytes.len() as u64);
                (*id, bytes, blob)
            }))
        };
        if in_parallel && records.len() > 64 {
            records.par_iter_mut().filter_map(store).collect()
        } else {
            records.iter_mut().filter_map(store).collect()
        }
    }

    fn changed_records<'a>(
        &self,
        graph: &Graph,
        nodes: impl Iterator<Item = NodeId>,
        slots: impl Iterator<Item = &'a (NodeId, Bytes)>,
    ) -> Vec<Change> {
        let nodes = nodes.map(|id| {
            let kept = graph.node(id).ok().filter(|node| node.owned && !node.links.is_empty());
            let epoch = (id == NodeId::ROOT).then_some(Piece::Epoch(graph.epoch));
            (self.piece_key(id, b""), epoch.or_else(|| Some(Piece::Node(id, kept?.without_slots()))))
        });
        let slots = slots.map(|(dir, name)| {
            let kept = graph.dir(*dir).ok().and_then(|dir| dir.slot(name)).filter(|slot| slot.owned);
            (self.piece_key(*dir, name), kept.map(|slot| Piece::Slot(*dir, name.clone(), slot.clone())))
        });
        nodes.chain(slots).collect()
    }

    /// Whether the daemon that last had the view ended while its turn had writes that no checkpoint had stored.
    pub fn has_lost_writes(&self) -> bool {
        self.graph.lock().data.unsaved.were_writes_lost
    }

    /// The blobs that the last checkpoint needs. Since then the view may have let go of them.
    pub fn checkpointed_references(&self) -> Result<Vec<Entry>> {
        let records = self.store.descending::<Piece>(self.project, &self.key.to_be_bytes());
        let entry = |(_, piece)| match piece {
            Piece::Node(_, Node { body: Body::File(File { source: Source::Blob(blob), .. }), attr, .. }) => {
                Some(Entry::File { blob, size: attr.size, mode: 0 })
            }
            _ => None,
        };
        records.filter_map(|record| record.map(entry).transpose()).collect()
    }

    /// Rebuilds the graph from the last checkpoint.
    pub(crate) fn restore(&self) -> Result<()> {
        let graph = &mut *self.graph.lock();
        let mut lengths: HashMap<u64, u64> = self.files.list()?.into_iter().collect();
        let mut slots = Vec::new();
        graph.data.unsaved = UnsavedMark::open(self.files.directory());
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
