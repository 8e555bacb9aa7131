//! Has git work out a plan's actions on repositories. That may take long, as when a key asks for its passphrase, so no lock
//! is held meanwhile, and the plan is made again afterwards.

use neuron_model::{GitActions, History, RelPath, Result, Turn, TurnId, Warning, WarningCode};

use super::capture::Asker;
use super::{landing, undoing};
use crate::vcs::findings::in_repository;

/// What a plan is to do in git.
#[derive(Clone, PartialEq)]
pub enum GitTask {
    Land {
        turn: TurnId,
        extent: Extent,
    },
    /// Makes these actions one after the other, each only if the repository allows all of it.
    Repeat(Vec<GitActions>),
}

/// How much of a turn's files lands.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Part,
}

#[derive(Clone, Default)]
pub struct Prepared {
    pub actions: Vec<GitActions>,
    pub warnings: Vec<Warning>,
}

impl GitTask {
    pub fn prepare(&self, asker: Asker<'_>) -> Result<Prepared> {
        let prepared = match self {
            Self::Land { turn, extent } => {
                let turn: Turn = asker.journal.require(turn)?;
                landing::prepare(asker, &turn, turn.git.iter(), *extent)
            }
            Self::Repeat(steps) => undoing::prepare(asker, steps),
        };
        // A git that was cancelled has not found an obstacle.
        asker.cancellation.check()?;
        Ok(prepared)
    }
}

impl Prepared {
    pub fn add_to(&self, history: &mut History) {
        history.git.clone_from(&self.actions);
        history.warnings.extend(self.warnings.iter().cloned());
    }
}

/// `why` completes the sentence after "because".
pub(super) fn left_alone(repository: &RelPath, why: impl std::fmt::Display) -> Warning {
    let message = format!("Git's branches and index{} stay as they are, because {why}.", in_repository(repository));
    Warning::new(WarningCode::GitLeftAlone, message, Vec::new())
}
