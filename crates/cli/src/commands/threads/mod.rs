//! The commands about threads, their providers and branches, and held turns.

mod check;
mod check_unsaved;
mod output;

use std::io;
use std::path::Path;

use neuron_model::TurnState;
use neuron_model::api::{self, ApiError, BranchAction, Document, ErrorCode};
use neuron_model::lifecycle::PublishMode;

use crate::args::{Branch, ThreadCommand, Threads, Verb};
use crate::commands::deciding::{meant, resolve};
use crate::commands::input::read_input;
use crate::commands::turns::report::{check_if_due, summarise};
use crate::commands::{purge, verbs};
use crate::context::{Context, sender};
use crate::render::{Conflicts, Summary};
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
        ThreadCommand::Cancel { id } => cancel(context, api::Cancel { place, thread, id, only_if: None }),
        ThreadCommand::Retry { turn, approval } => {
            // Without a flag, the turn keeps the policy that it was started with.
            let policy = Some(approval.policy()).filter(|policy| *policy != PublishMode::Auto);
            let mut client = context.client()?;
            let turn = meant::waiting_turn(context, &mut client, turn)?;
            let mut turn = client.call(api::Retry { place, turn, policy, sender: Some(sender()) })?;
            // The daemon runs the check of a turn that answers a message.
            if turn.answers.is_none() {
                turn = check_if_due(context, &mut client, turn)?;
            }
            summarise(context, &mut client, &turn);
            Ok(if turn.state == TurnState::Held { exit::NEEDS_DECISION } else { exit::for_turn(&turn) })
        }
        ThreadCommand::Resolve { turn, path, all, how } => resolve::run(context, turn, path, all, how),
        ThreadCommand::Check { turn, unsaved: true, confinement, command, .. } => {
            check_unsaved::run(context, turn_id(turn)?, &confinement, command)
        }
        ThreadCommand::Check { turn, merged, confinement, command, .. } => {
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
                Branch::Purge { branch, consent } => return purge::branch(context, branch.parse()?, &consent),
                Branch::Keep => BranchAction::Keep {},
            };
            context.print_reply(api::ChangeBranch { place, thread, change })
        }
    }
}

fn cancel(context: &Context, request: api::Cancel) -> Answer<u8> {
    let mut client = context.client()?;
    let cancelled = match client.call(request.clone()) {
        Err(error) if error.code == ErrorCode::NotFound && request.id.is_none() => {
            let id = meant::only_running_turn(context, &mut client, error)?.to_string();
            client.call(api::Cancel { id: Some(id), ..request })?
        }
        outcome => outcome?,
    };
    match &cancelled {
        Document::Turn(turn) => context.out.print_as(turn, &Summary(turn, &Conflicts::default())),
        other => context.out.print(other),
    }
    Ok(exit::DONE)
}
