//! `check`: runs a command on a turn's content, and records the outcome.

use std::ffi::OsString;

use neuron_model::TurnId;
use neuron_model::api::{ApiError, BeginCheck, EndCheck, ErrorCode, Place, ReadPolicy, WorkspaceDoc};
use rustix::process::Signal;

use crate::args::Confinement;
use crate::client::Client;
use crate::context::Context;
use crate::render::Verdict;
use crate::supervise::{OutsidePaths, Sandbox, hold_signals, require_sandbox};
use crate::{Answer, exit};

/// What a check is run on.
#[derive(PartialEq)]
pub enum Content {
    OwnFiles,
    /// The project as it would be with the turn.
    Merged,
}

/// The check of the turn's policy, or else of the one that `run` would use.
pub fn policys_check(client: &mut Client, place: &Place, workspace: &WorkspaceDoc) -> Answer<Vec<OsString>> {
    let check = match workspace.policy.check.clone() {
        None => client.call(ReadPolicy { place: place.clone(), policy_request: Default::default() })?.check,
        own => own,
    };
    let missing = || ApiError::new(ErrorCode::Usage, "the policy has no check").hint("give a command after --");
    Ok(check.ok_or_else(missing)?.into_iter().map(Into::into).collect())
}

/// Without a `command`, this runs the policy's check on the merged content.
pub fn run(
    context: &Context,
    turn: Option<TurnId>,
    content: Content,
    confinement: &Confinement,
    mut command: Vec<OsString>,
) -> Answer<u8> {
    require_sandbox()?;
    let (place, mut client) = (context.place(), context.client()?);
    let OutsidePaths { caches, hidden, home, secrets } = OutsidePaths::of(context, confinement)?;
    let merged = content == Content::Merged || command.is_empty();
    let workspace = client.call(BeginCheck {
        place: place.clone(),
        thread: context.thread(),
        turn,
        caches,
        hidden,
        home,
        secrets,
        merged,
    })?;
    if command.is_empty() {
        command = policys_check(&mut client, &place, &workspace)?;
    }
    let signals = hold_signals()?;
    let ending = Sandbox::new(context, &workspace, confinement, &command)?.run(&command, &signals, None)?;
    // A test that was told to stop has not passed, whatever its exit status.
    let exit_code = if ending.cut_off && ending.status == 0 { 128 + Signal::TERM.as_raw() } else { ending.status };
    let command = command.iter().map(|word| word.to_string_lossy().into()).collect();
    let turn =
        client.call(EndCheck { place, turn: workspace.turn.id, command, exit_code, output: None, publish: false })?;
    context.out.summarise(&turn, &Verdict(&turn));
    let changed_inputs = turn.checks.last().is_some_and(|run| run.changed_inputs);
    Ok(if exit_code == 0 && changed_inputs { exit::NEEDS_DECISION } else { exit_code as u8 })
}
