//! `check`: runs a command on a turn's content, and records the outcome.

use std::ffi::OsString;

use neuron_model::TurnId;
use neuron_model::api::{BeginCheck, EndCheck};
use rustix::process::Signal;

use crate::args::Confinement;
use crate::context::Context;
use crate::render::Verdict;
use crate::supervise::{OutsidePaths, Sandbox, hold_signals, require_sandbox};
use crate::{Answer, exit};

pub fn run(context: &Context, turn: Option<TurnId>, confinement: &Confinement, command: &[OsString]) -> Answer<u8> {
    require_sandbox()?;
    let mut client = context.client()?;
    let OutsidePaths { caches, hidden } = OutsidePaths::of(context)?;
    let workspace =
        client.call(BeginCheck { place: context.place(), thread: context.thread(), turn, caches, hidden })?;
    let signals = hold_signals()?;
    let ending = Sandbox::new(context, &workspace, confinement, command)?.run(command, &signals, None)?;
    // A test that was told to stop has not passed, whatever its exit status.
    let exit_code = if ending.cut_off && ending.status == 0 { 128 + Signal::TERM.as_raw() } else { ending.status };
    let command = command.iter().map(|word| word.to_string_lossy().into()).collect();
    let turn = client.call(EndCheck { place: context.place(), turn: workspace.turn.id, command, exit_code })?;
    context.out.summarise(&turn, &Verdict(&turn));
    let changed_inputs = turn.checks.last().is_some_and(|run| run.changed_inputs);
    Ok(if exit_code == 0 && changed_inputs { exit::NEEDS_DECISION } else { exit_code as u8 })
}
