//! The `neuron-store` command: arguments, terminal output and exit codes. The daemon does the rest.

mod args;
mod client;
mod commands;
mod context;
mod exit;
mod moment;
mod render;
mod requirements;
mod supervise;
mod ui;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use neuron_model::api::{ApiError, ErrorCode};

use crate::args::Cli;
use crate::context::Context;
use crate::render::Output;

type Answer<T> = Result<T, ApiError>;

fn main() -> ExitCode {
    neuron_sandbox::reset_child_signal();
    let words: Vec<OsString> = std::env::args_os().collect();
    if words.get(1).is_some_and(|word| word == neuron_sandbox::INIT_ARGUMENT) {
        let status = neuron_sandbox::init(&words[2..]).unwrap_or_else(|error| {
            render::to_stderr(&format!("{error}\n"));
            exit::NOT_STARTED
        });
        return status.into();
    }
    if let [_, first, view] = &words[..]
        && first == neuron_sandbox::FLUSH_ARGUMENT
    {
        if let Err(error) = neuron_sandbox::flush_mappings(view.as_ref(), "/proc".as_ref()) {
            render::to_stderr(&format!("{error}\n"));
            return exit::FAILED.into();
        }
        return exit::DONE.into();
    }
    if words.get(1).is_some_and(|word| word == neuron_daemon::JOB_ARGUMENT) {
        return commands::provide().into();
    }
    commands::complete();
    let (json, starts_turn, outcome) = match Cli::try_parse_from(&words) {
        Ok(cli) => (
            cli.json,
            cli.command.starts_turn(),
            Context::new(cli.directory.as_deref(), cli.thread, cli.json)
                .and_then(|context| commands::run(&context, cli.command)),
        ),
        Err(error) => {
            let (json, starts_turn) = args::skim(&words[1.min(words.len())..]);
            if !(json && error.use_stderr()) {
                render::usage(&error, &words);
                return if error.use_stderr() && starts_turn { exit::NOT_STARTED } else { error.exit_code() as u8 }
                    .into();
            }
            let message = error.to_string();
            let message = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            (json, starts_turn, Err(ApiError::new(ErrorCode::Usage, message).hint("see `neuron-store --help`")))
        }
    };
    let status = outcome.unwrap_or_else(|error| {
        let status = if starts_turn { exit::NOT_STARTED } else { exit::for_error(error.code) };
        Output { json }.error(error);
        status
    });
    status.into()
}
