//! From a request for a plan to the function that makes it.

use neuron_model::api::{Place, PlanRequest};
use neuron_model::{Id, Plan, Verb};
use neuron_planner::Manner;
use neuron_worktree::Progress;

use super::planning::{PlanParts, complete};
use super::settle::Settlement;
use super::undo::Direction;
use super::{accept, restore, rewind, settle, undo};
use crate::base::Answer;
use crate::base::errors::usage;
use crate::editors::buffers::Buffers;
use crate::projects::locked::Locked;
use crate::vcs::guard::fit_to_version_control;

fn manner(merge: bool) -> Manner {
    if merge { Manner::Merge } else { Manner::Exact }
}

pub fn plan(
    locked: &mut Locked<'_>,
    buffers: &Buffers<'_>,
    place: &Place,
    request: PlanRequest,
    progress: &Progress,
) -> Answer<Plan> {
    // An interrupted operation has to be settled, whatever it wrote and whichever branch git is on.
    let settles = matches!(request, PlanRequest::Finish { .. } | PlanRequest::Rollback { .. });
    if !settles {
        locked.journal.refuse_if_partly_written()?;
    }
    let paths = &locked.project.paths;
    let (verb, mut parts) = match request {
        PlanRequest::Accept { turn, thread, exclude, exclude_hunks, include } => {
            let exclude = paths.exclusions(place, &exclude, &exclude_hunks)?;
            let include = paths.all_relative(place, &include)?;
            (Verb::Accept, accept::accept(locked, buffers, turn, &thread, &exclude, &include)?)
        }
        PlanRequest::Undo { thread, merge } => {
            (Verb::Undo, undo::step(locked, buffers, &thread, Direction::Back, manner(merge))?)
        }
        PlanRequest::Redo { thread, merge } => {
            (Verb::Redo, undo::step(locked, buffers, &thread, Direction::Forward, manner(merge))?)
        }
        PlanRequest::Revert { id, merge } => match id.parse()? {
            Id::Turn(id) => (Verb::Revert, undo::move_turn(locked, buffers, id, Direction::Back, manner(merge))?),
            Id::Operation(id) => (Verb::Revert, undo::revert_operation(locked, buffers, id, manner(merge))?),
            _ => return Err(usage("only a turn or an operation can be reverted")),
        },
        PlanRequest::Reapply { turn, merge } => {
            (Verb::Reapply, undo::move_turn(locked, buffers, turn, Direction::Forward, manner(merge))?)
        }
        PlanRequest::Rewind { turn, after, merge, mode } => {
            let turn = locked.journal.find(&turn)?;
            let point = if after { rewind::Point::After(turn) } else { rewind::Point::Before(turn) };
            (Verb::Rewind, rewind::rewind(locked, buffers, point, manner(merge), mode)?)
        }
        PlanRequest::Align { thread, merge } => (Verb::Align, rewind::align(locked, buffers, &thread, manner(merge))?),
        PlanRequest::Restore { rev, paths: typed, thread } => {
            let outline = restore::restore(locked, &rev, paths.all_relative(place, &typed)?, progress)?;
            (Verb::Restore, PlanParts::plain(&thread, outline))
        }
        PlanRequest::Save { path, base, content, thread, merge } => {
            let outline = restore::save(locked, buffers, paths.relative(place, &path)?, base, &content, manner(merge))?;
            (Verb::Save, PlanParts::plain(&thread, outline))
        }
        PlanRequest::Finish { operation } => {
            (Verb::Finish, settle::settle(locked, buffers, operation, Settlement::Finish)?)
        }
        PlanRequest::Rollback { operation } => {
            (Verb::Rollback, settle::settle(locked, buffers, operation, Settlement::RollBack)?)
        }
    };
    if !settles {
        fit_to_version_control(locked, &mut parts.outline, &mut parts.history)?;
    }
    Ok(complete(locked, buffers, verb, parts)?)
}
