//! The text form of each document of the API.

mod diff_stat;
mod editor;
mod error;
mod git;
mod log;
mod operation;
mod plan;
mod policy;
mod purge;
mod snapshot;
mod status;
mod threads;
mod turns;
mod upkeep;
mod verbs;

use neuron_model::api::Document;

pub use self::git::Bisection;
pub use self::log::LogEntry;
pub use self::plan::Impact;
pub use self::purge::{GitObjects, Remains, TextPurge};
pub use self::snapshot::Unreadable;
pub use self::status::Elsewhere;
pub use self::turns::attempts::Comparison;
pub use self::turns::checks::Verdict;
pub use self::turns::conflicts::{Conflicts, Extent};
pub use self::turns::reasons::Warnings;
pub use self::turns::turn::{AfterFailure, Details, Headline, Notice, Outcome, Summary};
pub use self::upkeep::Forgotten;
pub use self::verbs::{Merging, VerbOutcome};
use crate::render::printer::{Printer, Show};

impl Show for Document {
    fn show(&self, out: &mut Printer) {
        match self {
            Self::Operation(operation) => operation.show(out),
            Self::Plan(plan) => plan.show(out),
            Self::Turn(turn) => turn.show(out),
            Self::Snapshot(snapshot) => snapshot.show(out),
            Self::Message(message) => message.show(out),
        }
    }
}
