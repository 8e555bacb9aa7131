//! Makes a manifest out of another one and a list of edits.

use std::collections::BTreeMap;

use neuron_model::{Bytes, Content, Entry, Found, Leaf, RelPath, Result, Tree, TreeId};

/// Sets each path to the given state. A directory that stays one keeps its contents; missing parents are made.
pub fn edit_tree(content: &impl Content, root: Option<TreeId>, edits: &[(RelPath, Found)]) -> Result<TreeId> {
    let edits: Vec<_> = edits.iter().map(|(path, state)| (path.as_bytes(), state)).collect();
    edit(content, root, edits)
}

/// A manifest that holds only the given paths and their parents.
pub fn tree_of(content: &impl Content, leaves: impl IntoIterator<Item = (RelPath, Option<Leaf>)>) -> Result<TreeId> {
    edit_tree(content, None, &leaves.into_iter().map(|(path, leaf)| (path, leaf.into())).collect::<Vec<_>>())
}

type Edits<'a> = Vec<(&'a [u8], &'a Found)>;

fn edit(content: &impl Content, tree: Option<TreeId>, edits: Edits<'_>) -> Result<TreeId> {
    let mut entries: BTreeMap<Bytes, Entry> = match tree {
        Some(tree) if edits.is_empty() => return Ok(tree),
        Some(tree) => content.tree(tree)?.entries().iter().cloned().collect(),
        None => BTreeMap::new(),
    };
    let mut by_name: BTreeMap<&[u8], (Option<&Found>, Edits<'_>)> = BTreeMap::new();
    for (path, state) in edits {
        match path.iter().position(|&b| b == b'/') {
            Some(slash) => by_name.entry(&path[..slash]).or_default().1.push((&path[slash + 1..], state)),
            None => by_name.entry(path).or_default().0 = Some(state),
        }
    }
    for (name, (own, below)) in by_name {
        let old = entries.remove(name);
        let old_tree = old.as_ref().and_then(Entry::tree);
        let needs_dir = below.iter().any(|(_, state)| **state != Found::Absent);
        let new = match (own, old) {
            (Some(&Found::Leaf(Leaf::Dir { mode })), _) | (None, Some(Entry::Dir { mode, .. })) => {
                Some(Entry::Dir { tree: edit(content, old_tree, below)?, mode })
            }
            (Some(Found::Leaf(leaf)), _) => leaf.entry(),
            (Some(Found::Opaque), _) => Some(Entry::Unreadable),
            (Some(Found::Absent), _) => None,
            (None, _) if needs_dir => Some(Entry::Dir { tree: edit(content, None, below)?, mode: 0o755 }),
            (None, old) => old,
        };
        entries.extend(new.map(|entry| (name.into(), entry)));
    }
    content.put_tree(entries.into_iter().collect::<Tree>())
}
