//! Tells the person how a turn ended and, on a terminal, lets them decide about a held one.

use std::io::{IsTerminal, stderr, stdin};

use neuron_model::TurnState;
use neuron_model::api::{Diff, Perform, PlanRequest, TurnDoc};
use neuron_model::lifecycle::Stage;

use crate::args::Confinement;
use crate::client::Client;
use crate::commands::verbs::call_perform;
use crate::context::Context;
use crate::render::{self, PatchWriter, Summary};
use crate::supervise::{Audience, Checker, hold_signals};
use crate::{Answer, exit};

/// Runs the check or the resolvers that the turn waits for, if any, for a command that has run nothing of its own.
pub fn check_if_due(context: &Context, client: &mut Client, turn: TurnDoc) -> Answer<TurnDoc> {
    if turn.phase != Stage::WaitingForCheck && !turn.resolvers.iter().any(|resolver| resolver.automatic) {
        return Ok(turn);
    }
    let (place, confinement, signals) = (&context.place(), &Confinement::default(), &hold_signals()?);
    Ok(Checker { context, place, confinement, signals }.run_if_due(client, turn, Audience::Stderr))
}

/// Returns the command's exit status.
pub fn report(context: &Context, client: &mut Client, turn: &TurnDoc) -> u8 {
    context.out.summarise(turn, &Summary(turn));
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
    loop {
        match render::prompt("[a]pply, see the [d]iff, or [l]eave it held? ").as_deref() {
            Some("a" | "apply") => {
                let accept = PlanRequest::Accept {
                    turn: Some(turn.id),
                    thread: turn.thread.clone(),
                    exclude: Vec::new(),
                    exclude_hunks: Vec::new(),
                    include: Vec::new(),
                    commits: false,
                };
                let outcome = call_perform(client, Perform { place: context.place(), wish: accept })?;
                context.out.note(&outcome);
                return Ok(exit::for_outcome(&outcome));
            }
            Some("d" | "diff") => {
                let diff = Diff { place: context.place(), from: turn.id.to_string(), to: None, hide: Vec::new() };
                client.stream(diff, &mut PatchWriter::new(stderr()))?;
            }
            Some("l" | "leave" | "") | None => return Ok(exit::for_turn(turn)),
            Some(_) => {}
        }
    }
}
