//! Keeps a turn's thread and content safe while its capture or merge has released the project's lock.

use std::time::Instant;

use neuron_gc::{HasReferences, Reference};
use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Result, Turn};

use crate::base::Answer;
use crate::commits::capture::Asker;
use crate::plans::recovery::recover_operations_if_needed;
use crate::projects::activity::Ending;
use crate::projects::locked::Locked;

/// Runs `work`, which may release the project's lock. The turn's thread stays busy, and its content is not collected.
pub fn while_merging<'a, T>(locked: &mut Locked<'a>, turn: &Turn, work: impl FnOnce(&mut Locked<'a>) -> T) -> T {
    let ending = Ending { thread: turn.thread.clone(), waits_for_git_since: None, needs: turn.references() };
    while_listed(locked, ending, work)
}

fn while_listed<'a, T>(locked: &mut Locked<'a>, ending: Ending, work: impl FnOnce(&mut Locked<'a>) -> T) -> T {
    let (project, number) = (locked.project, locked.core.next_number());
    project.activity.ending_began(number, ending);
    let outcome = work(locked);
    project.activity.ending_resumed(number);
    project.notifier.notify();
    outcome
}

/// Releases the project's lock while `ask` runs git for `turn`. Neither the turn's content nor `needs` is collected
/// meanwhile, and the turn's thread stays busy.
pub fn ask_git<T>(
    locked: &mut Locked<'_>,
    turn: &Turn,
    needs: impl Iterator<Item = Reference>,
    ask: impl FnOnce(Asker<'_>) -> T,
) -> Result<T> {
    let cancellation = locked.cancellation().clone();
    let asker = Asker { journal: locked.journal, root: locked.root, cancellation: &cancellation };
    // An engine that is stopping serves nobody else, and must not lose the lock that it has waited for.
    if locked.core.is_stopping() {
        return Ok(ask(asker));
    }
    let needs = turn.references().into_iter().chain(needs).collect();
    let ending = Ending { thread: turn.thread.clone(), waits_for_git_since: Some(Instant::now()), needs };
    while_listed(locked, ending, |locked| {
        let answer = locked.released(|| ask(asker));
        recover_operations_if_needed(locked).map(|()| answer)
    })
}

/// A turn's record as the journal had it before the lock was released.
pub struct RecordBefore(Option<Vec<u8>>);

impl RecordBefore {
    /// Only a turn that was held can be decided meanwhile. Requests about a running turn are refused.
    pub fn of(locked: &Locked<'_>, turn: &Turn, was_held: bool) -> Result<Self> {
        Ok(Self(if was_held { Self::read(locked, turn)? } else { None }))
    }

    fn read(locked: &Locked<'_>, turn: &Turn) -> Result<Option<Vec<u8>>> {
        Ok(serde_json::to_vec(&locked.journal.require::<Turn>(&turn.id)?).ok())
    }

    pub fn refuse_if_changed(&self, locked: &Locked<'_>, turn: &Turn) -> Answer<()> {
        if self.0.is_some() && Self::read(locked, turn)? != self.0 {
            return Err(ApiError::new(ErrorCode::Stale, format!("{} changed while it was being merged", turn.id)));
        }
        Ok(())
    }
}
