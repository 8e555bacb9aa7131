//! Requests that do for turns what git does for commits: commit them, and blame lines on them.

use neuron_journal::Journal;
use neuron_model::api::{Blame, BlameDoc, CommitDoc, CommitTurns};
use neuron_model::lifecycle::Phase;
use neuron_model::{Found, Leaf, ProjectFiles, ThreadName, Turn, TurnId};

use crate::access::{read, with_lock_at};
use crate::attribution;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::commits::capture::Asker;
use crate::commits::committing;
use crate::engine::Engine;
use crate::providers::running::Caller;

/// The turns in the order in which they were published, or without `ids` the thread's newest applied turn.
fn turns_to_commit(journal: Journal<'_>, thread: &ThreadName, ids: &[TurnId]) -> Answer<Vec<Turn>> {
    if ids.is_empty() {
        let newest = journal
            .matching(|turn: &Turn| turn.thread == *thread && turn.phase == Phase::Applied)
            .next()
            .transpose()?;
        return Ok(vec![newest.ok_or_else(|| not_found(format!("thread {thread} has no applied turn")))?]);
    }
    let mut turns = ids.iter().map(|id| journal.find_unexpired(id)).collect::<Answer<Vec<Turn>>>()?;
    turns.sort_by_key(|turn| (turn.operation, turn.id));
    turns.dedup_by_key(|turn| turn.id);
    Ok(turns)
}

/// Hooks may take long, and may call this program, so no lock is held.
pub fn commit(engine: &Engine, request: CommitTurns, context: &Context) -> Answer<CommitDoc> {
    let CommitTurns { place, thread, turns, message, sender } = request;
    let (caller, (project, journal)) = (Caller::new(sender, &place)?, read(&engine.core, &place)?);
    journal.refuse_if_partly_written()?;
    let turns = turns_to_commit(journal, &thread, &turns)?;
    let own = |turn: &Turn| {
        if turn.message.trim().is_empty() { format!("The changes of {}", turn.id) } else { turn.message.clone() }
    };
    let message = message.unwrap_or_else(|| turns.iter().map(own).collect::<Vec<_>>().join("\n\n"));
    let asker = Asker { journal, root: &engine.core.open_root(&project)?, cancellation: context.cancellation() };
    committing::commit(asker, &turns, &message, &caller.sender)
}

pub fn blame(engine: &Engine, Blame { place, path, file }: Blame, context: &Context) -> Answer<BlameDoc> {
    let (project, journal) = read(&engine.core, &place)?;
    let path = match (path, file) {
        (Some(path), None) => project.paths.relative(&place, &path)?,
        (None, Some(file)) => file,
        _ => return Err(usage("give either `path` or `file`")),
    };
    let (now, _in_use) =
        with_lock_at(&engine.core, &place, context, &[], |locked| match locked.live().look(&path)? {
            Found::Leaf(leaf @ Leaf::File { .. }) => {
                Ok((leaf.clone(), engine.core.readers.keep(Vec::from_iter(leaf.entry()))))
            }
            Found::Absent => Err(not_found(format!("there is no file {path}"))),
            _ => Err(usage(format!("{path} is not a plain file that can be read"))),
        })?;
    attribution::blame::blame(journal, &engine.core.open_root(&project)?, path, &now)
}
