//! A sandbox that belongs to no turn: for `doctor`, for an agent that is asked about no project, and for converting
//! documents.

use std::ffi::OsString;
use std::time::Duration;

use neuron_model::At;
use neuron_model::api::{ApiError, ErrorCode};
use neuron_sandbox::{Ending, Endpoint};

use super::outside::OutsidePaths;
use super::sandbox::{Directories, Sandbox, hold_signals};
use crate::Answer;
use crate::args::Confinement;
use crate::context::Context;

/// Runs `command` in a sandbox that is set up as a turn's is, with these settings and this environment. An empty directory
/// stands for the project and for each cache, so no daemon is needed.
pub fn run_without_project(context: &Context, confinement: &Confinement, command: &[OsString]) -> Answer<Ending> {
    let signals = hold_signals()?;
    let parent = &context.layout.runtime;
    context.layout.make_runtime()?;
    let make_empty =
        || tempfile::Builder::new().prefix("trial-").tempdir_in(parent).at("create a directory in", parent);
    let caches = OutsidePaths::of(context, confinement)?.caches;
    let (empty, stand_ins) = (make_empty()?, caches.iter().map(|_| make_empty()).collect::<Result<Vec<_>, _>>()?);
    let project = empty.path().to_owned();
    let borrowed = caches.iter().zip(&stand_ins).map(|(cache, dir)| (cache.as_path().into(), dir.path().into()));
    let (private, runs) = (context.layout.private(), Some(parent.clone()));
    let directories = Directories { view: project.clone(), project, borrowed: borrowed.collect(), private, runs };
    let sandbox = Sandbox::around(context, directories, confinement, command)?;
    // An agent gets its profile only with an endpoint. There is no turn to ask about, so each caller is turned away.
    let turn_away = |endpoint: &Endpoint| while endpoint.accept().is_some() {};
    sandbox.run(command, &signals, sandbox.agent.is_some().then_some(&turn_away))
}

/// Runs `command` in a sandbox without a network, in which only the current directory can be written. The command is ended
/// after `limit`.
pub fn run_offline_here(context: &Context, command: &[OsString], limit: Duration) -> Answer<Ending> {
    let (signals, here) = (hold_signals()?, context.cwd.clone());
    context.layout.make_runtime()?;
    let (private, runs) = (context.layout.private(), Some(context.layout.runtime.clone()));
    let directories = Directories { view: here.clone(), project: here, borrowed: Vec::new(), private, runs };
    let confinement = Confinement { no_net: true, agent: Some("none".into()), ..Confinement::default() };
    let mut sandbox = Sandbox::around(context, directories, &confinement, command)?;
    sandbox.forbid_other_writes();
    sandbox.deadline.set(Some(limit));
    sandbox.run(command, &signals, None)
}

/// Runs an empty script in a sandbox.
pub fn try_sandbox(context: &Context) -> Answer<()> {
    match run_without_project(context, &Confinement::default(), &["/bin/sh", "-c", ":"].map(OsString::from))?.status {
        0 => Ok(()),
        status => {
            Err(ApiError::new(ErrorCode::NoSandbox, format!("/bin/sh ended with status {status} in the sandbox")))
        }
    }
}
