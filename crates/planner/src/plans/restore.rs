//! Makes paths as a stored tree has them, whoever changed them since.

use neuron_model::{Content, Entry, Found, ProjectFiles, RelPath, Result, TreeId};

use crate::plans::directories;
use crate::plans::outline::{OnDivergence, Outline};

/// Plans to make `scopes` and all below them as in `wanted`. `snapshot` is the project now.
///
/// What `wanted` borrowed or could not read is left alone, and so is whatever is ignored or unreadable now, unless
/// `wanted` has content for that very path.
pub fn restore(
    content: &impl Content,
    project: &impl ProjectFiles,
    snapshot: TreeId,
    wanted: TreeId,
    scopes: &[RelPath],
) -> Result<Outline> {
    let mut outline = Outline::default();
    let mut waiting = vec![(RelPath::root(), Some(snapshot), Some(wanted))];
    while let Some((dir, have, want)) = waiting.pop() {
        if have == want {
            continue;
        }
        let (have, want) = (content.tree_or_empty(have)?, content.tree_or_empty(want)?);
        for (name, had, entry) in have.beside(&want) {
            let unknown = |entry: Option<&Entry>| entry.is_some_and(|entry| entry.leaf().is_none());
            if had == entry || unknown(entry) || (unknown(had) && entry.is_none()) {
                continue;
            }
            let path = dir.join(name);
            let inside = scopes.iter().any(|scope| path.is_within(scope));
            if !inside && !scopes.iter().any(|scope| scope.is_within(&path)) {
                continue;
            }
            let (now, target) = (project.look(&path)?, Found::from(entry.and_then(Entry::leaf)));
            // Above a scope only a missing directory is ours to make.
            let leads_there = || -> Result<bool> {
                let mut below = scopes.iter().filter(|scope| scope.is_within(&path));
                below.try_fold(false, |any, scope| Ok(any || content.entry(wanted, scope)?.is_some()))
            };
            if inside || (now == Found::Absent && target.is_dir() && leads_there()?) {
                outline.plan_path(&path, now, Some(target), OnDivergence::Merge);
            }
            waiting.push((path, had.and_then(Entry::tree), entry.and_then(Entry::tree)));
        }
    }
    directories::complete(project, outline, OnDivergence::Merge)
}
