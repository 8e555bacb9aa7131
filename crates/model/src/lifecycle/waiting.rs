//! What a held turn waits for, and when its provider is asked to repair it. A repair inherits this from the turn that
//! it continues, so the cap holds for the whole chain.

use serde::{Deserialize, Serialize};

use super::Stage;
use crate::{BlobId, RelPath};

/// Repairs that saves alone can bring about.
pub const MOST_REPAIRS: u8 = 3;
/// Merges that are tried unasked while the workspace is busy.
const MOST_BUSY: u8 = 3;

/// The person's content at a conflicted path; `None` when that is no file or link.
pub type Generation = (RelPath, Option<BlobId>);

/// What a merge found in the way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Obstacles {
    pub conflicts: Vec<Generation>,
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
    /// The person asked for another merge.
    Retried,
    Instructed(String),
    /// The person settled a path by hand, and will say when to go on.
    Resolved,
    /// With the saves that the repair is given.
    RepairBegan(Vec<Generation>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Cause {
    Save,
    Retry,
    Instruction,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WaitState {
    obstacles: Obstacles,
    /// Every content that a merge or a repair has met.
    known: Vec<Generation>,
    due: Option<Cause>,
    automatic: u8,
    repairs: u32,
    /// The next merge may ask for a repair, whatever the cap.
    granted: bool,
    by_hand: bool,
    busy_merges: u8,
    instructions: Vec<String>,
}

impl WaitState {
    pub fn on(&mut self, stir: WaitEvent) {
        match stir {
            WaitEvent::Held { obstacles, has_provider } => {
                // A path that conflicts for the first time has not been saved in answer to the conflict.
                let met = |path| self.known.partition_point(|(own, _)| own < path);
                let was_saved = obstacles.conflicts.iter().any(|generation| {
                    self.known.get(met(&generation.0)).is_some_and(|(own, _)| *own == generation.0)
                        && self.known.binary_search(generation).is_err()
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
            WaitEvent::Retried => (self.granted, self.by_hand, self.busy_merges) = (true, false, 0),
            WaitEvent::Instructed(text) => {
                (self.due, self.by_hand) = (Some(Cause::Instruction), false);
                self.instructions.push(text);
            }
            WaitEvent::Resolved => (self.due, self.by_hand) = (None, true),
            WaitEvent::RepairBegan(given) => {
                self.automatic += u8::from(self.due.take() == Some(Cause::Save));
                self.repairs += 1;
                self.learn(given);
            }
        }
    }

    fn learn(&mut self, generations: Vec<Generation>) {
        self.known.extend(generations);
        self.known.sort();
        self.known.dedup();
    }

    pub fn stage(&self) -> Stage {
        let Obstacles { conflicts, busy, unsaved } = &self.obstacles;
        match () {
            () if self.due.is_some() => Stage::WaitingForRepair,
            () if self.by_hand => Stage::WaitingForReview,
            () if unsaved.iter().any(|path| conflicts.iter().all(|(own, _)| own != path)) => Stage::WaitingForEditor,
            () if !conflicts.is_empty() && self.automatic < MOST_REPAIRS => Stage::WaitingForSave,
            () if conflicts.is_empty() && *busy => Stage::WaitingForWorkspace,
            () => Stage::WaitingForReview,
        }
    }

    /// What the turn may be merged again for, unasked, once it changes. An instruction is carried out first.
    pub fn wakes_on(&self) -> Option<&Obstacles> {
        (!self.by_hand && self.due != Some(Cause::Instruction)).then_some(&self.obstacles)
    }

    pub fn tries_again(&self) -> bool {
        self.stage() == Stage::WaitingForWorkspace && self.busy_merges <= MOST_BUSY
    }

    pub fn wants_repair(&self) -> bool {
        self.due.is_some()
    }

    /// Those that were asked for too.
    pub fn repairs(&self) -> u32 {
        self.repairs
    }

    /// Oldest first.
    pub fn instructions(&self) -> &[String] {
        &self.instructions
    }
}
