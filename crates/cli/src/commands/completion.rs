//! Completion for shells, of the command line's own words and of the project's ids.

use std::ffi::OsStr;
use std::path::Path;

use clap::{Arg, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate};
use neuron_model::api::{Log, LogDoc};
use neuron_model::{At, printable};

use crate::args::Cli;
use crate::client::Client;
use crate::context::Context;
use crate::{Answer, exit};

const PROGRAM: &str = "neuron-store";
/// Set by a shell that wants completions.
const VARIABLE: &str = "NEURON_STORE_COMPLETE";
/// Of each kind of record.
const NEWEST: usize = 50;

pub fn print_completions(shell: &str) -> Answer<u8> {
    let shells = Shells::builtins();
    let write = |shell: &dyn clap_complete::env::EnvCompleter| {
        shell.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut std::io::stdout())
    };
    shells.completer(shell).map(write).transpose().at("write to", "the output")?;
    Ok(exit::DONE)
}

/// If a shell is asking, answers it and exits.
pub fn complete() {
    CompleteEnv::with_factory(|| with_ids(Cli::command())).var(VARIABLE).complete();
}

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
    let context = Context::new(directory.as_deref().map(Path::new), None, true).ok()?;
    // Pressing Tab makes no store.
    let mut client = context.layout.store.exists().then(|| Client::start(&context.layout, false))?.ok()?;
    client.call(Log { place: context.place(), thread: None, limit: Some(NEWEST), path: None }).ok()
}

/// Each with a line about it.
fn candidates(log: &LogDoc, kinds: &[String]) -> Vec<(String, String)> {
    let wants = |names: &[&str]| kinds.iter().any(|kind| names.contains(&&**kind));
    let mut found = Vec::new();
    let mut offer = |is_wanted: bool, id: &dyn std::fmt::Display, suffixes: &[&str], about: &str| {
        let about: String = about.lines().next().unwrap_or_default().chars().take(60).collect();
        found.extend(suffixes.iter().filter(|_| is_wanted).map(|suffix| (format!("{id}{suffix}"), about.clone())));
    };
    for turn in &log.turns {
        offer(wants(&["TURN", "ID"]), &turn.id, &[""], &turn.message);
        offer(wants(&["REV"]), &turn.id, &[".base", ".result"], &turn.message);
    }
    for operation in &log.operations {
        let verb = crate::render::name(operation.verb);
        offer(wants(&["OP", "OPERATION", "ID"]), &operation.id, &[""], &verb);
        offer(wants(&["REV"]), &operation.id, &[".before", ".after"], &verb);
    }
    for snapshot in &log.snapshots {
        offer(wants(&["REV", "ID"]), &snapshot.id, &[""], &snapshot.message);
    }
    found
}
