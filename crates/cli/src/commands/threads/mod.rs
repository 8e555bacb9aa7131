//! The commands about threads, their providers and branches, and held turns.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use neuron_model::api::{self, ApiError, BranchAction, Choice, ErrorCode, OutputDoc};
use neuron_model::lifecycle::Policy;
use neuron_model::{Bytes, TurnId, TurnState};

use super::{ask, merge_tool, verbs};
use crate::args::{Branch, Confinement, Resolution, ThreadCommand, Threads, Verb};
use crate::context::{Context, sender};
use crate::render::{self, Checked, Summary};
use crate::supervise::{execute, hold_signals, refuse_unless_confinable, surroundings};
use crate::{Answer, exit};

/// In base64, this still fits a request.
const LARGEST_INPUT: u64 = 11 << 20;

pub fn run(context: &Context, command: ThreadCommand) -> Answer<u8> {
    let (place, thread) = (context.place(), context.thread());
    let turn_id = |id: Option<String>| id.map(|id| id.parse()).transpose();
    match command {
        ThreadCommand::Send { text, provider, delivery, parent, approval } => {
            let text =
                if text == "-" { read_input(Ok(io::stdin()), Path::new("standard input"))? } else { text.into() };
            let text = String::from_utf8(text).map_err(|_| ApiError::new(ErrorCode::Usage, "the text is not UTF-8"))?;
            let (policy, parent) = (approval.policy(), turn_id(parent)?);
            ask(context, api::SendMessage { place, thread, text, sender: sender(), provider, delivery, policy, parent })
        }
        ThreadCommand::Threads { action: None } => ask(context, api::ListThreads { place }),
        ThreadCommand::Threads { action: Some(Threads::Resume) } => {
            ask(context, api::Resume { place, thread: context.named_thread.clone(), sender: sender() })
        }
        ThreadCommand::Output { id, follow } => output(context, id, follow),
        ThreadCommand::Cancel { id } => ask(context, api::Cancel { place, thread, id, only_if: None }),
        ThreadCommand::Retry { turn, approval } => {
            let policy = Some(approval.policy()).filter(|policy| *policy != Policy::Auto);
            let turn =
                context.client()?.call(api::Retry { place, turn: turn.parse()?, policy, sender: Some(sender()) })?;
            context.out.summarise(&turn, &Summary(&turn));
            Ok(if turn.state == TurnState::Held { exit::NEEDS_DECISION } else { exit::for_turn(&turn) })
        }
        ThreadCommand::Resolve { turn, path, how } => resolve(context, turn.parse()?, path, how),
        ThreadCommand::Check { turn, confinement, command } => check(context, turn_id(turn)?, &confinement, &command),
        ThreadCommand::Branch(command) => {
            let change = match command {
                Branch::List { all } => return ask(context, api::ListBranches { place, thread, archived: all }),
                Branch::Restore(how) => return verbs::perform(context, Verb::Align(how)),
                Branch::Fork { turn } => BranchAction::Fork { turn: turn_id(turn)? },
                Branch::Switch { branch } => BranchAction::Switch { branch: branch.parse()? },
                Branch::Archive { branch } => BranchAction::Archive { branch: branch.parse()? },
                Branch::Keep => BranchAction::Keep {},
            };
            ask(context, api::ChangeBranch { place, thread, change })
        }
    }
}

pub fn read_input(source: io::Result<impl Read>, name: &Path) -> Answer<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), Bytes::from(name));
    match source.and_then(|source| source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(ApiError::new(ErrorCode::Usage, format!("cannot read {name}: {error}"))),
        Ok(len) if len as u64 > LARGEST_INPUT => {
            Err(ApiError::new(ErrorCode::Usage, format!("{name} is larger than 11 MiB")))
        }
        Ok(_) => Ok(bytes),
    }
}

fn resolve(context: &Context, turn: TurnId, path: Option<PathBuf>, how: Resolution) -> Answer<u8> {
    let (place, path) = (context.place(), Bytes::from(path.unwrap_or_default().as_path()));
    let choice = match how {
        Resolution { instruct: Some(text), .. } => {
            let (exclude, exclude_hunks) = (Vec::new(), Vec::new());
            return ask(context, api::Instruct { place, turn, text, sender: sender(), exclude, exclude_hunks });
        }
        Resolution { tool: true, .. } => return merge_tool::resolve(context, turn, path),
        Resolution { from: Some(file), .. } => Choice::Content(read_input(File::open(&file), &file)?.into()),
        Resolution { mine: true, .. } => Choice::Mine,
        _ => Choice::Theirs,
    };
    ask(context, api::Resolve { place, turn, path, choice, seen: None })
}

fn output(context: &Context, mut id: Option<String>, follow: bool) -> Answer<u8> {
    let (mut client, mut from, mut all) = (context.client()?, 0, Vec::new());
    let mut out = render::OutputWriter::new(io::stdout());
    loop {
        let piece = client.call(api::ReadOutput {
            place: context.place(),
            thread: context.thread(),
            id: id.clone(),
            from,
            wait: follow,
        })?;
        // The thread's newest turn may be another by the next request.
        id = id.or(piece.turn.map(|turn| turn.to_string()));
        if piece.start > from {
            all.clear();
            render::to_stderr(&format!("neuron-store: {} bytes of output are no longer kept\n", piece.start - from));
        }
        if context.out.json {
            all.extend_from_slice(&piece.output);
        } else if out.write_all(&piece.output).and_then(|()| out.flush()).is_err() {
            return Ok(exit::DONE);
        }
        from = piece.next;
        if piece.done || (!follow && piece.output.is_empty()) {
            if context.out.json {
                render::print_json(OutputDoc { start: from - all.len() as u64, output: all.into(), ..piece });
            }
            return Ok(exit::DONE);
        }
    }
}

fn check(context: &Context, turn: Option<TurnId>, confinement: &Confinement, command: &[OsString]) -> Answer<u8> {
    refuse_unless_confinable()?;
    let (mut client, (caches, hidden)) = (context.client()?, surroundings(context)?);
    let workspace =
        client.call(api::BeginCheck { place: context.place(), thread: context.thread(), turn, caches, hidden })?;
    let signals = hold_signals()?;
    let ending = execute(context, &workspace, confinement, command, &signals)?;
    // A test that was told to stop has not passed, whatever it says.
    let exit_code =
        if ending.cut_off && ending.status == 0 { 128 + rustix::process::Signal::TERM.as_raw() } else { ending.status };
    let command = command.iter().map(|word| word.to_string_lossy().into()).collect();
    let turn = client.call(api::EndCheck { place: context.place(), turn: workspace.turn.id, command, exit_code })?;
    context.out.summarise(&turn, &Checked(&turn));
    let changed_inputs = turn.checks.last().is_some_and(|run| run.changed_inputs);
    Ok(if exit_code == 0 && changed_inputs { exit::NEEDS_DECISION } else { exit_code as u8 })
}
