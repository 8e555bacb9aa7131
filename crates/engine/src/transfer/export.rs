//! Writes a turn's own changes, as they were captured, to a turn file.

use neuron_journal::Journal;
use neuron_model::Turn;
use neuron_model::api::{ApiError, ErrorCode};

use super::file::{self, Change, Description};
use super::git;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::wrong_state;
use crate::projects::core::Core;

pub fn export(core: &Core, journal: Journal<'_>, turn: &Turn, context: &Context) -> Answer<()> {
    if turn.phase.is_running() {
        return Err(wrong_state(turn, "finished"));
    }
    let refuse = |why: String| ApiError::new(ErrorCode::InvalidState, format!("{} cannot be exported: {why}", turn.id));
    let (store, mut changes, mut repositories) = (journal.store(), Vec::new(), Vec::new());
    for delta in journal.captured_changes(turn)? {
        let action = delta.action().ok_or_else(|| refuse(format!("'{}' could not be read", delta.path)))?;
        changes.push(Change { path: action.path, before: action.expected, after: action.target });
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    for kept in &turn.git {
        let missing =
            || refuse(format!("its record does not say how the repository in '{}' was before", kept.work.repository));
        repositories.push(git::describe(store, kept)?.ok_or_else(missing)?);
    }
    repositories.sort_by(|a, b| a.path.cmp(&b.path));
    let dependencies = turn.proposal.dependencies.iter().map(|dir| dir.path.clone()).collect();
    let description = Description { message: turn.message.clone(), changes, repositories, dependencies };

    let line = file::encode(&description).map_err(refuse)?;
    let _in_use = core.readers.keep(description.entries());
    Ok(context.send(|out| file::write(store, &description, &line, out))?)
}
