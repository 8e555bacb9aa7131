//! The time between two turns of a session.
//!
//! The session's processes may go on writing, so its workspace stays open. But a running turn would keep the person from
//! accepting, rejecting and rewinding. So an interlude is a turn that is in no list, and enters the history only if it
//! ends with changes.

use neuron_journal::{Durability, Interlude, Journal};
use neuron_model::lifecycle::{Event, Phase};
use neuron_model::{Origin, Result, ThreadName, Turn};
use neuron_worktree::Progress;

use super::capture::has_added_anything;
use super::continuing::start_from;
use super::starting::opening::{Outside, open_workspace};
use super::starting::start::{Start, next_turn_id};
use crate::base::Answer;
use crate::base::reservations::Resource;
use crate::commits::showing::disown_git_work;
use crate::projects::activity::Session;
use crate::projects::locked::Locked;
use crate::secrets::project::without_hidden;

/// When a stretch of a session is recorded as a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Always,
    IfChanged,
}

/// What an interlude ends as. A turn is yet to be captured.
pub enum Ended {
    Nothing,
    Turn(Turn),
    /// The thread has a held turn that this one cannot supersede, so this one can only become a draft.
    Draft(Turn),
}

/// The turn that a session's next turn or interlude continues: the thread's held turn, or else the draft that the
/// session was started on or goes on from.
pub fn turn_to_continue(journal: Journal<'_>, session: &Session) -> Result<Option<Turn>> {
    let started_on = session.begin.on.map(|id| journal.require::<Turn>(&id)).transpose()?;
    Ok(journal.blocker(&session.begin.thread)?.or(started_on.filter(|turn| turn.phase == Phase::Draft)))
}

pub fn begin_interlude(locked: &mut Locked<'_>, session: &Session, progress: &Progress) -> Answer<()> {
    let (journal, name) = (locked.journal, &session.begin.thread);
    let needs = [Resource::Thread(name.clone())];
    let (earlier, start) = Start::read(locked, &needs, progress, |_| Ok(turn_to_continue(journal, session)?))?;
    // Files that keep changing must not stop the workspace. Whatever is written on top of them is merged as ever.
    let mut scan = without_hidden(journal.store(), &session.named_policy, &start.scan)?;
    let mut thread = journal.thread(name)?;
    let origin = Origin {
        branch: thread.branch,
        policy: session.named_policy.clone(),
        parent: session.begin.parent,
        continues: earlier.as_ref().map(|earlier| earlier.id),
        yields: true,
        placeholders: session.placeholders.clone(),
        ..Origin::default()
    };
    let mut turn =
        Turn { message: "written between turns".into(), origin, ..start.new_turn(locked, name.clone(), &scan)? };
    if let Some(earlier) = &earlier {
        scan = start_from(journal, earlier, &mut turn, &scan)?.scan;
    }
    turn.origin.workspace =
        open_workspace(locked, &turn, &mut thread, &scan, Outside::of(&session.begin))?.turn.workspace;
    let interlude = Interlude { turn, revision: earlier.map_or(0, |earlier| earlier.proposal.revision()) };
    let recorded = journal.put(Durability::Lazy, |edit| {
        edit.put_interlude(&interlude);
        edit.put_thread(name, &thread);
    });
    if recorded.is_err() {
        // No write may be taken that no record leads to.
        locked.files.workspaces.get(name)?.stop_writes();
    }
    Ok(recorded?)
}

pub fn end_interlude(locked: &mut Locked<'_>, name: &ThreadName, keep: Keep) -> Result<Ended> {
    let journal = locked.journal;
    let Some(Interlude { mut turn, revision }) = journal.get(name.as_str())? else { return Ok(Ended::Nothing) };
    let becomes_turn = has_added_anything(locked, &turn)? || keep == Keep::Always;
    turn.id = next_turn_id(locked)?;
    let earlier = journal.continued_by(&turn)?.filter(|earlier| earlier.proposal.revision() == revision);
    let earlier = earlier.and_then(|earlier| {
        let (phase, _) = earlier.phase.on(Event::Continue)?;
        Some(Turn { phase, successor: Some(turn.id), ..earlier })
    });
    if earlier.is_none() {
        // The person may have decided about the earlier turn meanwhile. Then only what was added to it is this one's.
        turn.base = turn.origin.start.take().unwrap_or(turn.base);
        turn.origin.continues = None;
        turn.proposal = Default::default();
        disown_git_work(&mut turn);
    }
    let may_be_published = journal.blocker(name)?.is_none_or(|held| Some(held.id) == turn.origin.continues);
    // The workspace must remember which of its paths are scratch before the record that leads to it goes.
    locked.files.workspaces.get(name)?.checkpoint()?;
    journal.write(Durability::Lazy, |edit| {
        edit.delete_interlude(name);
        if becomes_turn {
            edit.update_thread(name, |thread| thread.latest = Some(turn.id))?;
            if let Some(earlier) = &earlier {
                edit.put_turn(earlier);
            }
            edit.put_turn(&turn);
        }
        Ok(())
    })?;
    Ok(match (becomes_turn, may_be_published) {
        (false, _) => Ended::Nothing,
        (true, true) => Ended::Turn(turn),
        (true, false) => Ended::Draft(turn),
    })
}
