//! Has git work out a plan's actions on repositories. That may take long, as when a key asks for its passphrase, so no lock
//! is held meanwhile, and the plan is made again afterwards.

use neuron_model::{GitActions, Result, Turn, TurnId};

use super::capture::Asker;
use super::prepared::{Extent, Prepared};
use super::{landing, undoing};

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
