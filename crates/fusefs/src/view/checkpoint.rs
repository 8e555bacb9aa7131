//! Keeps the owned part of a view in the store, so that a crash leaves a draft and scratch outlives the daemon.
//!
//! A checkpoint stores the files buffered in memory as blobs, syncs the data files that were written, then changes the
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

use crate::graph::node::{Body, Epoch, File, Node, NodeId, Slot, Source};
use crate::graph::table::Graph;
use crate::graph::unsaved::UnsavedMark;
use crate::view::state::View;

/// Beyond this many records, storing their buffers is worth several threads.
const MANY_RECORDS: usize = 64;

/// What a checkpoint survives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The end of the process, but perhaps not a power cut.
    Lazy,
    /// A power cut too.
    Synced,
}

/// One record of a checkpoint.
#[derive(Serialize, Deserialize)]
enum Saved {
    Epoch(Epoch),
    Node(NodeId, Node),
    Slot(NodeId, Bytes, Slot),
}

/// A key, and what it is to hold from now on.
type RecordChange = (Vec<u8>, Option<Saved>);

/// A file that was buffered in memory, the bytes that it had, and their blob.
type StoredBuffer = (NodeId, Arc<Vec<u8>>, BlobId);

impl Record for Saved {
    const TABLE: Table = Table::Views;
    const COMPACT: bool = true;
    type Key = [u8];
}

impl View {
    /// A node's key has no name. The root has no record, so the epoch takes its key.
    fn record_key(&self, id: NodeId, name: &[u8]) -> Vec<u8> {
        [&self.key.to_be_bytes()[..], &id.0.to_be_bytes(), name].concat()
    }

    /// Records everything written so far.
    pub fn write_checkpoint(&self, durability: Durability) -> Result<()> {
        let sync = durability == Durability::Synced;
        let _one_at_a_time = self.checkpointing.lock();
        let mut graph = self.graph.lock();
        let (nodes, slots) = (take(&mut graph.dirty_nodes), take(&mut graph.dirty_slots));
        let mut records = self.changed_records(&graph, nodes.iter().copied(), slots.iter());
        // While a turn runs, the other cores are the turn's.
        let in_parallel = !graph.takes_writes && records.len() > MANY_RECORDS;
        let unsynced = if sync { take(&mut graph.data.unsynced) } else { HashSet::new() };
        let (last, last_synced_name) = (graph.data.last, graph.data.last_synced_name);
        let owes_sync = sync && graph.data.has_unsynced_records;
        graph.data.checkpointed = last;
        graph.data.being_stored = take(&mut graph.data.buffered);
        graph.data.unsaved.checkpoint_began();
        let (dead, mut retired) = (take(&mut graph.data.dead), take(&mut graph.data.retired));
        drop(graph);

        self.files.remove(dead);
        self.files.behind.give_up(|data| retired.contains(&data));
        let written = self.store_buffers(&mut records, in_parallel).and_then(|stored| {
            self.files.finish_write_behind().at("write to", self.files.directory())?;
            if let Err(fault) = self.files.sync(&unsynced) {
                self.graph.lock().data.failed_to_sync.extend(&unsynced);
                return Err(fault);
            }
            if sync && last > last_synced_name {
                self.files.sync_names()?;
                if last_synced_name == 0 {
                    self.files.sync_parents()?;
                }
            }
            if !records.is_empty() || owes_sync {
                self.write_records(&records, durability)?;
            }
            Ok(stored)
        });

        let disk_has_room = written.is_ok() && self.files.has_ample_room();
        let mut graph = self.graph.lock();
        graph.data.disk_has_room = disk_has_room;
        graph.data.being_stored = 0;
        let stored = match written {
            Ok(stored) => stored,
            Err(fault) => {
                graph.dirty_nodes.extend(nodes);
                graph.dirty_slots.extend(slots);
                graph.data.unsynced.extend(unsynced);
                graph.data.retired.append(&mut retired);
                return Err(fault);
            }
        };
        graph.data.unsaved.checkpoint_ended();
        if sync {
            graph.data.last_synced_name = last;
            graph.data.has_unsynced_records = false;
        } else {
            graph.data.has_unsynced_records |= !records.is_empty();
            // A power cut would bring back the last synced checkpoint, which needs these.
            graph.data.retired.append(&mut retired);
        }
        for (id, bytes, blob) in &stored {
            let unchanged = |file: &&mut File| file.buffered.as_ref().is_some_and(|now| Arc::ptr_eq(now, bytes));
            if let Some(file) = graph.file_mut(*id).ok().filter(unchanged) {
                *file = File::of(Source::Blob(*blob), bytes.len() as u64);
            }
        }
        let is_in_doubt = sync && !graph.data.failed_to_sync.is_empty();
        drop(graph);
        self.files.remove(retired);
        if is_in_doubt { Err(Errno::IO).at("sync", self.files.directory()) } else { Ok(()) }
    }

    /// Leaves the view to whoever opens it next. A mount that lingers answers only `ESTALE` from now on.
    pub fn abandon(&self) -> Result<()> {
        self.stop_writes();
        let saved = self.write_checkpoint(Durability::Synced);
        let _one_at_a_time = self.checkpointing.lock();
        *self.graph.lock() = Graph::new();
        self.files.behind.give_up(|_| true);
        self.files.close_all();
        saved
    }

    fn write_records(&self, records: &[RecordChange], durability: Durability) -> Result<()> {
        let mut batch = Batch::default();
        for (key, saved) in records {
            match saved {
                Some(saved) => batch.put(self.project, &key[..], saved),
                None => batch.delete::<Saved>(self.project, key),
            }
        }
        match durability {
            Durability::Lazy => self.store.commit_lazily(batch),
            Durability::Synced => self.store.commit(batch),
        }
    }

    /// Makes each record of a buffered file name a blob instead.
    fn store_buffers(&self, records: &mut [RecordChange], in_parallel: bool) -> Result<Vec<StoredBuffer>> {
        let store = |(_, saved): &mut RecordChange| {
            let Some(Saved::Node(id, Node { body: Body::File(file), .. })) = saved else { return None };
            let bytes = file.buffered.take()?;
            Some(self.store.put(&bytes).map(|blob| {
                *file = File::of(Source::Blob(blob), bytes.len() as u64);
                (*id, bytes, blob)
            }))
        };
        if in_parallel {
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
    ) -> Vec<RecordChange> {
        let nodes = nodes.map(|id| {
            let kept = graph.node(id).ok().filter(|node| node.owned && !node.links.is_empty());
            let saved = if id == NodeId::ROOT {
                Some(Saved::Epoch(graph.epoch))
            } else {
                kept.map(|node| Saved::Node(id, node.without_slots()))
            };
            (self.record_key(id, b""), saved)
        });
        let slots = slots.map(|(dir, name)| {
            let kept = graph.dir(*dir).ok().and_then(|dir| dir.slot(name)).filter(|slot| slot.owned);
            (self.record_key(*dir, name), kept.map(|slot| Saved::Slot(*dir, name.clone(), slot.clone())))
        });
        nodes.chain(slots).collect()
    }

    /// Whether the daemon that last had the view ended while its turn had writes that no checkpoint had stored.
    pub fn has_lost_writes(&self) -> bool {
        self.graph.lock().data.unsaved.were_writes_lost
    }

    /// The blobs that the last checkpoint needs. Since then the view may have let go of them.
    pub fn checkpointed_references(&self) -> Result<Vec<Entry>> {
        let records = self.store.descending::<Saved>(self.project, &self.key.to_be_bytes());
        let entry = |(_, saved)| match saved {
            Saved::Node(_, Node { body: Body::File(File { source: Source::Blob(blob), .. }), attr, .. }) => {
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
        for record in self.store.descending::<Saved>(self.project, &self.key.to_be_bytes()) {
            match record?.1 {
                Saved::Epoch(epoch) => graph.epoch = epoch,
                Saved::Slot(dir, name, slot) => slots.push((dir, name, slot)),
                Saved::Node(id, mut node) => {
                    if let Body::File(file) = &mut node.body
                        && let Some(data) = file.upper.as_ref().map(|upper| upper.data)
                    {
                        // The data file knows of a later truncation or append. If a power cut took it, it is empty.
                        let length = lengths.remove(&data);
                        if length.is_none() {
                            file.upper = None;
                        }
                        node.attr.size = length.unwrap_or(0);
                        file.source_len = file.source_len.min(node.attr.size);
                        if let Some(upper) = &mut file.upper {
                            upper.filled = u64::MAX;
                        }
                        graph.data.last = graph.data.last.max(data);
                    }
                    graph.serial = graph.serial.max(id.serial());
                    graph.earliest_time = graph.earliest_time.max(node.attr.ctime.min(neuron_worktree::coarse_now()));
                    graph.nodes.insert(id, Box::new(Node { owned: true, ..node }));
                }
            }
        }
        for (dir, name, slot) in slots {
            let node = slot.node;
            let linked =
                graph.dir_mut(dir).map(|dir| *dir.set_owned(&name, true) = Slot { owned: true, node: None, ..slot });
            linked
                .and_then(|()| graph.point(dir, &name, node))
                .map_err(|_| Fault::BadRecord("a view lacks a node".into()))?;
        }
        // A new data file must not take the number of a kept one.
        graph.data.last = self.files.list_kept().into_iter().fold(graph.data.last, |last, (data, _)| last.max(data));
        graph.data.checkpointed = graph.data.last;
        self.files.remove(lengths.into_keys());
        Ok(())
    }
}
