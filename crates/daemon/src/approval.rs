//! Approval by a host. The request names a plan and nothing else, so what is written can only be what was reviewed.

use std::sync::Arc;

use neuron_model::api::{ApiError, ApprovalDoc, ApproveAndApply, ErrorCode, Outcome, PlanStatus};
use neuron_model::{Action, Operation, OperationState, Plan, PlanId, PlanState, Present};

use crate::Answer;
use crate::book::Claim;
use crate::dispatch::Call;
use crate::project::{Locked, Project};
use crate::service::Service;

/// No command line can hold a NUL, so this is nobody's own key.
fn key(plan: PlanId) -> String {
    format!("\0{plan}")
}

fn outcome(plan: &Plan, outcome: Outcome) -> ApprovalDoc {
    ApprovalDoc {
        plan: plan.id,
        outcome,
        replayed: false,
        operation: None,
        reasons: plan.reasons.clone(),
        refusal: None,
    }
}

fn carried_out(plan: &Plan, operation: Operation, replayed: bool) -> ApprovalDoc {
    let state = match operation.state {
        OperationState::Committed => Outcome::Applied,
        OperationState::RolledBack => Outcome::RolledBack,
        OperationState::RecoveryRequired | OperationState::Applying => Outcome::RecoveryRequired,
    };
    ApprovalDoc {
        replayed,
        reasons: operation.reasons.clone(),
        operation: Some(operation.into()),
        ..outcome(plan, state)
    }
}

fn refused(plan: &Plan, error: ApiError) -> Answer<ApprovalDoc> {
    let state = match error.code {
        ErrorCode::Stale => Outcome::Stale,
        ErrorCode::Expired => Outcome::Expired,
        ErrorCode::RecoveryRequired => Outcome::RecoveryRequired,
        _ => return Err(error),
    };
    Ok(ApprovalDoc { refusal: Some(error), ..outcome(plan, state) })
}

impl Service {
    pub fn approve(&self, ApproveAndApply { plan }: ApproveAndApply) -> Answer<ApprovalDoc> {
        self.patiently(&*self.project_of(plan)?, |locked| {
            let plan = locked.named(&plan)?;
            match locked.approval(&plan)? {
                document if document.outcome != Outcome::Unclaimed => Ok(document),
                _ => match locked.carry_out(plan.clone(), Some(&key(plan.id))) {
                    Ok(operation) => Ok(carried_out(&plan, operation, false)),
                    Err(error) => refused(&plan, error),
                },
            }
        })
    }

    pub fn plan_status(&self, PlanStatus { plan }: PlanStatus, call: &Call) -> Answer<ApprovalDoc> {
        let project = self.project_of(plan)?;
        let locked = self.lock_for(&project, call)?;
        let plan = locked.named(&plan)?;
        let (document, live, mut changed) = (locked.approval(&plan)?, locked.live(), Vec::new());
        let is_for_disk =
            |action: &&Action| document.outcome == Outcome::Unclaimed && !plan.history.unsaved.contains(&action.path);
        for action in plan.actions.iter().filter(is_for_disk) {
            changed.extend((!live.look(&action.path)?.is(action.expected.as_ref())).then(|| action.path.clone()));
        }
        if changed.is_empty() { Ok(document) } else { refused(&plan, crate::operations::paths_changed(changed)) }
    }

    /// A plan's hash covers its project.
    fn project_of(&self, plan: PlanId) -> Answer<Arc<Project>> {
        for project in self.all_projects() {
            if self.store.get::<Plan>(project.id, &plan)?.is_some() {
                return Ok(project);
            }
        }
        Err(ApiError::new(ErrorCode::NotFound, format!("no project has a plan {plan}")))
    }
}

impl Locked<'_> {
    /// All that can be said of a plan without looking at its paths. Unlike `apply`, a claim that rolled back is used up.
    fn approval(&self, plan: &Plan) -> Answer<ApprovalDoc> {
        let claimed = self.get::<Claim>(&key(plan.id))?.map(|claim| self.named(&claim.operation)).transpose()?;
        match (self.earlier_outcome(plan, None)?.or(claimed), plan.state) {
            (Some(operation), _) => Ok(carried_out(plan, operation, true)),
            (None, PlanState::Blocked) => Ok(outcome(plan, Outcome::Blocked)),
            (None, PlanState::Empty) => Ok(outcome(plan, Outcome::Empty)),
            (None, PlanState::Ready) => self
                .check_assumptions(plan)
                .map_or_else(|error| refused(plan, error), |()| Ok(outcome(plan, Outcome::Unclaimed))),
        }
    }
}
