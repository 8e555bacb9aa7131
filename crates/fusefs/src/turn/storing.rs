//! Stores parts of a view as trees. The shape is decided first, so that the files can then be hashed in parallel.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use neuron_model::{At, BlobId, Bytes, Cancellation, Content, Entry, Fault, Result, TreeId};
use neuron_store_db::Trust;
use neuron_workspace::CaptureLimit;
use rayon::prelude::*;

use crate::graph::node::{Body, NodeId, Source};
use crate::graph::table::Graph;
use crate::view::state::View;

/// An entry whose content may still have to be stored.
pub enum Pending {
    Known(Entry),
    File(NodeId),
    Dir { mode: u32, entries: Vec<(Bytes, Pending)> },
}

impl Pending {
    /// `None` for a directory, socket or FIFO.
    pub fn leaf(graph: &Graph, id: NodeId) -> Option<Self> {
        let node = graph.node(id).ok()?;
        match &node.body {
            Body::File(file) => Some(match file.source {
                Source::Blob(blob) if file.upper.is_none() => {
                    Self::Known(Entry::File { blob, size: node.attr.size, mode: node.attr.permissions() })
                }
                _ => Self::File(id),
            }),
            Body::Symlink(target) => Some(Self::Known(Entry::Symlink { target: target.clone() })),
            Body::Dir(_) | Body::Special => None,
        }
    }

    /// The files whose content has to be stored, each once.
    fn files(&self) -> Vec<NodeId> {
        let (mut files, mut waiting) = (Vec::new(), vec![self]);
        while let Some(pending) = waiting.pop() {
            match pending {
                Self::Known(_) => {}
                Self::File(id) => files.push(*id),
                Self::Dir { entries, .. } => waiting.extend(entries.iter().map(|(_, pending)| pending)),
            }
        }
        files.sort();
        files.dedup();
        files
    }
}

/// Each file's blob and size, or `None` for a file that was not stored.
pub type Stored = HashMap<NodeId, Option<(BlobId, u64)>>;

impl View {
    /// Sets the limit of every later capture.
    pub fn limit_captures(&self, limit: CaptureLimit) {
        *self.capture_limit.lock() = limit;
    }

    /// The largest files of `pending`, as many as must be left out for the rest to be within the limit.
    pub(crate) fn over_limit(&self, graph: &Graph, pending: &Pending) -> HashSet<NodeId> {
        let sized = pending.files().into_iter().map(|id| (id, graph.node(id).map_or(0, |node| node.attr.size)));
        let limit = self.capture_limit.lock().clone();
        limit.excess(sized.collect()).collect()
    }

    /// Stores a file's content. `None` for a borrowed file that cannot be read, and for one that alone is over the limit.
    pub(crate) fn store_file(
        &self,
        graph: &Graph,
        id: NodeId,
        cancellation: &Cancellation,
    ) -> Result<Option<(BlobId, u64)>> {
        let node = self.fault(graph.node(id))?;
        if node.attr.size > self.capture_limit.lock().bytes {
            return Ok(None);
        }
        let name = node.links.first().map_or(Path::new(""), |(_, name)| name.as_path());
        match self.plan_read(graph, id, 0..u64::MAX) {
            Err(_) if node.follows_host() => Ok(None),
            // The data file goes once this is stored, so a damaged earlier copy must not stand in for it.
            plan => {
                let source = cancellation.guard(self.reader(plan.at("read", name)?));
                self.store.put_stream(source, node.attr.size, name, Trust::Nothing).map(Some)
            }
        }
    }

    pub(crate) fn store_pending(&self, graph: &Graph, pending: Pending) -> Result<(TreeId, Stored)> {
        let files = pending.files();
        let sizes = files.iter().filter_map(|&id| graph.node(id).ok()).map(|node| node.attr.size);
        let limit = self.capture_limit.lock().clone();
        let cancellation = limit.cancellation_for(sizes);
        let stored = files
            .into_par_iter()
            .map(|id| Ok((id, self.store_file(graph, id, &cancellation)?)))
            .collect::<Result<Stored>>()?;
        let tree = self.finish(graph, pending, &stored)?.tree();
        Ok((tree.ok_or_else(|| Fault::BadRecord("a view's root is not a directory".into()))?, stored))
    }

    fn finish(&self, graph: &Graph, pending: Pending, stored: &Stored) -> Result<Entry> {
        Ok(match pending {
            Pending::Known(entry) => entry,
            Pending::File(id) => {
                let mode = self.fault(graph.node(id))?.attr.permissions();
                stored[&id].map_or(Entry::Unreadable, |(blob, size)| Entry::File { blob, size, mode })
            }
            Pending::Dir { mode, entries } => {
                let entries =
                    entries.into_iter().map(|(name, pending)| Ok((name, self.finish(graph, pending, stored)?)));
                Entry::Dir { tree: self.store.put_tree(entries.collect::<Result<_>>()?)?, mode }
            }
        })
    }
}
