//! Makes per-path actions add up to a tree: every target needs its parents, and a directory goes only when empty.

use std::collections::{BTreeMap, HashMap};

use neuron_model::{Action, Found, Leaf, Present, RelPath, Result};

use crate::{Manner, Outline};

pub fn settle(present: &impl Present, mut outline: Outline, manner: Manner) -> Result<Outline> {
    let mut actions: BTreeMap<RelPath, Action> =
        outline.actions.drain(..).map(|action| (action.path.clone(), action)).collect();

    // Deepest first, because a directory that stays keeps its parent too.
    let leaving = actions.values().rev().filter(|action| action.expects_dir() && !action.targets_dir());
    for dir in leaving.map(|action| action.path.clone()).collect::<Vec<_>>() {
        let goes = |name: &[u8]| actions.get(&dir.join(name)).is_some_and(|action| action.target.is_none());
        let emptied = present.names(&dir)?.is_some_and(|names| names.iter().all(|name| goes(name)));
        if !emptied && actions.remove(&dir).is_some_and(|action| action.target.is_some()) {
            outline.refuse(&dir, manner);
        }
    }

    let mut known = HashMap::new();
    let arriving = actions.values().filter(|action| action.target.is_some());
    for path in arriving.map(|action| action.path.clone()).collect::<Vec<_>>() {
        if !provide(present, &mut actions, &mut known, path.parent())? {
            actions.remove(&path);
            outline.refuse(&path, manner);
        }
    }

    outline.actions = actions.into_values().collect();
    outline.reasons.sort();
    outline.skipped.sort();
    Ok(outline)
}

/// Whether `dir` will be a directory. One that the person removed is made again; nothing is replaced to make one.
fn provide(
    present: &impl Present,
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
    let answer = match present.look(&dir)? {
        Found::Absent if provide(present, actions, known, dir.parent())? => {
            let make = Action { path: dir.clone(), expected: None, target: Some(Leaf::Dir { mode: 0o755 }) };
            actions.insert(dir.clone(), make);
            true
        }
        found => found.is_dir(),
    };
    known.insert(dir, answer);
    Ok(answer)
}
