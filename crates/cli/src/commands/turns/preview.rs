//! `preview`: runs a held turn's app.

use std::ffi::OsString;

use neuron_model::TurnId;
use neuron_model::api::TrialState;

use crate::Answer;
use crate::args::Confinement;
use crate::context::Context;
use crate::supervise::{Checker, PortNotices, hold_signals, require_sandbox};

pub fn preview(context: &Context, turn: TurnId, confinement: &Confinement, command: &[OsString]) -> Answer<u8> {
    require_sandbox()?;
    let (mut client, place, signals) = (context.client()?, &context.place(), &hold_signals()?);
    let checker = Checker { context, place, confinement, signals };
    let ending = checker.in_trial(&mut client, turn, TrialState::Proposed, |sandbox, _| {
        sandbox.announce_ports(PortNotices::All);
        sandbox.run(command, signals, None)
    })?;
    Ok(ending.status as u8)
}
