//! Takes back several operations in one plan that writes each path once.

use std::collections::BTreeMap;

use neuron_model::{Action, Content, Found, Present, RelPath, Result};

use crate::reconcile::carry;
use crate::{Manner, Outline, shape};

/// `steps` are the operations' actions, oldest first.
///
/// A path folds while each step found it as the step before left it. A gap is somebody else's edit: it blocks an
/// exact rewind, and a merging one takes back each unbroken run by itself, newest first, around that edit.
pub fn rewind(
    content: &impl Content,
    present: &impl Present,
    steps: &[Vec<Action>],
    manner: Manner,
) -> Result<Outline> {
    let mut runs: BTreeMap<&RelPath, Vec<Vec<&Action>>> = BTreeMap::new();
    for action in steps.iter().flatten() {
        let runs = runs.entry(&action.path).or_default();
        match runs.last_mut() {
            Some(run) if run[run.len() - 1].target == action.expected => run.push(action),
            _ => runs.push(vec![action]),
        }
    }
    let mut outline = Outline::default();
    for (path, mut runs) in runs {
        // A run that ends where it began left nothing to take back.
        runs.retain(|run| run[0].expected != run[run.len() - 1].target);
        if runs.is_empty() {
            continue;
        }
        let now = present.look(path)?;
        let mut target = Some(now.clone());
        for run in runs.iter().rev() {
            let Some(state) = target else { break };
            target = take_back(content, run, state, manner).map_err(|fault| fault.in_file(path))?;
        }
        outline.aim(path, now, target, manner);
    }
    shape::settle(present, outline, manner)
}

/// One step at a time if that merges, since smaller changes conflict less; otherwise the run's net change, since an
/// edit that the run itself later replaced need not merge at all.
fn take_back(content: &impl Content, run: &[&Action], now: Found, manner: Manner) -> Result<Option<Found>> {
    let (before, after) = (Found::from(run[0].expected.clone()), Found::from(run[run.len() - 1].target.clone()));
    if manner == Manner::Merge && now != after {
        let mut state = Some(now.clone());
        for action in run.iter().rev() {
            let Some(current) = state else { break };
            state = carry(content, &action.target.clone().into(), &action.expected.clone().into(), &current, manner)?;
        }
        if state.is_some() {
            return Ok(state);
        }
    }
    carry(content, &after, &before, &now, manner)
}
