//! Looks at part of a view by its path on the host, whatever the ignore rules say. This is how a turn's git metadata is
//! kept.

use std::path::Path;

use neuron_model::{Entry, Result, Time, TreeId};

use crate::graph::node::{Lower, NodeId};
use crate::graph::table::Graph;
use crate::turn::storing::Pending;
use crate::view::state::View;

impl View {
    /// Stores the entries whose names pass `wanted` of the directory that stands for the host's `path`, without what is
    /// only borrowed. `None` if the turn left no directory there.
    pub fn store_entries(&self, path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>> {
        let graph = &mut *self.graph.lock();
        let Some(dir) = self.fault(self.locate(graph, path))?.filter(|&id| graph.dir(id).is_ok()) else {
            return Ok(None);
        };
        let pending = self.fault(self.pending_own(graph, dir, wanted))?;
        Ok(Some(self.store_pending(graph, pending)?.0))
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

    fn pending_own(
        &self,
        graph: &mut Graph,
        dir: NodeId,
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> rustix::io::Result<Pending> {
        self.load(graph, dir)?;
        let mut entries = Vec::new();
        for (name, slot) in graph.dir(dir)?.copy_slots(|slot| slot.owned || slot.host_entry.is_none()) {
            let Some(id) = slot.node.filter(|_| wanted(&name)) else { continue };
            let node = graph.node(id)?;
            let pending = match node.dir().map(|dir| dir.lower) {
                Some(Lower::Tree(tree)) if !node.owned => Some(Pending::Known(Entry::Dir { tree, mode: 0o700 })),
                Some(_) => Some(self.pending_own(graph, id, &|_| true)?),
                None => Pending::leaf(graph, id).filter(|_| !node.follows_host()),
            };
            entries.extend(pending.map(|pending| (name, pending)));
        }
        Ok(Pending::Dir { mode: 0o700, entries })
    }

    /// The node that a turn sees at the host's `path`.
    fn locate(&self, graph: &mut Graph, path: &Path) -> rustix::io::Result<Option<NodeId>> {
        let tops = graph
            .dir(NodeId::ROOT)?
            .after(0)
            .filter_map(|(_, _, id)| Some((path.strip_prefix(graph.dir(id).ok()?.origin.as_path()).ok()?, id)));
        let Some((rest, mut id)) = tops.min_by_key(|(rest, _)| rest.as_os_str().len()) else { return Ok(None) };
        for name in rest {
            if graph.dir(id).is_err() {
                return Ok(None);
            }
            let Some(next) = self.find(graph, id, name.as_encoded_bytes())? else { return Ok(None) };
            id = next;
        }
        Ok(Some(id))
    }
}
