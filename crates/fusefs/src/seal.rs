//! Capture: turns what a turn wrote into a manifest, at the cost of the change.
//!
//! Only written paths are looked at, and a rename writes everything below it. [`Observed::classify`] says which of them
//! are tracked.

use std::collections::HashSet;

use neuron_model::{Bytes, Content, Entry, RelPath, Result, Time, Tree, TreeId};
use neuron_workspace::{Capture, Checkout, Class, Kind, Observed, Written, holds_only_scratch};
use neuron_worktree::{GIT, IGNORE_FILES, JJ, LARGEST_IGNORE_FILE, Rules};
use rustix::io::Errno;

use crate::View;
use crate::capture::Draft;
use crate::graph::Graph;
use crate::host::join;
use crate::node::{NodeId, Slot, Source};
use crate::view::fault_errno;

/// What a pass over the written paths has found so far.
struct Findings {
    capture: Capture,
    /// The files that the capture's limit leaves out.
    over_limit: HashSet<NodeId>,
}

/// A directory being sealed.
struct Visit {
    id: NodeId,
    path: RelPath,
    /// Where it is, or would be, on the host.
    host: Bytes,
    base: Option<TreeId>,
    ignored: bool,
    /// It, or a directory above it, was put here in this turn.
    moved: bool,
}

enum Fate {
    Tracked(Draft),
    Scratch,
    Nothing,
}

impl View {
    /// Closes the view and captures the turn that began at `base`. The content is durable with the store's next
    /// commit. Sealing again gives the same result.
    pub fn seal(&self, base: TreeId) -> Result<Capture> {
        self.close();
        let graph = &mut *self.graph.lock();
        let blank = |over_limit| Findings { capture: Capture::unchanged(base), over_limit };
        let id = self.fault(self.project_node(graph))?;
        let mut sealed = blank(HashSet::new());
        let mut draft = self.fault(self.draft_project(graph, id, &mut sealed))?;
        let over_limit = draft.as_ref().map(|draft| self.over_limit(graph, draft)).unwrap_or_default();
        if !over_limit.is_empty() {
            sealed = blank(over_limit);
            draft = self.fault(self.draft_project(graph, id, &mut sealed))?;
        }
        let Some(draft) = draft else { return Ok(sealed.capture) };
        let (result, stored) = self.store_draft(graph, draft)?;
        for (id, (blob, size)) in stored.into_iter().filter_map(|(id, stored)| Some((id, stored?))) {
            if graph.node(id).is_ok_and(|node| node.owned) {
                self.fault(graph.set_source(id, Source::Blob(blob), size))?;
            }
        }
        sealed.capture.sort();
        Ok(Capture { result, ..sealed.capture })
    }

    /// As [`Self::seal`], and the turn goes on. Its writers must be stopped meanwhile.
    pub fn peek(&self, base: TreeId) -> Result<Capture> {
        let was_open = self.graph.lock().open;
        let sealed = self.seal(base);
        let mut graph = self.graph.lock();
        // So that any later write shows in `written`, however coarse the clock.
        (graph.open, graph.floor) = (was_open, Time(graph.floor.0 + 1));
        sealed
    }

    /// Whether the latest turn wrote `path`, or something below it.
    pub fn wrote(&self, path: &RelPath) -> bool {
        let graph = self.graph.lock();
        let (mut dir, mut written) = (self.project_node(&graph).ok(), false);
        for name in path.components() {
            let Some(slot) = dir.and_then(|id| graph.dir(id).ok()?.slot(name)) else { return false };
            (dir, written) = (slot.node, graph.is_written(slot));
        }
        written
    }

    fn draft_project(&self, graph: &mut Graph, id: NodeId, sealed: &mut Findings) -> rustix::io::Result<Option<Draft>> {
        for (name, slot) in graph.dir(NodeId::ROOT)?.copy_slots(|slot| slot.cover.is_some()) {
            if graph.is_written(&slot) {
                graph.own_slot(NodeId::ROOT, &name)?.scratch = true;
            }
        }
        if graph.node(id)?.written != graph.epoch {
            return Ok(None);
        }
        let (path, host) = (RelPath::root(), graph.dir(id)?.origin.clone());
        let visit = Visit { id, path, host, base: Some(sealed.capture.result), ignored: false, moved: false };
        let (entries, _) = self.draft_dir(graph, &visit, &Rules::default(), sealed)?;
        Ok(Some(Draft::Dir { mode: 0, entries }))
    }

    /// Returns the tracked entries, and the number of untracked entries beside them.
    fn draft_dir(
        &self,
        graph: &mut Graph,
        visit: &Visit,
        outer: &Rules,
        sealed: &mut Findings,
    ) -> rustix::io::Result<(Vec<(Bytes, Draft)>, usize)> {
        if visit.moved { self.fill(graph, visit.id) } else { self.load(graph, visit.id) }?;
        let base = self.store.tree_or_empty(visit.base).map_err(fault_errno)?;
        let rules = self.rules(graph, visit, outer)?;
        let (mut entries, mut untracked) = (Vec::new(), 0);
        let in_place = !visit.moved && visit.base.is_some();
        let slots = graph.dir(visit.id)?.copy_slots(|slot| slot.owned || !in_place);
        if in_place {
            let owned: HashSet<_> = slots.iter().map(|(name, _)| name).collect();
            let untouched = base.entries().iter().filter(|(name, _)| !owned.contains(name));
            entries.extend(untouched.map(|(name, entry)| (name.clone(), Draft::Known(entry.clone()))));
        }
        for (name, slot) in slots {
            let fate = self.fate(graph, visit, (&name, &slot), &base, &rules, sealed)?;
            let is_scratch = matches!(fate, Fate::Scratch);
            untracked += usize::from(is_scratch && slot.node.is_some());
            if slot.owned && slot.scratch != is_scratch {
                graph.own_slot(visit.id, &name)?.scratch = is_scratch;
            }
            match fate {
                Fate::Tracked(draft) => entries.push((name, draft)),
                _ if base.get(&name) == Some(&Entry::Borrowed) => entries.push((name, Draft::Known(Entry::Borrowed))),
                _ => {}
            }
        }
        Ok((entries, untracked))
    }

    fn fate(
        &self,
        graph: &mut Graph,
        visit: &Visit,
        (name, slot): (&Bytes, &Slot),
        base: &Tree,
        rules: &Rules,
        sealed: &mut Findings,
    ) -> rustix::io::Result<Fate> {
        let path = visit.path.join(name);
        let is_replaced = slot.placed == graph.epoch;
        let scanned = graph.dir(visit.id)?.listing.as_ref().and_then(|listing| listing.get(name));
        let observed = Observed {
            path: &path,
            base: base.get(name),
            kind: match slot.node {
                None => Kind::Absent,
                Some(id) if graph.dir(id).is_ok() => Kind::Directory,
                Some(_) => Kind::File,
            },
            written: if is_replaced {
                Written::Replaced
            } else if visit.moved || graph.is_written(slot) {
                Written::InPlace
            } else {
                Written::No
            },
            is_private: scanned.is_some_and(|seen| seen.private),
        };
        let class = observed.classify(rules);
        sealed.capture.note(&observed, class);
        let was = base.get(name);
        Ok(match (class, slot.node) {
            (Class::Unchanged(entry), _) => Fate::Tracked(Draft::Known(entry.clone())),
            (Class::Untracked | Class::Scratch, _) => Fate::Scratch,
            (Class::Metadata | Class::NewRepository | Class::Deleted, _) | (_, None) => Fate::Nothing,
            (Class::File, Some(id)) if sealed.over_limit.contains(&id) => {
                sealed.capture.leave_out(&observed);
                was.map_or(Fate::Scratch, |entry| Fate::Tracked(Draft::Known(entry.clone())))
            }
            (Class::File, Some(id)) => {
                sealed.capture.written = sealed.capture.written.max(graph.node(id)?.attr.ctime);
                Draft::leaf(graph, id).map_or(Fate::Nothing, Fate::Tracked)
            }
            (Class::Directory { ignored }, Some(id)) => {
                let (host, moved) = (join(&visit.host, name), visit.moved || is_replaced);
                let inner = Visit { id, path, host, base: was.and_then(Entry::tree), ignored, moved };
                match self.draft_dir(graph, &inner, rules, sealed) {
                    Ok((entries, untracked)) if holds_only_scratch(was, entries.len(), untracked) => Fate::Scratch,
                    Ok((entries, _)) => Fate::Tracked(Draft::Dir { mode: graph.node(id)?.attr.permissions(), entries }),
                    Err(Errno::ACCESS) if graph.node(id)?.follows_host() => {
                        Fate::Tracked(Draft::Known(Entry::Unreadable))
                    }
                    Err(errno) => return Err(errno),
                }
            }
        })
    }

    /// The rules in a directory as the turn left them.
    fn rules(&self, graph: &mut Graph, visit: &Visit, outer: &Rules) -> rustix::io::Result<Rules> {
        let mut files = [None, None];
        for (text, name) in files.iter_mut().zip(IGNORE_FILES) {
            if let Some(id) = self.find(graph, visit.id, name)?.filter(|&id| graph.file(id).is_ok()) {
                *text = self
                    .recipe(graph, id, 0..LARGEST_IGNORE_FILE)
                    .ok()
                    .map(|recipe| self.read_all(recipe))
                    .transpose()?;
            }
        }
        let checkout = if self.find(graph, visit.id, GIT)?.is_some() {
            Some(Checkout::Git)
        } else {
            self.find(graph, visit.id, JJ)?.map(|_| Checkout::Jj)
        };
        let excludes = checkout.and_then(|checkout| checkout.excludes(visit.host.as_path()));
        Ok(outer.enter(&visit.path, visit.ignored, excludes, files))
    }
}
