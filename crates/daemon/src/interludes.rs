//! The time between a session's turns.
//!
//! Its processes may go on writing, so the view stays open. But a running turn would keep the person from accepting,
//! rejecting and rewinding. So an interlude is a turn that is in no list, and enters the history only if it ends with
//! changes.

use neuron_model::lifecycle::Event;
use neuron_model::{Origin, Result, ThreadName, Turn, TurnId};
use neuron_store_db::{Record, Table};
use neuron_worktree::Progress;
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::book::Durability;
use crate::project::Locked;
use crate::sessions::Session;

#[derive(Serialize, Deserialize)]
pub struct Interlude {
    pub turn: Turn,
    /// That of the turn which it is on top of.
    revision: usize,
}

impl Record for Interlude {
    const TABLE: Table = Table::Interludes;
    type Key = str;
}

impl Locked<'_> {
    pub fn begin_interlude(&mut self, session: &Session, progress: &Progress) -> Answer<()> {
        let (name, earlier) = (&session.begin.thread, self.foundation(session)?);
        // Restless files must not close the view. Whatever is written on them is merged as ever.
        let (mut scan, mut thread) = (self.catch_up(progress)?, self.thread(name)?);
        let origin = Origin {
            branch: thread.branch,
            parent: session.begin.parent,
            continues: earlier.as_ref().map(|earlier| earlier.id),
            yields: true,
            placeholders: session.placeholders.clone(),
            ..Origin::default()
        };
        let mut turn =
            Turn { message: "written between turns".into(), origin, ..self.blank_turn(name.clone(), &scan)? };
        if let Some(earlier) = &earlier {
            scan = self.carry_over(earlier, &mut turn, &scan)?.0;
        }
        self.open_workspace(&turn, &scan, &session.begin.caches, &session.begin.hidden)?;
        let interlude = Interlude { turn, revision: earlier.map_or(0, |earlier| earlier.proposal.revision()) };
        let view = self.view(name)?;
        let recorded = self.write(Durability::Lazy, |edit| {
            thread.unwanted.clear();
            edit.put_thread(name, &thread);
            edit.put(name.as_str(), &interlude);
            Ok(())
        });
        Ok(recorded.inspect_err(|_| view.close())?)
    }

    /// Makes it a turn that is yet to be captured, if it has changes or `keep` is set. The flag says whether that may be
    /// published: not if the thread has a held turn which it cannot supersede.
    pub fn end_interlude(&mut self, name: &ThreadName, keep: bool) -> Result<Option<(Turn, bool)>> {
        let Some(Interlude { mut turn, revision }) = self.get(name.as_str())? else { return Ok(None) };
        let is_turn = self.has_added(&turn)? || keep;
        turn.id = TurnId(self.last_number::<Turn>()? + 1);
        let earlier = turn.origin.continues.map(|id| self.named::<Turn>(&id)).transpose()?;
        let earlier = earlier.filter(|earlier| earlier.proposal.revision() == revision).and_then(|earlier| {
            Some(Turn { phase: earlier.phase.on(Event::Continue)?.0, successor: Some(turn.id), ..earlier })
        });
        if earlier.is_none() {
            // The person has decided about that turn meanwhile, so only what was added to it is this one's.
            turn.base = turn.origin.start.take().unwrap_or(turn.base);
            (turn.origin.continues, turn.proposal.carried) = (None, Vec::new());
        }
        let fits = self.blocker(name)?.is_none_or(|held| Some(held.id) == turn.origin.continues);
        // The view must remember which of its paths are scratch before the record that leads to it goes.
        self.view(name)?.checkpoint(false)?;
        self.write(Durability::Lazy, |edit| {
            edit.batch.delete::<Interlude>(edit.book.project, name.as_str());
            if is_turn {
                let mut thread = edit.book.thread(name)?;
                thread.latest = Some(turn.id);
                edit.put_thread(name, &thread);
                earlier.iter().chain([&turn]).for_each(|turn| edit.put_turn(turn));
            }
            Ok(())
        })?;
        Ok(is_turn.then_some((turn, fits)))
    }

    /// Ends those whose session is gone. The turns that they become are then settled like any that nobody runs.
    pub fn settle_interludes(&mut self) -> Result<()> {
        for Interlude { turn, .. } in self.book.all::<Interlude>().collect::<Result<Vec<_>>>()? {
            if !self.project.desk.lock().sessions.contains_key(&turn.thread) {
                self.end_interlude(&turn.thread, false)?;
                self.working.views.remove(&turn.thread);
            }
        }
        Ok(())
    }
}
