//! Keeps the large files of the scratch as a turn found them, without copying them.
//!
//! When a turn begins, each such file's data file gets a second name, so that it outlasts being deleted or replaced.
//! Invariant: the bytes that a data file had then never change. An append leaves them as they are. Before any other write,
//! the node moves to a copy of its data file.

use std::collections::HashSet;

use neuron_model::KeptFile;
use rustix::io::Result;

use crate::graph::node::{File, NodeId, Source, Upper};
use crate::graph::table::Graph;
use crate::view::errors::errno;
use crate::view::state::View;

/// Copying a larger file would stall the view for too long. Writing into one gives up its earlier version.
const LARGEST_COPIED: u64 = 4 << 30;

/// The node's data file, if a write at `offset` would change the bytes of it that are kept.
fn endangered(graph: &Graph, id: NodeId, offset: u64) -> Option<u64> {
    let data = graph.file(id).ok()?.upper.as_ref()?.data;
    (offset < *graph.data.kept.get(&data)?).then_some(data)
}

impl View {
    /// Keeps a file that has a data file. `None` if it has none, or the store's filesystem has no hard links.
    pub(crate) fn keep_file(&self, graph: &mut Graph, id: NodeId) -> Option<KeptFile> {
        let (attr, file) = (graph.node(id).ok()?.attr, graph.file(id).ok()?);
        let upper = file.upper.as_ref()?;
        self.files.keep(upper.data).ok()?;
        let kept = KeptFile {
            number: upper.data,
            size: attr.size,
            mode: attr.permissions(),
            mtime: attr.mtime,
            blob: if let Source::Blob(blob) = file.source { Some((blob, file.source_len)) } else { None },
            written: upper.ranges.iter().cloned().collect(),
        };
        graph.data.kept.insert(kept.number, kept.size);
        Some(kept)
    }

    /// Called with no lock held, before a file is changed from `offset` on.
    pub(crate) fn spare_kept_bytes(&self, id: NodeId, offset: u64) -> Result<()> {
        if endangered(&self.graph.lock(), id, offset).is_none() {
            return Ok(());
        }
        let _no_writers = self.writing.write();
        let graph = &mut *self.graph.lock();
        graph.check_writable(id)?;
        let Some(old) = endangered(graph, id, offset) else { return Ok(()) };
        let (new, size) = (graph.data.last + 1, graph.node(id)?.attr.size);
        if size > LARGEST_COPIED || self.files.copy(old, new).is_err() {
            // A disk with no room for the copy must not fail the write.
            self.files.release(old).map_err(errno)?;
            graph.data.kept.remove(&old);
            return Ok(());
        }
        graph.data.last = new;
        let upper = &mut graph.file_mut(id)?.upper;
        let replaced = upper.clone();
        if let Some(upper) = upper {
            upper.data = new;
        }
        graph.data.retire(replaced);
        graph.dirty_nodes.insert(id);
        Ok(())
    }

    /// The content of a kept file, in a data file of its own.
    pub(crate) fn revive_file(&self, graph: &mut Graph, kept: &KeptFile) -> Result<File> {
        let data = graph.data.last + 1;
        self.files.copy_kept(kept.number, kept.size, data).map_err(errno)?;
        graph.data.last = data;
        let upper = Upper { data, ranges: kept.written.iter().cloned().collect(), filled: u64::MAX };
        let below = kept.blob.map_or_else(File::default, |(blob, len)| File::of(Source::Blob(blob), len));
        Ok(File { upper: Some(Box::new(upper)), ..below })
    }

    /// Removes the earlier versions that are not among the `needed`. That is asked only if there are any.
    pub fn release_kept_files(
        &self,
        needed: &dyn Fn() -> neuron_model::Result<HashSet<u64>>,
    ) -> neuron_model::Result<()> {
        let replaced = self.files.kept_alone();
        if !replaced.is_empty() {
            let needed = needed()?;
            for number in replaced.into_iter().filter(|number| !needed.contains(number)) {
                // A file that cannot be removed is tried again the next time.
                let _ = self.files.release(number);
            }
        }
        Ok(())
    }
}
