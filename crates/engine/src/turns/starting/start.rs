//! The state of the project from which a turn starts.

use std::time::SystemTime;

use neuron_model::lifecycle::Phase;
use neuron_model::{Head, Origin, Result, ThreadName, Time, Turn, TurnId};
use neuron_worktree::{Progress, Scan};

use crate::base::Answer;
use crate::base::reservations::Resource;
use crate::plans::asking::with_answers;
use crate::projects::locked::Locked;

pub struct Start {
    pub scan: Scan,
    heads: Vec<Head>,
}

impl Start {
    /// Takes a snapshot once nobody else has any of `needs`, unless `admit` refuses. This may release the project's lock,
    /// but not after the last call of `admit`.
    pub fn read<T>(
        locked: &mut Locked<'_>,
        needs: &[Resource],
        progress: &Progress,
        admit: impl Fn(&Locked<'_>) -> Answer<T>,
    ) -> Answer<(T, Self)> {
        let (found, _) = with_answers(locked, needs, &[], |locked, _| {
            let admitted = admit(locked)?;
            let scan = locked.scan_changes(progress)?;
            let heads = scan.heads_by(locked.root, |repository| locked.heads.position(repository));
            Ok((admitted, Self { scan, heads }))
        })?;
        Ok(found)
    }

    /// The project's next turn, running on `shown`, which is what the turn is to see of the snapshot.
    pub fn new_turn(&self, locked: &Locked<'_>, thread: ThreadName, shown: &Scan) -> Result<Turn> {
        Ok(Turn {
            id: next_turn_id(locked)?,
            thread,
            phase: Phase::Running,
            message: String::new(),
            started: time_of_snapshot(locked),
            exit_code: None,
            base: shown.listing.tree,
            result: shown.listing.tree,
            changes: Vec::new(),
            reasons: Vec::new(),
            scratch: Vec::new(),
            heads: self.heads.clone(),
            git: Vec::new(),
            operation: None,
            last_move: None,
            pinned: false,
            expired: false,
            origin: Origin::default(),
            proposal: Default::default(),
            attendance: Default::default(),
            policy: Default::default(),
            successor: None,
            warnings: Vec::new(),
            contacts: Default::default(),
        })
    }
}

pub fn next_turn_id(locked: &Locked<'_>) -> Result<TurnId> {
    Ok(TurnId(locked.journal.last_number::<Turn>()? + 1))
}

/// A snapshot lacks an operation that is still waiting for its editor. It counts as taken when that operation began, so that
/// a conflict with the operation is not later put down to the person.
fn time_of_snapshot(locked: &Locked<'_>) -> Time {
    let under_way = locked.core.reservations.operation_under_way(locked.project.path());
    under_way.map_or_else(|| SystemTime::now().into(), |(_, started)| started)
}
