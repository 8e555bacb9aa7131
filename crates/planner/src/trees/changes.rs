//! A turn's deltas as a person reads them: files and links, renames paired, directories only when empty.

use std::collections::{HashMap, HashSet, VecDeque};

use neuron_model::{BlobId, Change, ChangeKind, Found, Leaf, RelPath};

use crate::trees::diff::Delta;

/// The summary of `deltas`. Both are sorted by path.
pub fn summarise(deltas: &[Delta]) -> Vec<Change> {
    // A directory that appears or disappears is empty unless something appears or disappears in it.
    let parents: HashSet<RelPath> = deltas.iter().map(|delta| delta.path.parent()).collect();
    let kinds = deltas.iter().filter_map(|delta| {
        let listed = |side: &Found| *side != Found::Absent && !(side.is_dir() && parents.contains(&delta.path));
        match (listed(&delta.from), listed(&delta.to)) {
            _ if delta.from.is_dir() && delta.to.is_dir() => None,
            (true, true) => Some((delta, ChangeKind::Modify)),
            (true, false) => Some((delta, ChangeKind::Delete)),
            (false, true) => Some((delta, ChangeKind::Create)),
            (false, false) => None,
        }
    });
    let kinds: Vec<_> = kinds.collect();

    let mut deleted: HashMap<Identity, VecDeque<&RelPath>> = HashMap::new();
    for (delta, kind) in &kinds {
        if let (ChangeKind::Delete, Some(identity)) = (kind, identity(&delta.from)) {
            deleted.entry(identity).or_default().push_back(&delta.path);
        }
    }
    let mut moved = HashSet::new();
    let mut changes = Vec::with_capacity(kinds.len());
    for &(delta, kind) in &kinds {
        let candidates = identity(&delta.to).filter(|_| kind == ChangeKind::Create).and_then(|to| deleted.get_mut(&to));
        let from = candidates.and_then(VecDeque::pop_front);
        moved.extend(from);
        let kind = if from.is_some() { ChangeKind::Rename } else { kind };
        changes.push(Change { path: delta.path.clone(), kind, from: from.cloned() });
    }
    changes.retain(|change| !moved.contains(&change.path));
    changes
}

/// What a deleted and a created path must share to count as a rename.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    File(BlobId),
    Symlink(BlobId),
}

fn identity(side: &Found) -> Option<Identity> {
    match side {
        Found::Leaf(Leaf::File { blob, size: 1.., .. }) => Some(Identity::File(*blob)),
        Found::Leaf(Leaf::Symlink { target }) => Some(Identity::Symlink(BlobId::of(target))),
        _ => None,
    }
}
