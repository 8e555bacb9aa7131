//! What a held turn waits for, and when its provider is asked to repair it. A repair inherits this state from the turn
//! that it continues, so the limit on repairs holds for the whole chain.

use serde::{Deserialize, Serialize};

use crate::lifecycle::phase::Stage;
use crate::values::ids::BlobId;
use crate::values::path::RelPath;

/// The most repairs that saves and failed checks can start.
pub const MOST_REPAIRS: u8 = 3;
/// The most merges that are tried unasked while the workspace is busy.
const MOST_BUSY: u8 = 3;

/// A conflicted path, with the hash of the person's content there. The hash is `None` when that is no file or link.
pub type ConflictVersion = (RelPath, Option<BlobId>);

/// What a merge found in the way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Obstacles {
    pub conflicts: Vec<ConflictVersion>,
    pub busy: bool,
    /// Paths at which an editor, or its unsaved text, is in the way.
    pub unsaved: Vec<RelPath>,
}

#[derive(Clone, Debug)]
pub enum WaitEvent {
    /// A merge left the turn held.
    Held {
        obstacles: Obstacles,
        has_provider: bool,
    },
    /// A merge found nothing in the way but a check that is yet to be run.
    Unchecked,
    /// A merge left the turn held because its check has failed. With `may_repair`, its provider can be told so.
    CheckFailed {
        may_repair: bool,
    },
    /// The person asked for another merge.
    Retried,
    Instructed(String),
    /// The person resolved a path by hand, and will say when to go on.
    Resolved,
    /// A repair began, and was given these versions of the person's files.
    RepairBegan(Vec<ConflictVersion>),
}

/// Why a repair is due.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Cause {
    Save,
    Retry,
    Instruction,
    FailedCheck,
}

/// What a held turn waits for. The names of the fields are part of the store's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WaitState {
    obstacles: Obstacles,
    /// Every version of a conflicted file that a merge or a repair has met, sorted.
    known: Vec<ConflictVersion>,
    due: Option<Cause>,
    /// How many repairs saves and failed checks have started.
    automatic: u8,
    repairs: u32,
    /// Whether the next merge may ask for a repair, whatever the limit.
    granted: bool,
    /// Whether the person is resolving conflicts by hand.
    by_hand: bool,
    busy_merges: u8,
    instructions: Vec<String>,
}

impl WaitState {
    pub fn on(&mut self, event: WaitEvent) {
        match event {
            WaitEvent::Held { obstacles, has_provider } => {
                // A path that conflicts for the first time has not been saved in answer to the conflict.
                let met = |path| self.known.partition_point(|(own, _)| own < path);
                let was_saved = obstacles.conflicts.iter().any(|version| {
                    self.known.get(met(&version.0)).is_some_and(|(own, _)| *own == version.0)
                        && self.known.binary_search(version).is_err()
                });
                let granted = std::mem::take(&mut self.granted);
                self.due = match self.due {
                    Some(Cause::Instruction) => self.due,
                    _ if obstacles.conflicts.is_empty() || !has_provider || self.by_hand => None,
                    _ if granted => Some(Cause::Retry),
                    None if was_saved && self.automatic < MOST_REPAIRS => Some(Cause::Save),
                    due => due,
                };
                self.busy_merges = if obstacles.busy { self.busy_merges.saturating_add(1) } else { 0 };
                self.learn(obstacles.conflicts.clone());
                self.obstacles = obstacles;
            }
            // A repair that the person has granted is kept for the check's outcome.
            WaitEvent::Unchecked => {
                self.due = self.due.filter(|cause| *cause == Cause::Instruction);
                self.obstacles = Obstacles::default();
            }
            WaitEvent::CheckFailed { may_repair } => {
                let granted = std::mem::take(&mut self.granted);
                self.due = match self.due {
                    Some(Cause::Instruction) => self.due,
                    _ if !may_repair || self.by_hand => None,
                    _ if granted => Some(Cause::Retry),
                    _ => (self.automatic < MOST_REPAIRS).then_some(Cause::FailedCheck),
                };
                self.obstacles = Obstacles::default();
            }
            WaitEvent::Retried => {
                self.granted = true;
                self.by_hand = false;
                self.busy_merges = 0;
            }
            WaitEvent::Instructed(text) => {
                self.due = Some(Cause::Instruction);
                self.by_hand = false;
                self.instructions.push(text);
            }
            WaitEvent::Resolved => {
                self.due = None;
                self.by_hand = true;
            }
            WaitEvent::RepairBegan(given) => {
                if matches!(self.due.take(), Some(Cause::Save | Cause::FailedCheck)) {
                    self.automatic += 1;
                }
                self.repairs += 1;
                self.learn(given);
            }
        }
    }

    fn learn(&mut self, versions: Vec<ConflictVersion>) {
        self.known.extend(versions);
        self.known.sort();
        self.known.dedup();
    }

    pub fn stage(&self) -> Stage {
        let Obstacles { conflicts, busy, unsaved } = &self.obstacles;
        if self.due.is_some() {
            Stage::WaitingForRepair
        } else if self.by_hand {
            Stage::WaitingForReview
        } else if unsaved.iter().any(|path| conflicts.iter().all(|(own, _)| own != path)) {
            Stage::WaitingForEditor
        } else if !conflicts.is_empty() && self.automatic < MOST_REPAIRS {
            Stage::WaitingForSave
        } else if conflicts.is_empty() && *busy {
            Stage::WaitingForWorkspace
        } else {
            Stage::WaitingForReview
        }
    }

    /// The obstacles whose change has the turn merged again, unasked. `None` while the person resolves by hand, or an
    /// instruction has yet to be carried out.
    pub fn wakes_on(&self) -> Option<&Obstacles> {
        (!self.by_hand && self.due != Some(Cause::Instruction)).then_some(&self.obstacles)
    }

    pub fn tries_again(&self) -> bool {
        self.stage() == Stage::WaitingForWorkspace && self.busy_merges <= MOST_BUSY
    }

    pub fn wants_repair(&self) -> bool {
        self.due.is_some()
    }

    /// How many repairs the turn has had, including those that the person asked for.
    pub fn repairs(&self) -> u32 {
        self.repairs
    }

    /// The person's instructions for repairs, oldest first.
    pub fn instructions(&self) -> &[String] {
        &self.instructions
    }
}
