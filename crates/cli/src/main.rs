//! The `neuron-store` command: arguments, terminal output and exit codes. The daemon does the rest.

mod args;
mod client;
mod commands;
mod conflicts;
mod context;
mod converter;
mod exit;
mod hints;
mod moment;
mod page;
mod render;
mod requirements;
mod supervise;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use neuron_agents::Profiles;
use neuron_model::api::{ApiError, ErrorCode};

use crate::args::{AcpPart, Cli, Intent, parse_as_agent};
use crate::context::Context;
use crate::render::Output;

type Answer<T> = Result<T, ApiError>;

fn main() -> ExitCode {
    neuron_sandbox::reset_child_signal();
    let mut words: Vec<OsString> = std::env::args_os().collect();
    if AcpPart::of_this_process().is_some() {
        words.remove(1);
    }
    let arguments = words.get(1..).unwrap_or_default();
    if let Some(status) = run_as_child_process(arguments) {
        return status.into();
    }
    commands::complete();
    if let Some(status) = run_as_wrapper(arguments) {
        return status.into();
    }
    let status = match Cli::try_parse_from(&words) {
        Ok(cli) => run(cli),
        Err(error) => match error.use_stderr().then(|| parse_as_agent(&words, &agent_names())).flatten() {
            Some(cli) => run(cli),
            None => report_usage(&error, &words, Intent::guess(arguments)),
        },
    };
    status.into()
}

fn connect_through_proxy(host: &OsString, port: &OsString) -> Result<(), Box<dyn std::error::Error>> {
    let (host, port) = (host.to_string_lossy().parse()?, port.to_string_lossy().parse()?);
    Ok(neuron_network::connect_standard_streams(&neuron_model::Destination { host, port })?)
}

/// The daemon, the sandbox and the page's server start this binary for internal jobs, each with a first argument of its
/// own. Does such a job and returns its exit status, or returns `None` for an ordinary command line.
fn run_as_child_process(arguments: &[OsString]) -> Option<u8> {
    let fail = |error: &dyn std::fmt::Display, status| {
        render::to_stderr(&format!("{error}\n"));
        status
    };
    match arguments {
        [first, rest @ ..] if first == neuron_sandbox::INIT_ARGUMENT => {
            Some(neuron_sandbox::init(rest).unwrap_or_else(|error| fail(&error, exit::NOT_STARTED)))
        }
        [first, rest @ ..] if first == neuron_sandbox::SUPERVISOR_ARGUMENT => {
            Some(neuron_sandbox::init_without_namespaces(rest).unwrap_or_else(|error| fail(&error, exit::NOT_STARTED)))
        }
        [first, host, port] if first == neuron_sandbox::CONNECT_ARGUMENT => {
            Some(connect_through_proxy(host, port).map_or_else(|error| fail(&error, exit::FAILED), |()| exit::DONE))
        }
        [first, view] if first == neuron_sandbox::FLUSH_ARGUMENT => {
            match neuron_sandbox::flush_mappings(view.as_ref(), "/proc".as_ref()) {
                Ok(_) => Some(exit::DONE),
                Err(error) => Some(fail(&error, exit::FAILED)),
            }
        }
        [first, ..] if first == neuron_daemon::JOB_ARGUMENT => Some(commands::run_provider()),
        [first, command @ ..] if first == neuron_web::CONVERT_ARGUMENT => {
            Some(converter::run_converter(command).unwrap_or_else(|error| fail(&error, exit::NOT_STARTED)))
        }
        _ => None,
    }
}

/// An editor that is given this program as an agent's wrapper runs it with the agent's whole path and arguments. Runs such an
/// agent and returns its exit status, or returns `None` for any other command line.
fn run_as_wrapper(command: &[OsString]) -> Option<u8> {
    let program = command.first().filter(|program| Path::new(program).is_absolute())?;
    known_agents().for_program(program)?;
    let status =
        Context::new(None, None, Output::default()).and_then(|context| commands::wrap_agent(&context, command));
    Some(status.unwrap_or_else(|error| report_error(error, Intent { json: false, runs_command: true })))
}

/// The agents' profiles. If the settings cannot be read, the command that follows says so.
fn known_agents() -> Profiles {
    let settings = Context::new(None, None, Output::default()).and_then(|context| context.settings());
    settings.unwrap_or_default().agents
}

fn agent_names() -> Vec<String> {
    known_agents().names().map(|(name, _)| name).collect()
}

fn run(cli: Cli) -> u8 {
    let intent = cli.intent();
    let out = Output { json: cli.json, may_page: !cli.no_pager };
    // The process that has started this one has entered the directory already.
    let directory = cli.directory.filter(|_| AcpPart::of_this_process().is_none());
    Context::new(directory.as_deref(), cli.thread, out)
        .and_then(|context| commands::run(&context, cli.command))
        .unwrap_or_else(|error| report_error(error, intent))
}

/// Prints what clap has to say instead of a parsed command line: the help, the version or a usage error.
fn report_usage(error: &clap::Error, words: &[OsString], intent: Intent) -> u8 {
    let is_mistake = error.use_stderr();
    if is_mistake && intent.json {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return report_error(ApiError::new(ErrorCode::Usage, message).hint("see `neuron-store --help`"), intent);
    }
    render::usage(error, words);
    if is_mistake && intent.runs_command { exit::NOT_STARTED } else { error.exit_code() as u8 }
}

fn report_error(error: ApiError, intent: Intent) -> u8 {
    let status = if intent.runs_command { exit::NOT_STARTED } else { exit::for_error(error.code) };
    Output { json: intent.json, may_page: false }.error(error);
    status
}
