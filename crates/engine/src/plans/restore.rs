//! The plans that write given content and move no turn: restoring a revision, and saving the person's own edit.

use neuron_journal::Stored;
use neuron_model::{Bytes, Content, Found, Leaf, ProjectFiles, RelPath};
use neuron_planner::{Delta, OnDivergence, Outline, reconcile};
use neuron_worktree::Progress;

use super::planning::carry_over;
use crate::base::Answer;
use crate::base::errors::{not_found, usage};
use crate::editors::buffers::Buffers;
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

/// `base` is the content that the person began to edit, or `None` for a new file.
pub fn save(
    locked: &Locked<'_>,
    buffers: &Buffers<'_>,
    path: RelPath,
    base: Option<Bytes>,
    content: &Bytes,
    on_divergence: OnDivergence,
) -> Answer<Outline> {
    refuse_metadata(locked, std::slice::from_ref(&path))?;
    if path.is_root() {
        return Err(usage(format!("'{path}' is not a file that can be saved")));
    }
    let live = locked.live();
    let mode = match live.look(&path)? {
        Found::Leaf(Leaf::File { mode, .. }) => mode,
        Found::Absent => 0o644,
        _ => return Err(usage(format!("{path} is not a plain file that can be read"))),
    };
    let file =
        |bytes: &Bytes| locked.store().put(bytes).map(|blob| Leaf::File { blob, size: bytes.len() as u64, mode });
    let delta = Delta { path, from: base.as_ref().map(file).transpose()?.into(), to: Found::Leaf(file(content)?) };
    Ok(carry_over(locked, buffers, &live, &[delta], on_divergence)?)
}
