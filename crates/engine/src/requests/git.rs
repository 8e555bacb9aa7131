//! Requests that do for turns what git does for commits: commit them, blame lines on them, and try past states.

use std::time::SystemTime;

use neuron_journal::{Journal, Thread};
use neuron_model::api::{BeginTrial, Blame, BlameDoc, CommitDoc, CommitTurns, EndTrial, WorkspaceDoc};
use neuron_model::lifecycle::Phase;
use neuron_model::{Found, Leaf, Origin, ProjectFiles, ThreadName, Turn, TurnId};

use crate::access::{read, with_lock_at};
use crate::attribution::{self, states::state_of};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::commits::capture::Asker;
use crate::commits::committing;
use crate::engine::Engine;
use crate::projects::activity::RunningCheck;
use crate::providers::running::Caller;
use crate::turns::opening::{Outside, open_workspace};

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
    let (now, _in_use) = with_lock_at(&engine.core, &place, context, |locked| match locked.live().look(&path)? {
        Found::Leaf(leaf @ Leaf::File { .. }) => {
            Ok((leaf.clone(), engine.core.readers.keep(Vec::from_iter(leaf.entry()))))
        }
        Found::Absent => Err(not_found(format!("there is no file {path}"))),
        _ => Err(usage(format!("{path} is not a plain file that can be read"))),
    })?;
    attribution::blame::blame(journal, &engine.core.open_root(&project)?, path, &now)
}

/// Trials have a workspace of their own, so that they neither wait for a thread nor change its scratch.
pub fn begin_trial(engine: &Engine, request: BeginTrial, context: &Context) -> Answer<WorkspaceDoc> {
    let BeginTrial { place, turn, state, caches, hidden, home } = request;
    with_lock_at(&engine.core, &place, context, |locked| {
        let turn: Turn = locked.journal.find_unexpired(&turn)?;
        let mut names = (1..).filter_map(|number| format!("trial-{number}").parse::<ThreadName>().ok());
        let is_free = |name: &ThreadName| {
            !locked.project.activity.is_using(name)
                && locked.journal.thread(name).is_ok_and(|thread| thread.latest.is_none())
        };
        let thread = names.by_ref().take(1000).find(is_free).ok_or_else(|| usage("too many trials are running"))?;
        let manifest = state_of(locked.journal, &turn, state)?;
        let scan = locked.scan_changes(&context.progress)?.with_manifest(
            locked.store(),
            manifest,
            SystemTime::now().into(),
        )?;
        let turn = Turn { thread, origin: Origin { shown_git: Vec::new(), ..turn.origin }, ..turn };
        let outside = Outside { caches: &caches, hidden: &hidden, home: home.as_ref() };
        let workspace = open_workspace(locked, &turn, &mut Thread::default(), &scan, outside)?;
        let trial = RunningCheck { client: context.client, turn: turn.id, manifest, merged: None };
        locked.project.activity.check_began(&turn.thread, trial);
        Ok(workspace)
    })
}

pub fn end_trial(engine: &Engine, EndTrial { place }: EndTrial, context: &Context) -> Answer<()> {
    with_lock_at(&engine.core, &place, context, |locked| {
        let activity = &locked.project.activity;
        for thread in activity.checks_of(context.client) {
            // Sealing tells the workspace what is scratch, so that the next trial's build is incremental.
            if let Some(trial) = activity.check_in(&thread) {
                locked.workspace(&thread)?.seal(trial.manifest)?;
            }
            activity.check_ended(&thread);
        }
        Ok(())
    })
}
