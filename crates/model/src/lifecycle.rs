//! The life of a turn as a pure state machine: a phase and an event in, the next phase and an effect out.
//!
//! The daemon carries out each effect and feeds back what happened. Whether a turn may reach the project is decided
//! here and nowhere else.

use serde::{Deserialize, Serialize};

use crate::TurnState;

/// How often a turn is merged before saves that keep racing it hold it as busy.
pub const MERGE_ATTEMPTS: u8 = 3;

/// What the person asked for when a turn has changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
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
    /// `publish` is `None` when the command failed or was cut off.
    Capturing {
        publish: Option<Policy>,
    },
    Merging {
        policy: Policy,
        attempt: u8,
    },
    Applying {
        policy: Policy,
        attempt: u8,
    },
    Held,
    Draft,
    /// Its first publication was interrupted and waits for `finish` or `rollback`.
    Partial,
    Applied,
    Reverted,
    NoChange,
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The command ended well and its writers are gone.
    Succeeded(Policy),
    /// The command failed, its client went away, the daemon restarted, or an effect hit an I/O error.
    Interrupted,
    Captured {
        changed: bool,
    },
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
    /// What a torn operation wrote has been taken out again.
    RolledBack,
    Reject,
}

/// What the daemon must do next.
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
            (Capturing { publish: None }, Captured { .. }) => rest(Draft),
            (Capturing { publish: Some(policy) }, Captured { .. }) => merge(policy, 1),

            (Merging { policy, attempt }, Merged { blocked, needs_review }) => match policy {
                _ if blocked => rest(Held),
                Policy::Review => rest(Held),
                Policy::Auto if needs_review => rest(Held),
                Policy::Auto | Policy::Yes => Some((Applying { policy, attempt }, Some(Effect::Apply))),
            },
            (Applying { policy, attempt }, Raced) if attempt < MERGE_ATTEMPTS => merge(policy, attempt + 1),
            (Applying { .. }, Raced | Busy) => rest(Held),
            (Merging { .. } | Applying { .. }, Interrupted) | (Partial, RolledBack) => rest(Draft),

            (Applying { .. } | Held | Draft | Partial | Reverted, Landed) => rest(Applied),
            (Applying { .. } | Held | Draft, Torn) => rest(Partial),
            (Applied, TakenBack) => rest(Reverted),
            (Held | Draft | Capturing { publish: None }, Reject) => Some((Rejected, Some(Effect::DropScratch))),
            _ => None,
        }
    }

    pub fn state(self) -> TurnState {
        match self {
            Self::Running | Self::Capturing { .. } | Self::Merging { .. } | Self::Applying { .. } => TurnState::Running,
            Self::Held => TurnState::Held,
            Self::Draft => TurnState::Draft,
            Self::Partial => TurnState::Partial,
            Self::Applied => TurnState::Applied,
            Self::Reverted => TurnState::Reverted,
            Self::NoChange => TurnState::NoChange,
            Self::Rejected => TurnState::Rejected,
        }
    }

    /// Whether its command or the daemon is, or was last, at work on it.
    pub fn is_running(self) -> bool {
        self.state() == TurnState::Running
    }

    /// Whether the turn still waits for its command or for the person.
    pub fn is_pending(self) -> bool {
        self.blocks_thread() || self == Self::Draft
    }

    /// Whether its thread can start no other turn.
    pub fn blocks_thread(self) -> bool {
        matches!(self.state(), TurnState::Running | TurnState::Held)
    }
}

#[cfg(test)]
mod tests {
    use super::{Event::*, *};

    const CHANGED: Event = Captured { changed: true };
    const CLEAN: Event = Merged { blocked: false, needs_review: false };
    const RISKY: Event = Merged { blocked: false, needs_review: true };
    const BLOCKED: Event = Merged { blocked: true, needs_review: false };

    #[test]
    fn each_story_ends_where_it_should() {
        let (auto, yes) = (Succeeded(Policy::Auto), Succeeded(Policy::Yes));
        let stories: &[(&[Event], Phase)] = &[
            (&[auto, Captured { changed: false }], Phase::NoChange),
            (&[auto, CHANGED, CLEAN, Landed], Phase::Applied),
            (&[auto, CHANGED, RISKY], Phase::Held),
            (&[yes, CHANGED, RISKY, Landed, TakenBack], Phase::Reverted),
            (&[yes, CHANGED, BLOCKED, Reject], Phase::Rejected),
            (&[Succeeded(Policy::Review), CHANGED, CLEAN], Phase::Held),
            (&[yes, Interrupted, CHANGED], Phase::Draft),
            (&[auto, CHANGED, CLEAN, Raced, CLEAN, Raced, CLEAN, Raced], Phase::Held),
            (&[auto, CHANGED, CLEAN, Torn, RolledBack], Phase::Draft),
        ];
        for (events, end) in stories {
            let reached = events.iter().try_fold(Phase::Running, |phase, &event| Some(phase.on(event)?.0));
            assert_eq!(reached, Some(*end), "{events:?}");
        }
    }

    #[test]
    fn no_order_of_events_publishes_a_draft_or_lands_twice() {
        let mut events = vec![Interrupted, CHANGED, CLEAN, RISKY, BLOCKED, Raced, Busy, Landed, TakenBack, Torn];
        events.extend([RolledBack, Reject, Succeeded(Policy::Auto), Succeeded(Policy::Yes)]);
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut phase, mut interrupted, mut landed, mut applies) = (Phase::Running, false, false, 0);
            for _ in 0..100 {
                let event = events[random.usize(..events.len())];
                let Some((next, effect)) = phase.on(event) else { continue };
                interrupted |= event == Interrupted;
                assert!(!(landed && event == Landed), "seed {seed}");
                landed = event == Landed;
                if effect == Some(Effect::Apply) {
                    applies += 1;
                    assert!(!interrupted && event != BLOCKED && applies <= MERGE_ATTEMPTS, "seed {seed}");
                }
                phase = next;
            }
        }
    }
}
