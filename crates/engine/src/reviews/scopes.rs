//! What each kind of scope has to review.

use std::collections::BTreeMap;

use neuron_journal::Journal;
use neuron_model::api::Scope;
use neuron_model::{Action, BlobId, BranchId, Operation, Plan, RelPath, Rev, ThreadName, Turn, TurnId};
use neuron_planner::known_actions;

use super::review::{Contents, Item};
use super::uncommitted::{head_commit, uncommitted};
use crate::access::{between_requests, with_lock};
use crate::base::Answer;
use crate::base::context::Context;
use crate::plans::verbs::rewind::actions_in_order;
use crate::projects::core::Core;
use crate::projects::project::Project;

fn hash(parts: impl serde::Serialize) -> BlobId {
    BlobId::of(&serde_json::to_vec(&parts).unwrap_or_default())
}

fn items(actions: Vec<Action>, turns: &[TurnId]) -> Vec<Item> {
    actions.into_iter().map(|action| Item { action, turns: turns.to_vec(), mixed: false }).collect()
}

/// A hash that costs far less than the scope's items, and changes when they do.
pub fn fingerprint(core: &Core, project: &Project, scope: &Scope, context: &Context) -> Answer<BlobId> {
    match scope {
        &Scope::Turn { turn, revision } => between_requests(core, project, |journal| {
            let turn: Turn = journal.find_unexpired(&turn)?;
            Ok(hash((turn.base, turn.result, revision.unwrap_or(turn.proposal.revision()))))
        }),
        Scope::Branch { thread, .. } => {
            between_requests(core, project, |journal| Ok(hash(journal.thread(thread)?.version)))
        }
        Scope::Plan { plan } => {
            between_requests(core, project, |journal| Ok(hash(journal.find_unexpired::<Plan>(plan)?.id)))
        }
        Scope::Operation { operation } => {
            between_requests(core, project, |journal| Ok(hash(journal.find_unexpired::<Operation>(operation)?.state)))
        }
        Scope::Workspace {} => {
            let commit = head_commit(project)?;
            with_lock(core, project, &[], |locked| {
                Ok(hash((commit, locked.scan_changes(&context.progress)?.listing.tree)))
            })
        }
    }
}

/// The fingerprint is taken first. If the scope changes before its items are read, the review is then merely stale.
pub fn read(core: &Core, project: &Project, scope: &Scope, context: &Context) -> Answer<Contents> {
    let fingerprint = fingerprint(core, project, scope, context)?;
    let items = match scope {
        &Scope::Turn { turn, revision } => between_requests(core, project, |journal| of_turn(journal, turn, revision))?,
        Scope::Branch { thread, branch } => {
            between_requests(core, project, |journal| of_branch(journal, thread, *branch))?
        }
        Scope::Plan { plan } => {
            let plan: Plan = core.journal(project).find_unexpired(plan)?;
            items(
                plan.history.sources(&plan.actions),
                &plan.history.marks.iter().map(|mark| mark.turn).collect::<Vec<_>>(),
            )
        }
        Scope::Operation { operation } => between_requests(core, project, |journal| {
            let operation: Operation = journal.find_unexpired(operation)?;
            let turns = Vec::from_iter(operation.history.marks.iter().map(|mark| mark.turn));
            Ok(items(operation.history.sources(&journal.net_actions(&operation)?), &turns))
        })?,
        Scope::Workspace {} => {
            let (actions, in_use) = uncommitted(core, project, context.cancellation())?;
            return Ok(Contents { fingerprint, items: items(actions, &[]), _in_use: Some(in_use) });
        }
    };
    Ok(Contents { fingerprint, items, _in_use: None })
}

fn of_turn(journal: Journal<'_>, id: TurnId, revision: Option<usize>) -> Answer<Vec<Item>> {
    let turn: Turn = journal.find_unexpired(&id)?;
    let manifest = journal.tree(&journal.resolve(Rev::Revision(id, revision.unwrap_or(turn.proposal.revision())))?)?;
    Ok(items(known_actions(&journal.changes_to(&turn, manifest)?), &[id]))
}

/// The net change of the turns that a branch has in the files.
fn of_branch(journal: Journal<'_>, name: &ThreadName, branch: Option<BranchId>) -> Answer<Vec<Item>> {
    let (thread, family) = (journal.thread(name)?, journal.family(name)?);
    let id = branch.unwrap_or(thread.branch);
    let remembered = journal.applied_on(&journal.find_branch(name, id)?, &family)?;
    let applied = if id == thread.branch && !thread.undecided { family.applied() } else { remembered };

    let mut by_path: BTreeMap<RelPath, Item> = BTreeMap::new();
    for (turn, actions) in
        actions_in_order(journal, family.turns().filter(|turn| applied.binary_search(&turn.id).is_ok()))?
    {
        for Action { path, expected, target } in actions {
            let item = by_path.entry(path.clone()).or_insert_with(|| {
                let unchanged = Action { path, expected: expected.clone(), target: expected.clone() };
                Item { action: unchanged, turns: Vec::new(), mixed: false }
            });
            item.mixed |= item.action.target != expected;
            item.action.target = target;
            item.turns.push(turn);
        }
    }
    Ok(by_path.into_values().filter(|item| item.action.expected != item.action.target).collect())
}
