//! Finds every object that some records need.

use std::collections::HashSet;

use neuron_model::{
    Action, BlobId, Content, Entry, History, Leaf, Operation, Plan, Proposal, RelPath, Result, Snapshot, StoredDelta,
    TreeId, Turn,
};
use neuron_store_db::{Flaw, Store};

/// Content that a record names.
#[derive(Clone, Debug)]
pub enum Reference {
    /// A manifest of the project.
    Manifest(TreeId),
    File(RelPath, BlobId),
    /// Git metadata, or part of a view.
    Other(Entry),
}

impl Reference {
    pub fn tree(tree: TreeId) -> Self {
        Self::Other(Entry::Dir { tree, mode: 0 })
    }

    pub fn blob(blob: BlobId) -> Self {
        Self::Other(Entry::File { blob, size: 0, mode: 0 })
    }

    /// The content as an entry of a tree, without a true size or mode.
    pub fn entry(&self) -> Entry {
        match *self {
            Self::Manifest(tree) => Entry::Dir { tree, mode: 0 },
            Self::File(_, blob) => Entry::File { blob, size: 0, mode: 0 },
            Self::Other(ref entry) => entry.clone(),
        }
    }
}

/// A record that names stored content.
pub trait HasReferences {
    fn references(&self) -> Vec<Reference>;
}

fn file(path: &RelPath, leaf: &Leaf) -> Option<Reference> {
    if let Leaf::File { blob, .. } = leaf { Some(Reference::File(path.clone(), *blob)) } else { None }
}

fn sides(action: &Action) -> impl Iterator<Item = Reference> {
    action.expected.iter().chain(&action.target).filter_map(|leaf| file(&action.path, leaf))
}

fn of_history(history: &History) -> impl Iterator<Item = Reference> {
    let objects = history.git.iter().flat_map(|actions| &actions.objects).copied().map(Reference::tree);
    history.landing.iter().map(|landing| Reference::Manifest(landing.manifest)).chain(objects)
}

impl HasReferences for Snapshot {
    fn references(&self) -> Vec<Reference> {
        vec![Reference::Manifest(self.manifest)]
    }
}

impl HasReferences for Turn {
    fn references(&self) -> Vec<Reference> {
        // The frozen metadata is needed only until the turn is captured.
        let frozen = self.heads.iter().filter(|_| self.phase.is_running()).filter_map(|head| head.metadata);
        // Where git failed to list the commits, it has yet to compare the refs with the frozen ones.
        let undescribed = self.git.iter().filter_map(|kept| kept.undescribed_since.as_ref()?.metadata);
        let kept = self.git.iter().chain(self.origin.shown_git.iter().map(|shown| &shown.kept));
        let kept = kept.flat_map(|kept| kept.earlier.iter().copied().chain(kept.since).chain([kept.metadata]));
        let git = kept.chain(frozen).chain(undescribed).map(Reference::tree);
        let Proposal { carried, resolutions, revisions, landed, .. } = &self.proposal;
        let manifests = [self.base, self.result].into_iter().chain(self.origin.start).chain(*landed);
        let manifests = manifests.chain(revisions.iter().map(|revision| revision.manifest)).map(Reference::Manifest);
        let delta_sides = carried
            .iter()
            .chain(resolutions)
            .flat_map(|StoredDelta { path, from, to }| [from, to].map(|side| file(path, &side.clone().leaf()?)));
        let dependencies = self.proposal.dependencies.iter().flat_map(|dir| [dir.before, dir.after]);
        let earlier_scratch = self.proposal.scratch_undo.iter().flat_map(|undo| &undo.steps);
        let earlier_scratch = earlier_scratch.filter_map(|(path, earlier)| match earlier.stored()? {
            Entry::File { blob, .. } => Some(Reference::File(path.clone(), blob)),
            other => Some(Reference::Other(other)),
        });
        let manifests = manifests.chain(dependencies.map(Reference::Manifest));
        manifests.chain(git).chain(delta_sides.flatten()).chain(earlier_scratch).collect()
    }
}

impl HasReferences for Operation {
    fn references(&self) -> Vec<Reference> {
        let rescued = self.rescued.iter().filter_map(|rescued| file(&rescued.path, &rescued.leaf));
        self.receipts
            .iter()
            .flat_map(|receipt| sides(&receipt.action))
            .chain(rescued)
            .chain(of_history(&self.history))
            .collect()
    }
}

impl HasReferences for Plan {
    fn references(&self) -> Vec<Reference> {
        self.actions.iter().flat_map(sides).chain(of_history(&self.history)).collect()
    }
}

/// The objects reached so far.
#[derive(Default)]
pub struct Marks {
    pub live: HashSet<BlobId>,
    /// The trees whose entries have been visited. A file may have the same bytes as a tree, so `live` cannot say that.
    entered: HashSet<TreeId>,
}

impl Marks {
    /// Marks everything that `references` reach. Fails if a tree or chunk list cannot be read, or if the index has
    /// silently lost an object: what lies below is then unknown, and nothing may be swept.
    pub fn add(&mut self, store: &Store, references: &[Reference]) -> Result<()> {
        let mut waiting: Vec<Entry> = references.iter().map(Reference::entry).collect();
        while let Some(entry) = waiting.pop() {
            match entry {
                Entry::File { blob, .. } => self.add_object(store, blob)?,
                Entry::Dir { tree, .. } if self.entered.insert(tree) => {
                    self.add_object(store, BlobId(tree.0))?;
                    let entries = store.tree(tree)?;
                    let unseen =
                        |entry: &&Entry| !matches!(entry, Entry::File { blob, .. } if self.live.contains(blob));
                    waiting.extend(entries.entries().iter().map(|(_, entry)| entry).filter(unseen).cloned());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_object(&mut self, store: &Store, id: BlobId) -> Result<()> {
        let flaw = store.flaw(id);
        if flaw == Some(Flaw::Purged) || !self.live.insert(id) {
            return Ok(());
        }
        match store.chunks(id) {
            Ok(chunks) => self.live.extend(chunks),
            // The object is known to be lost, so there is nothing left to protect.
            Err(neuron_model::Fault::Damaged(_)) if flaw.is_some() => {}
            Err(fault) => return Err(fault),
        }
        Ok(())
    }
}
