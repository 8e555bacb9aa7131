//! Tells the person how a turn ended and, on a terminal, lets them decide about a held one.

use std::io::{IsTerminal, stderr, stdin};

use neuron_model::TurnState;
use neuron_model::api::{Diff, PlanRequest, Reject, TurnDoc};
use neuron_model::lifecycle::Stage;

use crate::args::Confinement;
use crate::client::Client;
use crate::commands::deciding::resolve::walk;
use crate::commands::history::diff::write_patch;
use crate::commands::verbs;
use crate::context::Context;
use crate::render::{self, Headline, Summary};
use crate::supervise::{Audience, Checker, hold_signals};
use crate::{Answer, conflicts, exit};

/// Runs the check or the resolvers that the turn waits for, if any, for a command that has run nothing of its own.
pub fn check_if_due(context: &Context, client: &mut Client, turn: TurnDoc) -> Answer<TurnDoc> {
    if turn.phase != Stage::WaitingForCheck && !turn.resolvers.iter().any(|resolver| resolver.automatic) {
        return Ok(turn);
    }
    let (place, confinement, signals) = (&context.place(), &Confinement::default(), &hold_signals()?);
    Ok(Checker { context, place, confinement, signals }.run_if_due(client, turn, Audience::Stderr))
}

/// Prints how the turn has ended, with the first of its conflicts.
pub fn summarise(context: &Context, client: &mut Client, turn: &TurnDoc) {
    context.out.summarise(turn, &Summary(turn, &conflicts::for_summary(client, &context.place(), turn)));
}

/// Returns the command's exit status.
pub fn report(context: &Context, client: &mut Client, turn: &TurnDoc) -> u8 {
    summarise(context, client, turn);
    let can_ask = !context.out.json && stdin().is_terminal() && stderr().is_terminal();
    if turn.state != TurnState::Held || !can_ask {
        return exit::for_turn(turn);
    }
    ask_about_held_turn(context, client, turn).unwrap_or_else(|error| {
        let status = exit::for_error(error.code);
        context.out.error(error);
        status
    })
}

fn ask_about_held_turn(context: &Context, client: &mut Client, turn: &TurnDoc) -> Answer<u8> {
    // Input that was typed for the turn's command must not answer the question.
    let _ = rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush);
    let mut has_conflicts = conflicts::is_conflicted(turn);
    loop {
        let first = if has_conflicts { "[s]ettle the conflicts" } else { "[a]ccept" };
        match render::prompt(&format!("{first}, see the [d]iff, [r]eject, or decide [l]ater? ")).as_deref() {
            Some("a" | "accept" | "apply") => {
                let outcome = verbs::carry_out(context, client, PlanRequest::accept(turn.id))?;
                context.out.note(&outcome);
                return Ok(exit::for_outcome(&outcome.document));
            }
            Some("s" | "settle") => has_conflicts = conflicts::is_conflicted(&walk(context, client, turn.id, None)?),
            Some("d" | "diff") => write_patch(client, Diff::of(context.place(), turn.id), &mut context.out.pager())?,
            Some("r" | "reject") => {
                context.out.note(&Headline(&client.call(Reject { place: context.place(), turn: turn.id })?));
                return Ok(exit::DONE);
            }
            Some("l" | "later" | "leave" | "") | None => return Ok(exit::for_turn(turn)),
            Some(_) => {}
        }
    }
}
