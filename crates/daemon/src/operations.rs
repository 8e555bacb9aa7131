//! Applying plans: each commits once, and whoever lost an answer can ask again.

use std::sync::atomic::Ordering::SeqCst;
use std::time::SystemTime;

use neuron_apply::{ApplyError, Direct, Site};
use neuron_model::api::{ApiError, ApplyPlan, Dismiss, Document, ErrorCode, OperationDoc, Perform, Verify};
use neuron_model::lifecycle::Phase;
use neuron_model::{Fault, OpId, Operation, OperationState, Plan, PlanState, RelPath, StackMove, Turn, Verb};
use neuron_store_db::Flaw;

use crate::Answer;
use crate::book::{Claim, Durability};
use crate::dispatch::Call;
use crate::history::event_of;
use crate::project::Locked;
use crate::service::Service;

fn stale(why: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Stale, format!("the plan is stale: {why}"))
        .hint("nothing was written; make the plan again")
}

pub fn paths_changed(paths: Vec<RelPath>) -> ApiError {
    stale("these paths have changed").paths(paths)
}

impl Service {
    pub fn apply(&self, ApplyPlan { place, plan, key }: ApplyPlan) -> Answer<Document> {
        self.patiently(&*self.locate(&place, false)?, |locked| {
            let (plan, key) = (locked.plan(&plan)?, key.as_deref());
            if let Some(earlier) = locked.earlier_outcome(&plan, key)? {
                return Ok(Document::Operation(OperationDoc { replayed: true, ..earlier.into() }));
            }
            if plan.state != PlanState::Ready {
                return Ok(Document::Plan(locked.describe(plan)));
            }
            locked.check_assumptions(&plan)?;
            Ok(Document::Operation(locked.carry_out(plan, key)?.into()))
        })
    }

    pub fn perform(&self, Perform { place, wish }: Perform, call: &Call) -> Answer<Document> {
        self.patiently(&*self.locate_for(&place, &wish)?, |locked| {
            Ok(match locked.plan_wish(&place, wish.clone(), &call.progress)? {
                plan if plan.state == PlanState::Ready => Document::Operation(locked.carry_out(plan, None)?.into()),
                plan => Document::Plan(locked.offer(plan)?),
            })
        })
    }

    pub fn verify(&self, Verify { place, operation }: Verify, call: &Call) -> Answer<OperationDoc> {
        self.with_lock_for(&place, call, |locked| {
            locked.amend(operation, |operation| {
                if operation.state != OperationState::Committed {
                    let message = format!("{} did not commit, so there is nothing to verify", operation.id);
                    return Err(ApiError::new(ErrorCode::InvalidState, message));
                }
                operation.verification =
                    Some(neuron_apply::verify_until(&locked.root, operation, &locked.cancellation)?);
                Ok(())
            })
        })
    }

    pub fn dismiss(&self, Dismiss { place, operation }: Dismiss) -> Answer<OperationDoc> {
        self.with_lock(&place, |locked| {
            locked.amend(operation, |operation| {
                operation.dismissed = true;
                Ok(())
            })
        })
    }
}

impl Locked<'_> {
    pub fn site(&self) -> Site<'_> {
        Site { root: &self.root, store: self.store, project: self.book.project, seam: &Direct }
    }

    fn amend(&self, id: OpId, change: impl FnOnce(&mut Operation) -> Answer<()>) -> Answer<OperationDoc> {
        let mut operation = self.find(&id)?;
        change(&mut operation)?;
        self.write(Durability::Synced, |edit| {
            edit.put_operation(&operation);
            Ok(())
        })?;
        Ok(operation.into())
    }

    /// The answer that this request already has. A plan that rolled back may be tried again, but not with its key.
    pub fn earlier_outcome(&self, plan: &Plan, key: Option<&str>) -> Answer<Option<Operation>> {
        match key.map(|key| self.get::<Claim>(key)).transpose()?.flatten() {
            Some(claim) if claim.plan == plan.id => return Ok(Some(self.named(&claim.operation)?)),
            Some(claim) => {
                let message = format!("that key was used for plan {:.12} ({})", claim.plan, claim.operation);
                return Err(
                    ApiError::new(ErrorCode::IdempotencyKeyConflict, message).hint("use a new key for each plan")
                );
            }
            None => {}
        }
        let earlier = plan.operation.map(|id| self.named::<Operation>(&id)).transpose()?;
        let earlier = earlier.filter(|operation| operation.state != OperationState::RolledBack);
        if let Some((key, operation)) = key.zip(earlier.as_ref()) {
            self.write(Durability::Synced, |edit| {
                edit.put(key, &Claim { plan: plan.id, operation: operation.id });
                Ok(())
            })?;
        }
        Ok(earlier)
    }

    /// Paths are checked when they are written; this is the rest of what a plan assumes.
    pub fn check_assumptions(&self, plan: &Plan) -> Answer<()> {
        let history = &plan.history;
        match history.stack {
            StackMove::Settle(id) if !self.agenda()?.recovery.contains(&id) => {
                return Err(stale(format!("{id} is settled")));
            }
            StackMove::Settle(_) => {}
            _ => self.refuse_if_torn()?,
        }
        if plan.expired || plan.is_too_old(SystemTime::now().into()) {
            return Err(ApiError::new(ErrorCode::Expired, "the plan has expired").hint("make the plan again"));
        }
        for mark in &history.marks {
            let Turn { phase, proposal, .. } = self.named(&mark.turn)?;
            let is_revised = history.landing.as_ref().is_some_and(|landing| landing.revision != proposal.revision());
            if is_revised
                || phase.on(event_of(mark)).is_none()
                || (plan.verb == Verb::Accept && phase == Phase::Reverted)
            {
                return Err(stale(format!("{} is no longer as it was", mark.turn)));
            }
        }
        if self.has_switched_branch_since(history) {
            return Err(stale("git is on another branch"));
        }
        let unsaved: Vec<_> = plan
            .actions
            .iter()
            .map(|action| &action.path)
            .filter(|path| self.project.desk.lock().is_unsaved(path))
            .cloned()
            .collect();
        if !unsaved.is_empty() {
            return Err(stale("these paths have unsaved text in an editor").paths(unsaved));
        }

        let version = self.thread(&history.thread)?.version;
        let has_new_turn = matches!(plan.verb, Verb::Rewind | Verb::Align) && self.blocker(&history.thread)?.is_some();
        let family = history.rewinds.map(|first| self.family(&history.thread, first)).transpose()?;
        let has_new_child = family.is_some_and(|family| {
            family.is_at_work() || (!history.marks.is_empty() && family.applied().len() != history.marks.len())
        });
        if has_new_turn || has_new_child || history.thread_version.is_some_and(|assumed| assumed != version) {
            return Err(stale(format!("thread {} has moved on", history.thread)));
        }
        Ok(())
    }

    /// The one way a project is written.
    pub fn carry_out(&self, mut plan: Plan, key: Option<&str>) -> Answer<Operation> {
        let mut targets = plan.actions.iter().filter_map(|action| Some((&action.path, action.new_leaf()?.hash()?)));
        if let Some((path, blob)) = targets.find(|(_, blob)| self.store.flaw(*blob) == Some(Flaw::Purged)) {
            return Err(ApiError::from(Fault::Purged(blob)).paths(vec![path.clone()]));
        }
        let routes = self.route(&plan)?;
        let (id, actions) = (OpId(self.last_number::<Operation>()? + 1), plan.actions.iter().cloned());
        let mut operation =
            Operation::new(id, plan.id, plan.verb, plan.history.clone(), actions, SystemTime::now().into());
        operation.skipped.clone_from(&plan.skipped);
        self.prepare_handover(&mut operation, &routes)?;
        plan.operation = Some(operation.id);
        let book = self.book;
        let chronicle = |operation: &Operation, batch: &mut _| {
            book.edit(batch, |edit| {
                // The plan and the key are claimed together with the intent.
                if operation.state == OperationState::Applying {
                    edit.put(&plan.id, &plan);
                    key.inspect(|key| edit.put(*key, &Claim { plan: plan.id, operation: operation.id }));
                }
                edit.chronicle(operation)
            })
        };
        self.project.busy.store(true, SeqCst);
        let hand_over = |operation: &mut Operation| self.hand_over(operation, &routes);
        let applied = neuron_apply::apply_with(self.site(), &mut operation, &chronicle, &hand_over);
        self.tell_reloads(routes);
        self.look_afresh();
        self.project.unsettled.fetch_or(!matches!(applied, Ok(true) | Err(ApplyError::Stale(_))), SeqCst);
        self.project.busy.store(false, SeqCst);
        match applied {
            Ok(_) => Ok(operation),
            Err(ApplyError::Stale(paths)) => Err(paths_changed(paths)),
            Err(ApplyError::Fault(fault)) => Err(fault.into()),
            Err(ApplyError::Unsettled(fault)) if operation.state == OperationState::RolledBack => Err(fault.into()),
            Err(ApplyError::Unsettled(fault)) => {
                let message = format!(
                    "{} has written to the project, and its outcome could not be recorded: {fault}",
                    operation.id
                );
                Err(ApiError::new(ErrorCode::RecoveryRequired, message)
                    .hint("mend the cause; `neuron-store status` then settles it"))
            }
        }
    }
}
