//! Requests for what a turn, an operation or a plan changes, or for what differs between two revisions.

use std::collections::HashMap;

use neuron_journal::{Journal, Stored};
use neuron_model::api::*;
use neuron_model::{Action, Id, Leaf, Operation, Plan, ProjectFiles, Result, Rev, Turn, TurnId};
use neuron_planner::{Delta, count_lines, known_actions, summarise, write_patch};
use neuron_worktree::HiddenPaths;
use rayon::prelude::*;

use crate::access::{read, with_lock_at};
use crate::base::Answer;
use crate::base::context::Context;
use crate::engine::Engine;
use crate::projects::core::Core;
use crate::projects::readers::InUse;
use crate::turns::capture::written_so_far;

pub fn diff(engine: &Engine, request: Diff, context: &Context) -> Answer<()> {
    let (actions, _in_use) = changes(&engine.core, request, context)?;
    Ok(context.send(|out| write_patch(&**engine.core.store(), &actions, out))?)
}

pub fn stat(engine: &Engine, DiffStat { place, from, to, paths }: DiffStat, context: &Context) -> Answer<DiffStatDoc> {
    let (actions, _in_use) = changes(&engine.core, Diff { place, from, to, hide: Vec::new(), paths }, context)?;
    let by_path: HashMap<_, _> = actions.iter().map(|action| (&action.path, action)).collect();
    let files =
        summarise(&actions.iter().cloned().map(Delta::from).collect::<Vec<_>>()).into_par_iter().map(|change| {
            let lines =
                if change.from.is_none() { count_lines(&**engine.core.store(), by_path[&change.path])? } else { None };
            Ok(FileStat { path: change.path, kind: change.kind, from: change.from, lines })
        });
    Ok(DiffStatDoc { files: files.collect::<Result<_>>()? })
}

/// The changes that `request` means, and what keeps their content from being collected.
fn changes(core: &Core, request: Diff, context: &Context) -> Answer<(Vec<Action>, InUse)> {
    let Diff { place, from, to, hide, paths } = request;
    let (project, journal) = read(core, &place)?;
    let scopes = project.paths.all_relative(&place, &paths)?;
    let mut actions = match (from.parse::<Id>(), to) {
        (Ok(Id::Turn(id)), None) => of_turn(core, journal, &place, id, context)?,
        (Ok(Id::Operation(id)), None) => {
            let operation: Operation = journal.find_unexpired(&id)?;
            operation.history.sources(&journal.net_actions(&operation)?)
        }
        (Ok(Id::Plan(_)), None) => {
            let plan: Plan = journal.find_unexpired(&journal.find_plan(&from)?.id)?;
            plan.history.sources(&plan.actions)
        }
        (_, Some(to)) => between_revisions(journal, from.parse()?, to.parse()?)?,
        (_, None) => since_revision(core, &place, journal.resolve(from.parse()?)?, context)?,
    };
    let hidden = HiddenPaths::new(&hide);
    actions.retain(|Action { path, .. }| {
        !hidden.hides(path, false) && (scopes.is_empty() || scopes.iter().any(|scope| path.is_within(scope)))
    });
    let leaves = actions.iter().flat_map(|action| action.old_leaf().into_iter().chain(action.new_leaf()));
    let in_use = core.readers.keep(leaves.filter_map(Leaf::entry).collect());
    Ok((actions, in_use))
}

fn of_turn(core: &Core, journal: Journal<'_>, place: &Place, id: TurnId, context: &Context) -> Answer<Vec<Action>> {
    let turn: Turn = journal.find_unexpired(&id)?;
    if !turn.phase.is_running() {
        return Ok(known_actions(&journal.captured_changes(&turn)?));
    }
    with_lock_at(core, place, context, &[], |locked| {
        // The turn may have ended while this waited for the lock.
        let turn: Turn = journal.find(&id)?;
        let is_writing = locked.project.activity.runner_of(id).is_some();
        let result = if is_writing { written_so_far(locked, &turn)? } else { turn.result };
        Ok(known_actions(&journal.changes_to(&turn, result)?))
    })
}

fn between_revisions(journal: Journal<'_>, from: Rev, to: Rev) -> Answer<Vec<Action>> {
    let (from, to) = (journal.resolve(from)?, journal.resolve(to)?);
    let mut deltas = neuron_planner::diff(journal.store(), journal.tree(&from)?, journal.tree(&to)?)?;
    deltas.retain(|delta| from.covers(&delta.path) && to.covers(&delta.path));
    Ok(known_actions(&deltas))
}

/// The changes from a revision to the project as it is now.
fn since_revision(core: &Core, place: &Place, stored: Stored, context: &Context) -> Answer<Vec<Action>> {
    with_lock_at(core, place, context, &[], |locked| {
        let deltas = match stored {
            Stored::Whole(tree) => {
                neuron_planner::diff(locked.store(), tree, locked.scan(&context.progress)?.listing.tree)?
            }
            Stored::Paths(leaves) => {
                let live = locked.live();
                let deltas =
                    leaves.into_iter().map(|(path, leaf)| Ok(Delta { from: leaf.into(), to: live.look(&path)?, path }));
                deltas.collect::<Result<Vec<_>>>()?.into_iter().filter(|delta| delta.from != delta.to).collect()
            }
        };
        Ok(known_actions(&deltas))
    })
}
