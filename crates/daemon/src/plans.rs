//! Naming, keeping and presenting plans.

use std::sync::Arc;
use std::time::SystemTime;

use neuron_model::api::{ActionDoc, MakePlan, Place, PlanDoc, PlanRequest};
use neuron_model::{
    Found, History, Operation, Plan, PlanId, PlanState, Reason, ReasonCode, Result, StackMove, Turn, Verb,
};
use neuron_planner::{Delta, Outline, count_lines};
use rayon::prelude::*;

use crate::Answer;
use crate::book::{Book, Durability};
use crate::dispatch::Call;
use crate::project::{Locked, NO_PROJECT, Project};
use crate::service::Service;

impl Book<'_> {
    pub fn name_plan(
        &self,
        verb: Verb,
        Outline { actions, reasons, skipped }: Outline,
        history: History,
    ) -> Result<Plan> {
        // With nothing to write, history may still have to catch up with the files: undo must not get stuck on a
        // change that the person has already taken back by hand.
        let makes_history = !history.marks.is_empty() || history.switch.is_some() || history.stack != StackMove::Push;
        let state = match () {
            () if !reasons.is_empty() => PlanState::Blocked,
            () if actions.is_empty() && !makes_history => PlanState::Empty,
            () => PlanState::Ready,
        };
        // The count of operations makes the same wish a new plan once anything has been applied.
        let identity = (self.project, self.last_number::<Operation>()?, verb, &actions, &reasons, &skipped, &history);
        let id = PlanId::of(&serde_json::to_vec(&identity).unwrap_or_default());
        Ok(Plan {
            id,
            verb,
            state,
            actions,
            reasons,
            skipped,
            history,
            made: SystemTime::now().into(),
            operation: None,
            expired: false,
        })
    }

    /// Keeps the plan for `apply`, `show` and `diff`, and describes it.
    pub fn offer(&self, plan: Plan) -> Result<PlanDoc> {
        if self.project != NO_PROJECT {
            self.write(Durability::Synced, |edit| {
                edit.put(&plan.id, &plan);
                Ok(())
            })?;
        }
        Ok(self.describe(plan))
    }

    pub fn describe(&self, plan: Plan) -> PlanDoc {
        // Damage shows when the plan is applied or diffed; it is no reason not to list the paths.
        let actions = plan
            .actions
            .par_iter()
            .map(|action| ActionDoc::new(action, count_lines(self.store, action).unwrap_or(None)));
        PlanDoc {
            id: plan.id,
            verb: plan.verb,
            state: plan.state,
            actions: actions.collect(),
            branch: plan.history.new_branch(),
            thread: plan.history.thread,
            reasons: plan.reasons,
            warnings: plan.history.warnings,
            skipped: plan.skipped,
            turns: plan.history.marks,
            operation: plan.operation,
        }
    }
}

impl Locked<'_> {
    /// The turn's own changes, with the permission bits that the project's filesystem will show. Bits that it cannot
    /// keep are then neither a conflict nor a reason for review.
    pub fn original_as_kept(&self, turn: &Turn) -> Result<Vec<Delta>> {
        let mut deltas = self.original(turn)?;
        let made = deltas.iter().filter(|delta| delta.to.is_dir() && !delta.from.is_dir());
        let made = made.map(|delta| delta.path.clone()).collect();
        let targets = deltas.iter_mut().filter_map(|Delta { path, to, .. }| match to {
            Found::Leaf(leaf) => Some((&*path, leaf)),
            _ => None,
        });
        neuron_apply::fit_modes(&self.root, made, targets)?;
        Ok(deltas)
    }

    /// Changes the outline's targets to what the project's filesystem will hold, and blocks it where that is nothing.
    pub fn fit_to_filesystem(&self, outline: &mut Outline, history: &History) -> Result<()> {
        let unfit = neuron_apply::fit(&self.root, &mut outline.actions)?;
        if matches!(history.stack, StackMove::Settle(_)) {
            // Nothing may block `finish` and `rollback`, since the project takes no other plan until one has run.
            outline.skipped.extend(unfit);
        } else {
            outline.reasons.extend(unfit.iter().map(|path| Reason::at(ReasonCode::Filesystem, path)));
        }
        Ok(())
    }
}

impl Service {
    pub fn plan(&self, MakePlan { place, wish }: MakePlan, call: &Call) -> Answer<PlanDoc> {
        let project = self.locate_for(&place, &wish)?;
        let mut locked = self.lock(&project)?;
        let plan = locked.plan_wish(&place, wish, &call.progress)?;
        Ok(locked.offer(plan)?)
    }

    /// A save is the one verb that can write where there is no history yet, so it makes the directory a project.
    pub fn locate_for(&self, place: &Place, wish: &PlanRequest) -> Answer<Arc<Project>> {
        self.locate(place, matches!(wish, PlanRequest::Save { .. }))
    }
}
