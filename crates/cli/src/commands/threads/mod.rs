//! The commands about threads, their providers and branches, and held turns.

mod check;
mod input;
mod merge_tool;
mod output;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use neuron_model::api::{self, ApiError, BranchAction, Choice, ErrorCode};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{Bytes, TurnId, TurnState};

use self::input::read_input;
use crate::args::{Branch, Resolution, ThreadCommand, Threads, Verb};
use crate::commands::turns::report::check_if_due;
use crate::commands::verbs;
use crate::context::{Context, sender};
use crate::render::Summary;
use crate::{Answer, exit};

pub fn run(context: &Context, command: ThreadCommand) -> Answer<u8> {
    let place = context.place();
    let thread = context.thread();
    let turn_id = |id: Option<String>| id.map(|id| id.parse()).transpose();
    match command {
        ThreadCommand::Send { text, provider, delivery, parent, approval, policy } => {
            let text =
                if text == "-" { read_input(Ok(io::stdin()), Path::new("standard input"))? } else { text.into() };
            let text = String::from_utf8(text).map_err(|_| ApiError::new(ErrorCode::Usage, "the text is not UTF-8"))?;
            let (policy_request, policy) = (policy.request(), approval.policy());
            let parent = turn_id(parent)?;
            context.print_reply(api::SendMessage {
                place,
                thread,
                text,
                sender: sender(),
                provider,
                delivery,
                policy,
                parent,
                policy_request,
            })
        }
        ThreadCommand::Threads { action: None } => context.print_reply(api::ListThreads { place }),
        ThreadCommand::Threads { action: Some(Threads::Resume) } => {
            context.print_reply(api::Resume { place, thread: context.named_thread.clone(), sender: sender() })
        }
        ThreadCommand::Output { id, follow } => {
            output::print(context, api::ReadOutput { place, thread, id, from: 0, wait: follow })
        }
        ThreadCommand::Cancel { id } => context.print_reply(api::Cancel { place, thread, id, only_if: None }),
        ThreadCommand::Retry { turn, approval } => {
            // Without a flag, the turn keeps the policy that it was started with.
            let policy = Some(approval.policy()).filter(|policy| *policy != PublishMode::Auto);
            let mut client = context.client()?;
            let mut turn = client.call(api::Retry { place, turn: turn.parse()?, policy, sender: Some(sender()) })?;
            // The daemon runs the check of a turn that answers a message.
            if turn.answers.is_none() {
                turn = check_if_due(context, &mut client, turn)?;
            }
            context.out.summarise(&turn, &Summary(&turn));
            Ok(if turn.state == TurnState::Held { exit::NEEDS_DECISION } else { exit::for_turn(&turn) })
        }
        ThreadCommand::Resolve { turn, path, how } => resolve(context, turn.parse()?, path, how),
        ThreadCommand::Check { turn, merged, confinement, command } => {
            let content = if merged { check::Content::Merged } else { check::Content::OwnFiles };
            check::run(context, turn_id(turn)?, content, &confinement, command)
        }
        ThreadCommand::Branch(command) => {
            let change = match command {
                Branch::List { all } => return context.print_reply(api::ListBranches { place, thread, archived: all }),
                Branch::Restore(how) => return verbs::perform(context, Verb::Align(how)),
                Branch::Fork { turn } => BranchAction::Fork { turn: turn_id(turn)? },
                Branch::Switch { branch } => BranchAction::Switch { branch: branch.parse()? },
                Branch::Archive { branch } => BranchAction::Archive { branch: branch.parse()? },
                Branch::Keep => BranchAction::Keep {},
            };
            context.print_reply(api::ChangeBranch { place, thread, change })
        }
    }
}

fn resolve(context: &Context, turn: TurnId, path: Option<PathBuf>, how: Resolution) -> Answer<u8> {
    let place = context.place();
    let path = Bytes::from(path.unwrap_or_default().as_path());
    let choice = match how {
        Resolution { instruct: Some(text), .. } => {
            let request =
                api::Instruct { place, turn, text, sender: sender(), exclude: Vec::new(), exclude_hunks: Vec::new() };
            return context.print_reply(request);
        }
        Resolution { tool: true, .. } => return merge_tool::resolve(context, turn, path),
        Resolution { from: Some(file), .. } => Choice::Content(read_input(File::open(&file), &file)?.into()),
        Resolution { mine: true, .. } => Choice::Mine,
        _ => Choice::Theirs,
    };
    context.print_reply(api::Resolve { place, turn, path, choice, seen: None, by_driver: false })
}
