//! Carries recorded changes over to the project as it is now.

use neuron_model::{Content, Found, ProjectFiles, Result};

use crate::merge::{Outcome, merge_sides};
use crate::plans::directories;
use crate::plans::outline::{OnDivergence, Outline};
use crate::trees::diff::Delta;

/// The actions that make `deltas` to the project as it is now, or the reasons why they cannot be made.
pub fn reconcile(
    content: &impl Content,
    project: &impl ProjectFiles,
    deltas: &[Delta],
    on_divergence: OnDivergence,
) -> Result<Outline> {
    let mut outline = Outline::default();
    for delta in deltas {
        let now = project.look(&delta.path)?;
        let target = apply_change(content, &delta.from, &delta.to, &now, on_divergence)
            .map_err(|fault| fault.in_file(&delta.path))?;
        outline.plan_path(&delta.path, now, target, on_divergence);
    }
    directories::complete(project, outline, on_divergence)
}

/// What `now` becomes when `delta` is merged into it. `None` if the two conflict.
pub fn merge_change(content: &impl Content, delta: &Delta, now: &Found) -> Result<Option<Found>> {
    apply_change(content, &delta.from, &delta.to, now, OnDivergence::Merge)
}

/// What `now` becomes when the change from `from` to `to` is made to it; `None` if it cannot be.
pub(crate) fn apply_change(
    content: &impl Content,
    from: &Found,
    to: &Found,
    now: &Found,
    on_divergence: OnDivergence,
) -> Result<Option<Found>> {
    if *now == Found::Opaque || *to == Found::Opaque {
        return Ok(None);
    }
    // A directory's permission bits stand in the way only of a change to those bits.
    if now == from || now == to || (now.is_dir() && from.is_dir() && !to.is_dir()) {
        return Ok(Some(to.clone()));
    }
    if now.is_dir() && to.is_dir() && !from.is_dir() {
        return Ok(Some(now.clone()));
    }
    if on_divergence != OnDivergence::Merge || *from == Found::Opaque {
        return Ok(None);
    }
    let [from, to, now] = [from, to, now].map(|side| side.clone().leaf());
    Ok(match merge_sides(content, [from.as_ref(), now.as_ref(), to.as_ref()], None)? {
        Outcome::Merged(leaf) => Some(leaf.into()),
        Outcome::Conflict | Outcome::Unmergeable(_) => None,
    })
}
