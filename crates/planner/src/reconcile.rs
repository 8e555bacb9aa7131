//! Carries recorded changes over to the project as it is now.

use neuron_model::{Action, Content, Found, Present, Reason, ReasonCode, RelPath, Result};

use crate::merge::merge_leaf;
use crate::{Delta, shape};

/// What to do about a path that is no longer as the change found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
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
    pub(crate) fn refuse(&mut self, path: &RelPath, manner: Manner) {
        match manner {
            Manner::Exact => self.reasons.push(Reason::at(ReasonCode::Changed, path)),
            Manner::Merge => self.reasons.push(Reason::at(ReasonCode::Conflict, path)),
            Manner::Skip => self.skipped.push(path.clone()),
        }
    }

    /// Plans to take `path` from `now` to `target`, or refuses it if there is no target.
    pub(crate) fn aim(&mut self, path: &RelPath, now: Found, target: Option<Found>, manner: Manner) {
        match target {
            Some(target) if now.is(target.clone().leaf().as_ref()) => {}
            Some(target) if now != Found::Opaque => {
                self.actions.push(Action { path: path.clone(), expected: now.leaf(), target: target.leaf() });
            }
            _ => self.refuse(path, manner),
        }
    }
}

pub fn reconcile(content: &impl Content, present: &impl Present, deltas: &[Delta], manner: Manner) -> Result<Outline> {
    let mut outline = Outline::default();
    for delta in deltas {
        let now = present.look(&delta.path)?;
        let target =
            carry(content, &delta.from, &delta.to, &now, manner).map_err(|fault| fault.in_file(&delta.path))?;
        outline.aim(&delta.path, now, target, manner);
    }
    shape::settle(present, outline, manner)
}

/// What `now` becomes when the change from `from` to `to` is made to it; `None` if it cannot be.
pub(crate) fn carry(
    content: &impl Content,
    from: &Found,
    to: &Found,
    now: &Found,
    manner: Manner,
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
    if manner != Manner::Merge || *from == Found::Opaque {
        return Ok(None);
    }
    let [from, to, now] = [from, to, now].map(|side| side.clone().leaf());
    Ok(merge_leaf(content, from.as_ref(), now.as_ref(), to.as_ref())?.map(Found::from))
}
