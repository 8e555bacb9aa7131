//! Stores parts of a view as trees. The shape is settled first, so that the files can then be hashed in parallel.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use neuron_model::{At, BlobId, Bytes, Cancellation, Content, Entry, Fault, Result, Time, TreeId};
use neuron_store_db::Trust;
use neuron_workspace::CaptureLimit;
use rayon::prelude::*;

use crate::View;
use crate::graph::Graph;
use crate::node::{Body, Lower, NodeId, Source};

/// An entry whose content may still have to be stored.
pub enum Draft {
    Known(Entry),
    File(NodeId),
    Dir { mode: u32, entries: Vec<(Bytes, Draft)> },
}

impl Draft {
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
        while let Some(draft) = waiting.pop() {
            match draft {
                Self::Known(_) => {}
                Self::File(id) => files.push(*id),
                Self::Dir { entries, .. } => waiting.extend(entries.iter().map(|(_, draft)| draft)),
            }
        }
        files.sort();
        files.dedup();
        files
    }
}

/// `None` for a file that was not stored.
pub type Stored = HashMap<NodeId, Option<(BlobId, u64)>>;

impl View {
    /// Applies to every later capture.
    pub fn limit_captures(&self, limit: CaptureLimit) {
        *self.capture_limit.lock() = limit;
    }

    /// The largest files of `draft`, as many as must be left out for the rest to be within the limit.
    pub(crate) fn over_limit(&self, graph: &Graph, draft: &Draft) -> HashSet<NodeId> {
        let sized = draft.files().into_iter().map(|id| (id, graph.node(id).map_or(0, |node| node.attr.size)));
        let limit = self.capture_limit.lock().clone();
        limit.excess(sized.collect()).collect()
    }

    /// `None` for a borrowed file that cannot be read, and for one that alone is over the limit.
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
        match self.recipe(graph, id, 0..u64::MAX) {
            Err(_) if node.follows_host() => Ok(None),
            // The data file goes once this is stored, so a damaged earlier copy must not stand in for it.
            recipe => {
                let source = cancellation.guard(self.follow(recipe.at("read", name)?));
                self.store.put_stream(source, node.attr.size, name, Trust::Nothing).map(Some)
            }
        }
    }

    pub(crate) fn store_draft(&self, graph: &Graph, draft: Draft) -> Result<(TreeId, Stored)> {
        let files = draft.files();
        let sizes = files.iter().filter_map(|&id| graph.node(id).ok()).map(|node| node.attr.size);
        let limit = self.capture_limit.lock().clone();
        let cancellation = limit.cancellation_for(sizes);
        let stored = files
            .into_par_iter()
            .map(|id| Ok((id, self.store_file(graph, id, &cancellation)?)))
            .collect::<Result<Stored>>()?;
        let tree = self.finish(graph, draft, &stored)?.tree();
        Ok((tree.ok_or_else(|| Fault::BadRecord("a view's root is not a directory".into()))?, stored))
    }

    fn finish(&self, graph: &Graph, draft: Draft, stored: &Stored) -> Result<Entry> {
        Ok(match draft {
            Draft::Known(entry) => entry,
            Draft::File(id) => {
                let mode = self.fault(graph.node(id))?.attr.permissions();
                stored[&id].map_or(Entry::Unreadable, |(blob, size)| Entry::File { blob, size, mode })
            }
            Draft::Dir { mode, entries } => {
                let entries = entries.into_iter().map(|(name, draft)| Ok((name, self.finish(graph, draft, stored)?)));
                Entry::Dir { tree: self.store.put_tree(entries.collect::<Result<_>>()?)?, mode }
            }
        })
    }

    /// The entries called `names` of the directory that stands for the host's `path`, without what is only borrowed.
    /// `None` if `watched` is given and the turn wrote none of those. This is how a turn's git metadata is kept.
    pub fn keep(&self, path: &Path, names: &[&str], watched: Option<&[&str]>) -> Result<Option<TreeId>> {
        if let Some(watched) = watched
            && !self.wrote_any(path, watched)?
        {
            return Ok(None);
        }
        self.keep_matching(path, &|name| names.iter().any(|wanted| wanted.as_bytes() == name))
    }

    /// As [`Self::keep`], for the entries whose names pass `wanted`. `None` if the turn left no directory at `path`.
    pub fn keep_matching(&self, path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>> {
        let graph = &mut *self.graph.lock();
        let Some(dir) = self.fault(self.locate(graph, path))?.filter(|&id| graph.dir(id).is_ok()) else {
            return Ok(None);
        };
        let draft = self.fault(self.draft_own(graph, dir, wanted))?;
        Ok(Some(self.store_draft(graph, draft)?.0))
    }

    /// Whether the turn wrote any of the entries called `names` of the directory that stands for the host's `path`.
    pub fn wrote_any(&self, path: &Path, names: &[&str]) -> Result<bool> {
        let graph = &mut *self.graph.lock();
        let Some(dir) = self.fault(self.locate(graph, path))? else { return Ok(false) };
        let Ok(dir) = graph.dir(dir) else { return Ok(false) };
        Ok(names.iter().any(|name| dir.slot(name.as_bytes()).is_some_and(|slot| graph.is_written(slot))))
    }

    /// The mtime of what a turn sees at the host's `path`.
    pub fn modified(&self, path: &Path) -> Result<Option<Time>> {
        let graph = &mut *self.graph.lock();
        let Some(id) = self.fault(self.locate(graph, path))? else { return Ok(None) };
        Ok(Some(self.fault(graph.node(id))?.attr.mtime))
    }

    fn draft_own(&self, graph: &mut Graph, dir: NodeId, wanted: &dyn Fn(&[u8]) -> bool) -> rustix::io::Result<Draft> {
        self.load(graph, dir)?;
        let mut entries = Vec::new();
        for (name, slot) in graph.dir(dir)?.copy_slots(|slot| slot.owned || slot.cover.is_none()) {
            let Some(id) = slot.node.filter(|_| wanted(&name)) else { continue };
            let node = graph.node(id)?;
            let draft = match node.dir().map(|dir| dir.lower) {
                Some(Lower::Tree(tree)) if !node.owned => Some(Draft::Known(Entry::Dir { tree, mode: 0o700 })),
                Some(_) => Some(self.draft_own(graph, id, &|_| true)?),
                None => Draft::leaf(graph, id).filter(|_| !node.follows_host()),
            };
            entries.extend(draft.map(|draft| (name, draft)));
        }
        Ok(Draft::Dir { mode: 0o700, entries })
    }

    /// The node that a turn sees at the host's `path`.
    fn locate(&self, graph: &mut Graph, path: &Path) -> rustix::io::Result<Option<NodeId>> {
        let tops = graph
            .dir(NodeId::ROOT)?
            .after(0)
            .filter_map(|(_, _, id)| Some((path.strip_prefix(graph.dir(id).ok()?.origin.as_path()).ok()?, id)));
        let Some((rest, mut id)) = tops.min_by_key(|(rest, _)| rest.as_os_str().len()) else { return Ok(None) };
        for name in rest {
            let Some(next) =
                graph.dir(id).is_ok().then(|| self.find(graph, id, name.as_encoded_bytes())).transpose()?.flatten()
            else {
                return Ok(None);
            };
            id = next;
        }
        Ok(Some(id))
    }
}
