//! `acp`: an agent for editors that speak the Agent Client Protocol, which runs the real agent behind the boundary.
//!
//! The process that the editor starts is the [`router`]. A sandbox takes over its process's signals, so the router starts
//! this program again for each: once for every [`session`], and once for an agent that has no project.

mod protocol;
pub mod provider;
mod router;
mod session;
mod wire;

use std::ffi::OsString;
use std::io::{IsTerminal, stdin};

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Policy, printable};
use rustix::process::Signal;

use crate::args::{Acp, AcpPart};
use crate::context::Context;
use crate::supervise::{require_sandbox, run_without_project};
use crate::{Answer, exit};

/// Fills in whichever of the agent's name and its command is missing, and checks that the command exists.
fn complete(context: &Context, mut acp: Acp) -> Answer<Acp> {
    let agents = context.settings()?.agents;
    let usage = |message: String| ApiError::new(ErrorCode::Usage, message);
    if acp.command.is_empty() {
        let profile = acp.confinement.agent.as_deref().and_then(|name| agents.named(name));
        acp.command = profile.iter().flat_map(|profile| &profile.acp.command).map(OsString::from).collect();
    }
    let Some(program) = acp.command.first() else {
        return Err(usage("no command that speaks ACP is known".into())
            .hint("give it after --, or use --agent with claude, codex, gemini or opencode"));
    };
    if which::which(program).is_err() {
        return Err(usage(format!("there is no program {}", printable(program.as_encoded_bytes())))
            .hint("install it, or give its whole path after --; an editor's PATH may be shorter than your shell's"));
    }
    acp.confinement.agent = acp.confinement.agent.or_else(|| agents.name_for_acp(program));
    acp.confinement.speaks_acp = true;
    acp.policy.fallback = Some(Policy::EVERYDAY);
    Ok(acp)
}

pub fn run(context: &Context, acp: Acp) -> Answer<u8> {
    require_sandbox()?;
    let acp = complete(context, acp)?;
    let without_project = || run_without_project(context, &acp.confinement, &acp.command);
    let ending = match AcpPart::of_this_process() {
        Some(AcpPart::Session) => return session::run(context, acp).map(|()| exit::DONE),
        Some(AcpPart::WithoutProject) => {
            let _ = rustix::process::set_parent_process_death_signal(Some(Signal::TERM));
            without_project()?
        }
        // To log the person in, an editor runs this command on a terminal, with more arguments for the agent.
        None if stdin().is_terminal() => without_project()?,
        None => return router::run().map(|()| exit::DONE),
    };
    Ok(ending.status as u8)
}
