//! Takes back several operations in one plan that writes each path once.

use std::collections::BTreeMap;

use neuron_model::{Action, Content, Found, ProjectFiles, RelPath, Result};

use crate::plans::directories;
use crate::plans::outline::{OnDivergence, Outline};
use crate::plans::reconcile::apply_change;

/// Plans to take back `steps`, which are the operations' actions, oldest first.
///
/// Steps at one path form a *run* while each found the path as the step before left it. A gap between runs is somebody
/// else's edit. That blocks an exact rewind. A merging rewind takes back each run by itself, newest first, around that
/// edit.
pub fn rewind(
    content: &impl Content,
    project: &impl ProjectFiles,
    steps: &[Vec<Action>],
    on_divergence: OnDivergence,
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
        let now = project.look(path)?;
        let mut target = Some(now.clone());
        for run in runs.iter().rev() {
            let Some(state) = target else { break };
            target = take_back(content, run, state, on_divergence).map_err(|fault| fault.in_file(path))?;
        }
        outline.plan_path(path, now, target, on_divergence);
    }
    directories::complete(project, outline, on_divergence)
}

/// What `now` becomes when `run` is taken back. That is done one step at a time if it merges, since smaller changes
/// conflict less. Otherwise the run's net change is taken back, since an edit that the run itself later replaced need
/// not merge at all.
fn take_back(
    content: &impl Content,
    run: &[&Action],
    now: Found,
    on_divergence: OnDivergence,
) -> Result<Option<Found>> {
    let (before, after) = (Found::from(run[0].expected.clone()), Found::from(run[run.len() - 1].target.clone()));
    if on_divergence == OnDivergence::Merge && now != after {
        let mut state = Some(now.clone());
        for action in run.iter().rev() {
            let Some(current) = state else { break };
            state = apply_change(
                content,
                &action.target.clone().into(),
                &action.expected.clone().into(),
                &current,
                on_divergence,
            )?;
        }
        if state.is_some() {
            return Ok(state);
        }
    }
    apply_change(content, &after, &before, &now, on_divergence)
}
