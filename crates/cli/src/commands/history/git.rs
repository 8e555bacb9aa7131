//! `commit` and `bisect`: what git does for commits, for turns.

use std::ffi::OsString;

use neuron_model::api::{ApiError, CommitTurns, ErrorCode, Log, TrialState, TurnDoc};
use neuron_model::{TurnId, TurnState};

use crate::args::Confinement;
use crate::client::Client;
use crate::context::{Context, sender};
use crate::render::{self, Bisection};
use crate::supervise::{Checker, hold_signals, require_sandbox};
use crate::{Answer, exit};

/// As in `git bisect run`, a test exits with this if it cannot judge a state.
const CANNOT_TELL: i32 = 125;

pub fn commit(context: &Context, turns: &[String], message: Option<String>) -> Answer<u8> {
    let turns = turns.iter().map(|id| id.parse()).collect::<Result<_, _>>()?;
    context.print_reply(CommitTurns {
        place: context.place(),
        thread: context.thread(),
        turns,
        message,
        sender: sender(),
    })
}

/// The project just before or just after a turn landed.
#[derive(Clone, Copy)]
struct Point<'a> {
    turn: &'a TurnDoc,
    state: TrialState,
}

#[derive(PartialEq)]
enum Verdict {
    Passes,
    Fails,
    CannotTell,
}

struct Tester<'a> {
    checker: Checker<'a>,
    client: Client,
    command: &'a [OsString],
    runs: usize,
}

impl Tester<'_> {
    fn test(&mut self, Point { turn, state }: Point<'_>) -> Answer<Verdict> {
        let when = if state == TrialState::Before { "before" } else { "after" };
        render::to_stderr(&format!("Testing the project {when} {}\n", turn.id));
        self.runs += 1;
        let ending = self.checker.in_trial(&mut self.client, turn.id, state, |sandbox, _| {
            sandbox.run(self.command, self.checker.signals, None)
        })?;
        if ending.cut_off
            || ending.not_started.is_some()
            || ending.status == 128 + rustix::process::Signal::INT.as_raw()
        {
            return Err(ApiError::new(ErrorCode::Cancelled, "the test did not run to its end"));
        }
        Ok(match ending.status {
            0 => Verdict::Passes,
            CANNOT_TELL => Verdict::CannotTell,
            _ => Verdict::Fails,
        })
    }
}

/// The applied turns that are still kept, in the order in which they landed, from the one after `good` on.
fn candidates(context: &Context, client: &mut Client, good: Option<TurnId>) -> Answer<Vec<TurnDoc>> {
    let mut turns = client
        .call(Log { place: context.place(), thread: context.named_thread.clone(), limit: None, path: None })?
        .turns;
    turns.sort_by_key(|turn| turn.operation);
    if let Some(good) = good {
        let at = turns.iter().position(|turn| turn.id == good && turn.operation.is_some());
        turns.drain(..=at.ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("{good} is not an applied turn")))?);
    }
    turns.retain(|turn| turn.state == TurnState::Applied && turn.restorable);
    Ok(turns)
}

pub fn bisect(context: &Context, good: Option<&str>, confinement: &Confinement, command: &[OsString]) -> Answer<u8> {
    require_sandbox()?;
    let mut client = context.client()?;
    let turns = candidates(context, &mut client, good.map(str::parse).transpose()?)?;
    let sides = |turn| [TrialState::Before, TrialState::After].map(|state| Point { turn, state });
    let mut points: Vec<_> = turns.iter().flat_map(sides).collect();
    if points.is_empty() {
        return Err(ApiError::new(ErrorCode::NotFound, "there is no applied turn to test"));
    }
    let (place, signals) = (&context.place(), &hold_signals()?);
    let mut tester = Tester { checker: Checker { context, place, confinement, signals }, client, command, runs: 0 };

    // The points before `low` pass, and those from `high` on fail. The two ends are tested first.
    let (mut low, mut high) = (0, points.len());
    while low < high {
        let at = match (low, high) {
            (_, high) if high == points.len() => high - 1,
            (0, _) => 0,
            _ => low.midpoint(high),
        };
        match tester.test(points[at])? {
            Verdict::Passes => low = at + 1,
            Verdict::Fails => high = at,
            Verdict::CannotTell => {
                points.remove(at);
                high -= 1;
            }
        }
    }
    let (passing, failing) = (low.checked_sub(1).map(|at| points[at]), points.get(high).copied());
    let mut suspects = Vec::new();
    if let Some((passing, failing)) = passing.zip(failing) {
        let is_between = |turn: &&TurnDoc| {
            let is_later = turn.operation > passing.turn.operation
                || (turn.id == passing.turn.id && passing.state == TrialState::Before);
            is_later
                && (turn.operation < failing.turn.operation
                    || (turn.id == failing.turn.id && failing.state == TrialState::After))
        };
        suspects.extend(turns.iter().filter(is_between));
    }
    let found = Bisection {
        turn: if let [only] = suspects[..] { Some(only.id) } else { None },
        message: if let [only] = suspects[..] { only.message.clone() } else { String::new() },
        suspects: suspects.iter().map(|turn| turn.id).collect(),
        passes_at: passing.map(|point| point.turn.id),
        fails_at: failing.map(|point| point.turn.id),
        runs: tester.runs,
    };
    context.out.print(&found);
    Ok(if found.turn.is_some() { exit::DONE } else { exit::NEEDS_DECISION })
}
