//! The plan that restores paths from a revision. It moves no turn.

use neuron_journal::Stored;
use neuron_model::{Content, Found, ProjectFiles, RelPath};
use neuron_planner::{Delta, OnDivergence, Outline, reconcile};
use neuron_worktree::Progress;

use crate::base::Answer;
use crate::base::errors::not_found;
use crate::projects::locked::Locked;
use crate::vcs::guard::refuse_metadata;

/// Without `paths`, all that the revision knows of is restored.
pub fn restore(locked: &mut Locked<'_>, rev: &str, paths: Vec<RelPath>, progress: &Progress) -> Answer<Outline> {
    let (store, stored) = (locked.store(), locked.journal.resolve(rev.parse()?)?);
    refuse_metadata(locked, &paths)?;
    for path in &paths {
        let is_known = match &stored {
            Stored::Whole(tree) => store.entry(*tree, path)?.is_some() || locked.live().look(path)? != Found::Absent,
            Stored::Paths(leaves) => leaves.iter().any(|(own, _)| own.is_within(path)),
        };
        if !is_known && !path.is_root() {
            return Err(not_found(format!("{rev} knows nothing of {path}")));
        }
    }
    let scopes = if paths.is_empty() { vec![RelPath::root()] } else { paths };
    let now = locked.scan(progress)?.listing.tree;
    let live = locked.live();
    match stored {
        Stored::Whole(tree) => {
            let mut outline = neuron_planner::restore(store, &live, now, tree, &scopes)?;
            // A history mount on a directory that was empty then is not in the way of the rest.
            outline.reasons.retain(|reason| !reason.path.as_ref().is_some_and(|path| locked.root.leaves_out(path)));
            Ok(outline)
        }
        Stored::Paths(mut leaves) => {
            leaves.retain(|(path, _)| scopes.iter().any(|scope| path.is_within(scope)));
            let mut deltas = Vec::new();
            for (path, leaf) in leaves {
                // An ignored file is never deleted.
                if leaf.is_some() || store.entry(now, &path)?.is_some_and(|entry| entry.leaf().is_some()) {
                    deltas.push(Delta { from: live.look(&path)?, to: leaf.into(), path });
                }
            }
            Ok(reconcile(store, &live, &deltas, OnDivergence::Merge)?)
        }
    }
}
