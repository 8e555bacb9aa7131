//! `neuron-store AGENT [ARGS…]`: `run` for the agent of that name, with `everyday` as its default policy.

use std::ffi::OsString;

use clap::Parser;
use neuron_model::Policy;

use super::top::{Cli, Command};

/// Reads a command line that names no command as one that names an agent. The options of `run` may come before the name,
/// and all that follows it is the agent's. `None` if the line is no such one.
pub fn parse_as_agent(words: &[OsString], agents: &[String]) -> Option<Cli> {
    let (program, arguments) = words.split_first()?;
    let names = (0..arguments.len()).filter(|&at| agents.iter().any(|name| arguments[at] == **name));
    names.map(|at| arguments.split_at(at)).find_map(|(options, command)| {
        let line = [&[program.clone(), "run".into()], options, &["--".into()], command].concat();
        let mut cli = Cli::try_parse_from(line).ok()?;
        match cli.command.as_mut()? {
            Command::Run { start, execution, .. } if execution.command == command => {
                start.policy.fallback = Some(Policy::EVERYDAY);
                Some(cli)
            }
            _ => None,
        }
    })
}
