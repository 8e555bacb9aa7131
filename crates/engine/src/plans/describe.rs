//! Plans as clients see them.

use neuron_journal::Durability;
use neuron_model::api::{ActionDoc, PlanDoc};
use neuron_model::{Plan, Result};
use neuron_planner::count_lines;
use neuron_store_db::Store;
use rayon::prelude::*;

use crate::projects::locked::Locked;

/// Keeps the plan for `apply`, `show` and `diff`, and describes it.
pub fn offer(locked: &Locked<'_>, plan: Plan) -> Result<PlanDoc> {
    if locked.project.is_registered() {
        locked.journal.put(Durability::Synced, |edit| edit.put_plan(&plan))?;
    }
    Ok(describe(locked.store(), plan))
}

pub fn describe(store: &Store, plan: Plan) -> PlanDoc {
    // Damage shows when the plan is applied or diffed. It is no reason not to list the paths.
    let sources = plan.history.sources(&plan.actions);
    let actions = sources.par_iter().map(|action| ActionDoc::new(action, count_lines(store, action).unwrap_or(None)));
    PlanDoc {
        id: plan.id,
        verb: plan.verb,
        state: plan.state,
        actions: actions.collect(),
        branch: plan.history.new_branch(),
        git: plan.history.git.iter().map(Into::into).collect(),
        dependencies: plan.history.dependencies,
        thread: plan.history.thread,
        reasons: plan.reasons,
        warnings: plan.history.warnings,
        other_changes: plan.history.other_changes,
        skipped: plan.skipped,
        turns: plan.history.marks,
        operation: plan.operation,
    }
}
