//! What a turn proposes: its own changes, those that it carries, and what the person has resolved since.

use std::time::SystemTime;

use neuron_model::{
    Content, Found, Landing, Operation, ProjectFiles, RelPath, Result, Revision, RevisionCause, Route, TreeId, Turn,
};
use neuron_planner::{Delta, Outline, diff, edit_tree};

use crate::journal::Journal;

/// The change at `path` among `deltas`, which are sorted by path.
pub fn delta_at<'a>(deltas: &'a [Delta], path: &RelPath) -> Option<&'a Delta> {
    deltas.binary_search_by(|delta| delta.path.cmp(path)).ok().map(|at| &deltas[at])
}

pub fn add_revision(turn: &mut Turn, cause: RevisionCause, paths: Vec<RelPath>, manifest: TreeId) {
    turn.proposal.revisions.push(Revision { cause, paths, manifest, made: SystemTime::now().into() });
}

/// The turn's files that `outline` would leave otherwise than the turn did, without those that `outline` refuses.
pub fn merged_files(
    turn: &Turn,
    original: &[Delta],
    outline: &Outline,
    present: &impl ProjectFiles,
) -> Result<Vec<(RelPath, Found)>> {
    let mut refused: Vec<_> = outline.reasons.iter().filter_map(|reason| reason.path.as_ref()).collect();
    refused.sort();
    let mut files = Vec::new();
    for Delta { path, to, .. } in original.iter().filter(|delta| refused.binary_search(&&delta.path).is_err()) {
        let after = match outline.actions.binary_search_by(|action| action.path.cmp(path)) {
            Ok(at) => outline.actions[at].target.clone().into(),
            Err(_) => present.look(path)?,
        };
        let is_carried = turn.proposal.carried.binary_search_by(|shift| shift.path.cmp(path)).is_ok();
        if !after.is_dir() && (after != *to || is_carried) {
            files.push((path.clone(), after));
        }
    }
    Ok(files)
}

impl Journal<'_> {
    /// The changes from the turn's base to `manifest`, with those that the turn carries at other paths. Sorted.
    pub fn changes_to(&self, turn: &Turn, manifest: TreeId) -> Result<Vec<Delta>> {
        let mut deltas = diff(self.store(), turn.base, manifest)?;
        deltas.extend(turn.proposal.carried.iter().cloned().map(Delta::from));
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        deltas.dedup_by(|a, b| a.path == b.path);
        Ok(deltas)
    }

    /// The turn's changes as they were captured.
    pub fn captured_changes(&self, turn: &Turn) -> Result<Vec<Delta>> {
        self.changes_to(turn, turn.result)
    }

    /// `original`, with each resolution whose file the person has not changed again.
    pub fn with_resolutions(&self, turn: &Turn, original: &[Delta], present: &impl ProjectFiles) -> Result<Vec<Delta>> {
        let mut deltas = original.to_vec();
        for resolution in &turn.proposal.resolutions {
            if let Ok(at) = deltas.binary_search_by(|delta| delta.path.cmp(&resolution.path))
                && present.look(&resolution.path)? == resolution.from
            {
                deltas[at] = resolution.clone().into();
            }
        }
        Ok(deltas)
    }

    /// What an operation records of the turn that it publishes with `outline`.
    pub fn landing(
        &self,
        turn: &Turn,
        original: &[Delta],
        outline: &Outline,
        present: &impl ProjectFiles,
    ) -> Result<Landing> {
        let manifest = edit_tree(self.store(), Some(turn.result), &merged_files(turn, original, outline, present)?)?;
        Ok(Landing { manifest, revision: turn.proposal.revision(), excluded: Vec::new() })
    }

    /// Records the content with which `operation` has just put the turn into the project.
    pub(crate) fn note_landing(&self, turn: &mut Turn, operation: &Operation) {
        let manifest = match &operation.history.landing {
            Some(Landing { manifest, excluded, .. }) => {
                if !excluded.is_empty() {
                    add_revision(turn, RevisionCause::Exclude, excluded.clone(), *manifest);
                }
                // An editor's hook may have written something else.
                let written = operation.actions_where(|receipt| receipt.route == Route::Editor && receipt.saved);
                let files: Vec<_> = written.into_iter().map(|action| (action.path, action.target.into())).collect();
                edit_tree(self.store(), Some(*manifest), &files)
            }
            None => self.put_back(turn, operation),
        };
        match manifest {
            Ok(manifest) if operation.skipped.is_empty() => {
                if manifest != turn.content() {
                    turn.proposal.landed = Some(manifest);
                }
            }
            // Nobody can say what is in the project, and that must not fail the operation.
            _ => turn.proposal.checks.clear(),
        }
    }

    /// The turn's content after a reapply or redo, which may have merged it.
    fn put_back(&self, turn: &Turn, operation: &Operation) -> Result<TreeId> {
        let mut files = Vec::new();
        for action in operation.receipts.iter().map(|receipt| &receipt.action).filter(|action| !action.targets_dir()) {
            if self.store().entry(turn.content(), &action.path)?.and_then(|entry| entry.leaf()) != action.target {
                files.push((action.path.clone(), action.target.clone().into()));
            }
        }
        edit_tree(self.store(), Some(turn.content()), &files)
    }
}
