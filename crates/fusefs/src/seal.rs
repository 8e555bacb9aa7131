//! Capture: turns what a turn wrote into a manifest, at the cost of the change.
//!
//! Only written paths can differ from the base, and a rename writes everything below it. A path tracked in the base
//! stays tracked whatever the ignore files now say; a borrowed one stays scratch; a new one follows the result's rules.

use std::collections::HashSet;

use neuron_model::{Bytes, Content, Entry, RelPath, Result, Time, Tree, TreeId};
use neuron_workspace::Capture;
use neuron_worktree::git::Repository;
use neuron_worktree::{GIT, IGNORE_FILES, JJ, LARGEST_IGNORE_FILE, MAX_DEPTH, Rules, is_metadata_name, is_transient};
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
    depth: usize,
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
            sealed.capture.left_out.sort();
        }
        let Some(draft) = draft else { return Ok(sealed.capture) };
        let (result, stored) = self.store_draft(graph, draft)?;
        for (id, (blob, size)) in stored.into_iter().filter_map(|(id, stored)| Some((id, stored?))) {
            if graph.node(id).is_ok_and(|node| node.owned) {
                self.fault(graph.set_source(id, Source::Blob(blob), size))?;
            }
        }
        sealed.capture.scratch.sort();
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
        let visit = Visit { id, path, host, depth: 0, base: Some(sealed.capture.result), ignored: false, moved: false };
        let (entries, _) = self.draft_dir(graph, &visit, &Rules::default(), sealed)?;
        Ok(Some(Draft::Dir { mode: 0, entries }))
    }

    /// Returns the tracked entries, and whether there is scratch beside them.
    fn draft_dir(
        &self,
        graph: &mut Graph,
        visit: &Visit,
        outer: &Rules,
        sealed: &mut Findings,
    ) -> rustix::io::Result<(Vec<(Bytes, Draft)>, bool)> {
        if visit.moved { self.fill(graph, visit.id) } else { self.load(graph, visit.id) }?;
        let base = self.store.tree_or_empty(visit.base).map_err(fault_errno)?;
        let rules = self.rules(graph, visit, outer)?;
        let (mut entries, mut has_scratch) = (Vec::new(), false);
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
            has_scratch |= is_scratch && slot.node.is_some();
            if slot.owned && slot.scratch != is_scratch {
                graph.own_slot(visit.id, &name)?.scratch = is_scratch;
            }
            match fate {
                Fate::Tracked(draft) => entries.push((name, draft)),
                _ if base.get(&name) == Some(&Entry::Borrowed) => entries.push((name, Draft::Known(Entry::Borrowed))),
                _ => {}
            }
        }
        Ok((entries, has_scratch))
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
        let (was, written) = (base.get(name), visit.moved || graph.is_written(slot));
        // The snapshot knows which directories a `.git` file points at.
        let scanned = graph.dir(visit.id)?.listing.as_ref().and_then(|listing| listing.get(name));
        if is_metadata_name(name) || scanned.is_some_and(|seen| seen.private) {
            if &name[..] == GIT && was.is_none() && slot.node.is_some() {
                sealed.capture.new_repositories.push(visit.path.clone());
            }
            return Ok(Fate::Nothing);
        }
        if !written {
            let tracked = was.filter(|entry| **entry != Entry::Borrowed);
            return Ok(tracked.map_or(Fate::Scratch, |entry| Fate::Tracked(Draft::Known(entry.clone()))));
        }
        let path = visit.path.join(name);
        let is_dir = slot.node.is_some_and(|id| graph.dir(id).is_ok());
        let ignored = (is_dir || was.is_none()) && (rules.ignores(&path, is_dir) || (!is_dir && is_transient(name)));
        // What a snapshot could not hold must not be published.
        let too_deep = is_dir && visit.depth >= MAX_DEPTH;
        if was == Some(&Entry::Borrowed) || (was.is_none() && slot.node.is_some() && (ignored || too_deep)) {
            sealed.capture.scratch.push(path);
            return Ok(Fate::Scratch);
        }
        sealed.capture.rewrote |= was.is_some() && (!is_dir || slot.placed == graph.epoch);
        let Some(id) = slot.node else { return Ok(Fate::Nothing) };
        if sealed.over_limit.contains(&id) {
            sealed.capture.left_out.push(path.clone());
            let Some(entry) = was else {
                sealed.capture.scratch.push(path);
                return Ok(Fate::Scratch);
            };
            return Ok(Fate::Tracked(Draft::Known(entry.clone())));
        }
        if !is_dir {
            sealed.capture.written = sealed.capture.written.max(graph.node(id)?.attr.ctime);
            return Ok(Draft::leaf(graph, id).map_or(Fate::Nothing, Fate::Tracked));
        }
        let (host, moved) = (join(&visit.host, name), visit.moved || slot.placed == graph.epoch);
        let inner = Visit { id, path, host, depth: visit.depth + 1, base: was.and_then(Entry::tree), ignored, moved };
        Ok(match self.draft_dir(graph, &inner, rules, sealed) {
            // A directory made only to hold ignored files, as `.venv` is, is not a change.
            Ok((entries, true)) if entries.is_empty() && was.is_none() => Fate::Scratch,
            Ok((entries, _)) => Fate::Tracked(Draft::Dir { mode: graph.node(id)?.attr.permissions(), entries }),
            Err(Errno::ACCESS) if graph.node(id)?.follows_host() => Fate::Tracked(Draft::Known(Entry::Unreadable)),
            Err(errno) => return Err(errno),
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
        let workdir = visit.host.as_path();
        let has_git = self.find(graph, visit.id, GIT)?.is_some();
        let is_checkout = has_git || self.find(graph, visit.id, JJ)?.is_some();
        let excludes = match is_checkout.then(|| Repository::of_checkout(workdir)).flatten() {
            // If the configuration has become unreadable during the turn, the merge finds that too, and holds the turn.
            Some(repository) => Some(repository.read_excludes(workdir).unwrap_or_default()),
            // The turn made this repository.
            None => has_git.then(Vec::new),
        };
        Ok(outer.enter(&visit.path, visit.ignored, excludes, files))
    }
}
