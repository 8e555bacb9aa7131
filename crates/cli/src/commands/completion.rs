//! Completion for shells, of the command line's own words and of the project's ids.

use std::ffi::OsStr;
use std::path::Path;

use clap::{Arg, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate};
use neuron_model::api::{Log, LogDoc};
use neuron_model::{At, printable};

use crate::args::Cli;
use crate::context::Context;
use crate::render::{self, Output};
use crate::{Answer, exit};

const PROGRAM: &str = "neuron-store";
/// The variable that a shell sets when it wants completions.
const VARIABLE: &str = "NEURON_STORE_COMPLETE";
/// How many turns, operations and snapshots are offered, of each.
const NEWEST: usize = 50;

pub fn print_completions(shell: &str) -> Answer<u8> {
    if let Some(shell) = Shells::builtins().completer(shell) {
        shell
            .write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut std::io::stdout())
            .at("write to", "the output")?;
    }
    Ok(exit::DONE)
}

/// If a shell started this process to get completions, prints them and exits.
pub fn complete() {
    CompleteEnv::with_factory(|| with_ids(Cli::command())).var(VARIABLE).complete();
}

/// Adds the project's ids as completions to each argument whose value name is that of an id, such as `TURN|OP`.
fn with_ids(command: Command) -> Command {
    command.mut_subcommands(with_ids).mut_args(|arg: Arg| {
        let name = arg.get_value_names().map_or(arg.get_id().as_str(), |names| names[0].as_str());
        let kinds: Vec<String> = name.to_uppercase().split('|').map(Into::into).collect();
        if !kinds.iter().any(|kind| ["TURN", "OP", "OPERATION", "REV", "ID"].contains(&&**kind)) {
            return arg;
        }
        arg.add(ArgValueCompleter::new(move |typed: &OsStr| {
            let all = history().into_iter().flat_map(|log| candidates(&log, &kinds));
            all.filter(|(id, _)| id.as_bytes().starts_with(typed.as_encoded_bytes()))
                .map(|(id, about)| CompletionCandidate::new(id).help(Some(printable(about.as_bytes()).into())))
                .collect()
        }))
    })
}

fn history() -> Option<LogDoc> {
    let directory = std::env::args_os().skip_while(|word| word != "-C").nth(1);
    let context =
        Context::new(directory.as_deref().map(Path::new), None, Output { json: true, may_page: false }).ok()?;
    // Pressing Tab must not create a store.
    if !context.layout.store.exists() {
        return None;
    }
    context.client().ok()?.call(Log { place: context.place(), thread: None, limit: Some(NEWEST), path: None }).ok()
}

/// The ids that fit any of the value names in `kinds`, each with a one-line description.
fn candidates(log: &LogDoc, kinds: &[String]) -> Vec<(String, String)> {
    let wants = |names: &[&str]| kinds.iter().any(|kind| names.contains(&&**kind));
    let mut found = Vec::new();
    let mut offer = |id: String, about: &str| {
        found.push((id, about.lines().next().unwrap_or_default().chars().take(60).collect()));
    };
    for turn in &log.turns {
        if wants(&["TURN", "ID"]) {
            offer(turn.id.to_string(), &turn.message);
        }
        if wants(&["REV"]) {
            offer(format!("{}.base", turn.id), &turn.message);
            offer(format!("{}.result", turn.id), &turn.message);
        }
    }
    for operation in &log.operations {
        let verb = render::name(operation.verb);
        if wants(&["OP", "OPERATION", "ID"]) {
            offer(operation.id.to_string(), &verb);
        }
        if wants(&["REV"]) {
            offer(format!("{}.before", operation.id), &verb);
            offer(format!("{}.after", operation.id), &verb);
        }
    }
    if wants(&["REV", "ID"]) {
        for snapshot in &log.snapshots {
            offer(snapshot.id.to_string(), &snapshot.message);
        }
    }
    found
}
