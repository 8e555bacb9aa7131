//! The phases of a turn, and the table of transitions between them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How often a turn is merged before saves that keep racing it hold it as busy.
pub const MERGE_ATTEMPTS: u8 = 3;

/// What the person asked for when a turn has changes. Fields of this type are called `policy`, as released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Policy")]
pub enum PublishMode {
    /// Publish unless there is a reason not to.
    #[default]
    Auto,
    /// Always hold.
    Review,
    /// Publish despite review reasons.
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Running,
    /// The turn's writes are being stored. `publish` is `None` when the command failed or was cut off.
    Capturing {
        publish: Option<PublishMode>,
    },
    Merging {
        policy: PublishMode,
        attempt: u8,
    },
    Applying {
        policy: PublishMode,
        attempt: u8,
    },
    /// The turn is finished, and waits for the person.
    Held,
    /// The turn is unfinished. Its writes are stored, and land only if the person accepts them.
    Draft,
    /// The turn's first publication was interrupted, and waits for `finish` or `rollback`.
    Partial,
    Applied,
    Reverted,
    NoChange,
    Rejected,
    /// Another turn is running on top of this one, which was held or a draft.
    Continued {
        draft: bool,
    },
    Superseded,
}

/// The phase as outside programs see it, finer than [`TurnState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Running,
    Repairing,
    Capturing,
    Merging,
    Applying,
    WaitingForReview,
    WaitingForSave,
    WaitingForEditor,
    WaitingForWorkspace,
    WaitingForRepair,
    WaitingForCheck,
    Continued,
    Draft,
    Partial,
    Applied,
    Reverted,
    NoChange,
    Rejected,
    Superseded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The command ended well and its writers are gone.
    Succeeded(PublishMode),
    /// The command failed, its client went away, the daemon restarted, or an effect hit an I/O error.
    Interrupted,
    Captured {
        changed: bool,
    },
    /// The capture lacks something that the turn wrote, or is more than a snapshot may hold.
    CapturedInPart,
    Merged {
        blocked: bool,
        needs_review: bool,
    },
    /// A save made the plan stale; nothing of it is in the project.
    Raced,
    /// A file is open for writing; nothing of the plan is in the project.
    Busy,
    /// An operation put the turn into the project.
    Landed,
    /// An operation took the turn out of the project.
    TakenBack,
    /// An operation left some of the turn in the project.
    Torn,
    /// What an interrupted operation wrote has been taken out again.
    RolledBack,
    Reject,
    /// Something may have cleared a held turn's way: a save, an editor, or the person's word.
    Wake(PublishMode),
    /// The person no longer wants the held turn to wait.
    Cancel,
    /// Another turn began on top of this one.
    Continue,
    /// The turn that continues this one was captured, with this one's changes in it.
    Supersede,
    /// The turn that continues this one came to nothing.
    HandBack,
}

/// What the engine must do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Capture,
    Merge,
    Apply,
    DropScratch,
}

impl Phase {
    /// The next phase and what to do in it, or `None` if the event cannot happen now.
    pub fn on(self, event: Event) -> Option<(Self, Option<Effect>)> {
        use {Event::*, Phase::*};
        let rest = |phase| Some((phase, None));
        let merge = |policy, attempt| Some((Merging { policy, attempt }, Some(Effect::Merge)));
        match (self, event) {
            (Running, Succeeded(policy)) => Some((Capturing { publish: Some(policy) }, Some(Effect::Capture))),
            (Running | Capturing { .. }, Interrupted) => Some((Capturing { publish: None }, Some(Effect::Capture))),

            (Capturing { .. }, Captured { changed: false }) => rest(NoChange),
            (Capturing { publish: None }, Captured { .. }) | (Capturing { .. }, CapturedInPart) => rest(Draft),
            (Capturing { publish: Some(policy) }, Captured { .. }) => merge(policy, 1),

            (Merging { policy, attempt }, Merged { blocked, needs_review }) => match policy {
                _ if blocked => rest(Held),
                PublishMode::Review => rest(Held),
                PublishMode::Auto if needs_review => rest(Held),
                PublishMode::Auto | PublishMode::Yes => Some((Applying { policy, attempt }, Some(Effect::Apply))),
            },
            (Applying { policy, attempt }, Raced) if attempt < MERGE_ATTEMPTS => merge(policy, attempt + 1),
            (Applying { .. }, Raced | Busy) => rest(Held),
            (Merging { .. } | Applying { .. }, Interrupted) | (Partial, RolledBack) => rest(Draft),

            (Applying { .. } | Held | Draft | Partial | Reverted, Landed) => rest(Applied),
            (Applying { .. } | Held | Draft, Torn) => rest(Partial),
            (Applied, TakenBack) => rest(Reverted),
            (Held | Draft | Capturing { publish: None }, Reject) => Some((Rejected, Some(Effect::DropScratch))),
            (Held, Wake(policy)) => merge(policy, 1),
            (Held, Cancel) | (Continued { draft: true }, HandBack) => rest(Draft),
            (Held | Draft, Continue) => rest(Continued { draft: self == Draft }),
            (Continued { draft: false }, HandBack) => rest(Held),
            (Continued { .. }, Supersede) => rest(Superseded),
            _ => None,
        }
    }

    pub fn state(self) -> TurnState {
        match self {
            Self::Running | Self::Capturing { .. } | Self::Merging { .. } | Self::Applying { .. } => TurnState::Running,
            Self::Held | Self::Continued { draft: false } => TurnState::Held,
            Self::Draft | Self::Continued { draft: true } => TurnState::Draft,
            Self::Superseded => TurnState::Superseded,
            Self::Partial => TurnState::Partial,
            Self::Applied => TurnState::Applied,
            Self::Reverted => TurnState::Reverted,
            Self::NoChange => TurnState::NoChange,
            Self::Rejected => TurnState::Rejected,
        }
    }

    /// Whether the turn's command or the engine is, or was last, at work on the turn.
    pub fn is_running(self) -> bool {
        self.state() == TurnState::Running
    }

    /// Whether the turn still waits for its command or for the person.
    pub fn is_pending(self) -> bool {
        matches!(self.state(), TurnState::Running | TurnState::Held | TurnState::Draft)
    }

    /// Whether the turn keeps its thread from starting another.
    pub fn blocks_thread(self) -> bool {
        self.is_running() || self == Self::Held
    }
}

/// The coarse state that outside programs see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    Running,
    Applied,
    NoChange,
    Held,
    Draft,
    Rejected,
    Reverted,
    Partial,
    Superseded,
}
