//! A plan's actions while they are being decided.

use neuron_model::{Action, Found, Reason, ReasonCode, RelPath};

/// What to do about a path that is no longer as the change found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDivergence {
    /// Block the plan as `changed`.
    Exact,
    /// Merge three ways, or block the plan as `conflict`.
    Merge,
    /// Leave the path alone.
    Skip,
}

/// A plan's writes, or what stands in their way.
#[derive(Debug, Default)]
pub struct Outline {
    pub actions: Vec<Action>,
    pub reasons: Vec<Reason>,
    pub skipped: Vec<RelPath>,
}

impl Outline {
    pub(crate) fn refuse(&mut self, path: &RelPath, on_divergence: OnDivergence) {
        match on_divergence {
            OnDivergence::Exact => self.reasons.push(Reason::at(ReasonCode::Changed, path)),
            OnDivergence::Merge => self.reasons.push(Reason::at(ReasonCode::Conflict, path)),
            OnDivergence::Skip => self.skipped.push(path.clone()),
        }
    }

    /// Plans to take `path` from `now` to `target`, or refuses it if there is no target.
    pub(crate) fn plan_path(&mut self, path: &RelPath, now: Found, target: Option<Found>, on_divergence: OnDivergence) {
        match target {
            Some(target) if now.is(target.clone().leaf().as_ref()) => {}
            Some(target) if now != Found::Opaque => {
                self.actions.push(Action { path: path.clone(), expected: now.leaf(), target: target.leaf() });
            }
            _ => self.refuse(path, on_divergence),
        }
    }
}
