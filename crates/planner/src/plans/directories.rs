//! Makes per-path actions add up to a tree: every target needs its parents, and a directory goes only when empty.

use std::collections::{BTreeMap, HashMap};

use neuron_model::{Action, Found, Leaf, ProjectFiles, RelPath, Result};

use crate::plans::outline::{OnDivergence, Outline};

/// Drops the removal of each directory that will not be empty, and adds the parents that targets lack. An action that
/// cannot be made for either reason is refused.
pub fn complete(project: &impl ProjectFiles, mut outline: Outline, on_divergence: OnDivergence) -> Result<Outline> {
    let mut actions: BTreeMap<RelPath, Action> =
        outline.actions.drain(..).map(|action| (action.path.clone(), action)).collect();

    // Deepest first, because a directory that stays keeps its parent too.
    let leaving = actions.values().rev().filter(|action| action.expects_dir() && !action.targets_dir());
    for dir in leaving.map(|action| action.path.clone()).collect::<Vec<_>>() {
        let goes = |name: &[u8]| actions.get(&dir.join(name)).is_some_and(|action| action.target.is_none());
        let emptied = project.names(&dir)?.is_some_and(|names| names.iter().all(|name| goes(name)));
        if !emptied && actions.remove(&dir).is_some_and(|action| action.target.is_some()) {
            outline.refuse(&dir, on_divergence);
        }
    }

    let mut known = HashMap::new();
    let arriving = actions.values().filter(|action| action.target.is_some());
    for path in arriving.map(|action| action.path.clone()).collect::<Vec<_>>() {
        if !will_be_dir(project, &mut actions, &mut known, path.parent())? {
            actions.remove(&path);
            outline.refuse(&path, on_divergence);
        }
    }

    outline.actions = actions.into_values().collect();
    outline.reasons.sort();
    outline.skipped.sort();
    Ok(outline)
}

/// Whether `dir` will be a directory. One that the person removed is made again, by a new action. Nothing is replaced
/// to make one.
fn will_be_dir(
    project: &impl ProjectFiles,
    actions: &mut BTreeMap<RelPath, Action>,
    known: &mut HashMap<RelPath, bool>,
    dir: RelPath,
) -> Result<bool> {
    if dir.is_root() {
        return Ok(true);
    }
    if let Some(action) = actions.get(&dir) {
        return Ok(action.targets_dir());
    }
    if let Some(&answer) = known.get(&dir) {
        return Ok(answer);
    }
    let answer = match project.look(&dir)? {
        Found::Absent if will_be_dir(project, actions, known, dir.parent())? => {
            let make = Action { path: dir.clone(), expected: None, target: Some(Leaf::Dir { mode: 0o755 }) };
            actions.insert(dir.clone(), make);
            true
        }
        found => found.is_dir(),
    };
    known.insert(dir, answer);
    Ok(answer)
}
