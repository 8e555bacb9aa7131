//! What differs between two manifests. Equal subtrees are skipped by their hash, so the cost is that of the change.

use neuron_model::{Action, Content, Entry, Found, RelPath, Result, StoredDelta, TreeId};

/// One path whose own state differs. `Opaque` stands for unreadable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    pub path: RelPath,
    pub from: Found,
    pub to: Found,
}

impl Delta {
    /// The action that makes this change. `None` when one side is not known.
    pub fn action(&self) -> Option<Action> {
        (self.from != Found::Opaque && self.to != Found::Opaque).then(|| Action {
            path: self.path.clone(),
            expected: self.from.clone().leaf(),
            target: self.to.clone().leaf(),
        })
    }
}

impl From<Action> for Delta {
    fn from(action: Action) -> Self {
        Self { path: action.path, from: action.expected.into(), to: action.target.into() }
    }
}

impl From<StoredDelta> for Delta {
    fn from(StoredDelta { path, from, to }: StoredDelta) -> Self {
        Self { path, from, to }
    }
}

impl From<Delta> for StoredDelta {
    fn from(Delta { path, from, to }: Delta) -> Self {
        Self { path, from, to }
    }
}

pub fn known_actions(deltas: &[Delta]) -> Vec<Action> {
    deltas.iter().filter_map(Delta::action).collect()
}

/// The differences between two manifests, sorted by path. A path that is borrowed on either side, or unreadable on the
/// second, is no difference: "we did not look" must never be read as "it was deleted".
pub fn diff(content: &impl Content, from: TreeId, to: TreeId) -> Result<Vec<Delta>> {
    let mut deltas = Vec::new();
    let mut waiting = vec![(RelPath::root(), Some(from), Some(to))];
    while let Some((dir, from, to)) = waiting.pop() {
        if from == to {
            continue;
        }
        let (from, to) = (content.tree_or_empty(from)?, content.tree_or_empty(to)?);
        for (name, old, new) in from.beside(&to) {
            let unknown = matches!(
                (old, new),
                (Some(Entry::Borrowed), _)
                    | (_, Some(Entry::Borrowed | Entry::Unreadable))
                    | (Some(Entry::Unreadable), None)
            );
            if old == new || unknown {
                continue;
            }
            let path = dir.join(name);
            waiting.push((path.clone(), old.and_then(Entry::tree), new.and_then(Entry::tree)));
            let (from, to) = (found(old), found(new));
            if from != to {
                deltas.push(Delta { path, from, to });
            }
        }
    }
    deltas.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(deltas)
}

pub(crate) fn found(entry: Option<&Entry>) -> Found {
    entry.map_or(Found::Absent, |entry| entry.leaf().map_or(Found::Opaque, Found::Leaf))
}
