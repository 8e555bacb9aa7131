//! `workspace`: one turn that stays open over many commands.

use neuron_model::api::{Begin, End, FindWorkspace, TurnDoc};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{Bytes, TurnId};

use super::report::{check_if_due, report};
use crate::args::{Confinement, Execution, Publishing, Start};
use crate::client::Client;
use crate::context::{Context, bytes};
use crate::render::Unreadable;
use crate::supervise::{Sandbox, begin_request, hold_signals};
use crate::{Answer, exit};

pub fn open(context: &Context, start: Start) -> Answer<u8> {
    let workspace =
        context.client()?.call(Begin { leased: false, ..begin_request(context, start, &Confinement::default())? })?;
    context.out.note(&Unreadable(&workspace.unreadable));
    context.out.print(&workspace.turn);
    Ok(exit::DONE)
}

pub fn exec(context: &Context, turn: TurnId, Execution { confinement, command }: &Execution) -> Answer<u8> {
    let workspace = context.client()?.call(FindWorkspace { place: context.place(), turn })?;
    let signals = hold_signals()?;
    let ending = Sandbox::new(context, &workspace, confinement, command)?.run(command, &signals, None)?;
    drop(signals);
    if context.out.json {
        context.out.print(&TurnDoc { exit_code: Some(ending.status), ..workspace.turn });
    }
    Ok(ending.status as u8)
}

pub fn capture(context: &Context, turn: TurnId, publishing: &Publishing) -> Answer<u8> {
    let mut client = context.client()?;
    let turn = end(context, &mut client, turn, Some(publishing.approval.policy()), bytes(&publishing.include))?;
    let turn = check_if_due(context, &mut client, turn)?;
    Ok(report(context, &mut client, &turn))
}

pub fn discard(context: &Context, turn: TurnId) -> Answer<u8> {
    let mut client = context.client()?;
    let turn = end(context, &mut client, turn, None, Vec::new())?;
    let status = report(context, &mut client, &turn);
    // A draft is what was asked for, so it needs no decision.
    Ok(if turn.failure.is_none() { exit::DONE } else { status })
}

/// Captures the turn. Without a `policy`, the turn becomes a draft.
fn end(
    context: &Context,
    client: &mut Client,
    turn: TurnId,
    policy: Option<PublishMode>,
    include: Vec<Bytes>,
) -> Answer<TurnDoc> {
    // This request fails for a turn that belongs to a running command.
    client.call(FindWorkspace { place: context.place(), turn })?;
    client.call(End { place: context.place(), turn, exit_code: None, policy, include })
}
