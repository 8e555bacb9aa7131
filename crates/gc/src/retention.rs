//! Which of a project's records keep their content.

use std::collections::HashSet;
use std::time::Duration;

use neuron_model::lifecycle::Phase;
use neuron_model::{
    OpId, Operation, OperationState, Output, Plan, PlanId, ProjectId, Result, Snapshot, SnapshotId, Time, Turn, TurnId,
};
use neuron_store_db::{Batch, Store};

use crate::{Reference, Refers};

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub now: Time,
    /// Either rule keeps a record.
    pub keep_for: Duration,
    pub keep_last: u64,
    /// To meet a size budget: neither rule keeps what is older than this, but for the newest of each kind.
    pub not_before: Time,
}

impl Policy {
    /// `rank` counts from the newest record of its kind, which has 0.
    fn keeps(&self, rank: usize, made: Time) -> bool {
        let is_young = !self.keep_for.is_zero() && made.plus(self.keep_for) > self.now;
        (is_young || (rank as u64) < self.keep_last) && (rank == 0 || made >= self.not_before)
    }
}

/// What a policy makes of one project.
#[derive(Default)]
pub struct Selection {
    /// Marks as expired the records that newly are.
    pub batch: Batch,
    /// How many turns, snapshots and operations those are.
    pub expired: u64,
    /// What the other records need, each with the record's id.
    pub kept: Vec<(String, Vec<Reference>)>,
    /// What the pinned ones among them need.
    pub pinned: Vec<Reference>,
    /// What views keep of their scratch in packs. The caller adds it.
    pub scratch: Vec<Reference>,
    /// When each record was made that only the policy keeps.
    pub optional: Vec<Time>,
    pub kept_turns: HashSet<TurnId>,
}

impl Selection {
    /// Returns whether the record expires now.
    fn judge(
        &mut self,
        id: impl ToString,
        record: &impl Refers,
        (is_root, by_policy): (bool, bool),
        made: Time,
    ) -> bool {
        if is_root || by_policy {
            self.kept.push((id.to_string(), record.references()));
            self.optional.extend((!is_root).then_some(made));
        }
        self.expired += u64::from(!is_root && !by_policy);
        !is_root && !by_policy
    }
}

/// The caller holds the project's lock until it has committed the batch, or dropped it.
pub fn select(store: &Store, project: ProjectId, policy: &Policy) -> Result<Selection> {
    let mut selection = Selection::default();
    for (rank, snapshot) in store.newest::<Snapshot>(project).enumerate() {
        let snapshot = snapshot?;
        let rules = (snapshot.pinned || snapshot.id == SnapshotId(1), policy.keeps(rank, snapshot.taken));
        selection.pinned.extend(snapshot.references().into_iter().filter(|_| snapshot.pinned));
        if !snapshot.expired && selection.judge(snapshot.id, &snapshot, rules, snapshot.taken) {
            selection.batch.put(project, &snapshot.id, &Snapshot { expired: true, ..snapshot.clone() });
        }
    }

    // A turn is taken back through its operations, so they last as long as it does.
    let mut needed: HashSet<OpId> = HashSet::new();
    for (rank, turn) in store.newest::<Turn>(project).enumerate() {
        let turn = turn?;
        let rules =
            (turn.pinned || turn.phase.is_pending() || turn.phase == Phase::Partial, policy.keeps(rank, turn.started));
        selection.pinned.extend(turn.references().into_iter().filter(|_| turn.pinned));
        if turn.expired {
            continue;
        } else if selection.judge(turn.id, &turn, rules, turn.started) {
            selection.batch.put(project, &turn.id, &Turn { expired: true, ..turn.clone() });
            selection.batch.delete::<Output>(project, &turn.id);
        } else {
            needed.extend(turn.operation.into_iter().chain(turn.last_move));
            selection.kept_turns.insert(turn.id);
        }
    }

    let mut kept_plans: HashSet<PlanId> = HashSet::new();
    for (rank, operation) in store.newest::<Operation>(project).enumerate() {
        let operation = operation?;
        let unfinished = matches!(operation.state, OperationState::Applying | OperationState::RecoveryRequired);
        let is_root =
            unfinished || needed.contains(&operation.id) || (!operation.rescued.is_empty() && !operation.dismissed);
        if operation.expired {
            continue;
        } else if selection.judge(
            operation.id,
            &operation,
            (is_root, policy.keeps(rank, operation.started)),
            operation.started,
        ) {
            selection.batch.put(project, &operation.id, &Operation { expired: true, ..operation.clone() });
        } else {
            kept_plans.insert(operation.plan);
        }
    }

    for plan in store.newest::<Plan>(project) {
        let plan = plan?;
        let attempt = plan.operation.map(|id| store.get::<Operation>(project, &id)).transpose()?.flatten();
        let is_used = attempt.is_some_and(|operation| operation.state != OperationState::RolledBack);
        if !plan.expired && (kept_plans.contains(&plan.id) || (!is_used && !plan.is_too_old(policy.now))) {
            selection.kept.push((plan.id.to_string(), plan.references()));
        } else if !plan.expired {
            // The rest stays, so that applying it again still gives its outcome.
            selection.batch.put(project, &plan.id, &Plan { expired: true, actions: Vec::new(), ..plan.clone() });
        }
    }
    Ok(selection)
}
