//! The commands. Each returns its exit status, or an error for `main` to report.

mod daemon;
mod doctor;
mod looking;
mod turn;
mod verbs;

use neuron_model::api::{self, ClearScratch, ListScratch};

use crate::args::{Command, Scratch, Workspace};
use crate::context::{Context, bytes};
use crate::{Answer, exit};

pub fn run(context: &Context, command: Command) -> Answer<u8> {
    let (place, thread) = (context.place(), context.thread());
    match command {
        Command::Run { message, publishing, execution } => turn::run(context, message, &publishing, &execution),
        Command::Workspace(Workspace::Open { message }) => turn::open(context, message),
        Command::Workspace(Workspace::Exec { turn, execution }) => turn::exec(context, turn.parse()?, &execution),
        Command::Workspace(Workspace::Capture { turn, publishing }) => {
            turn::close(context, turn.parse()?, Some(&publishing))
        }
        Command::Workspace(Workspace::Discard { turn }) => turn::close(context, turn.parse()?, None),
        Command::Reject { turn } => ask(context, api::Reject { place, turn: turn.parse()? }),
        Command::Verb(verb) => verbs::perform(context, verb),
        Command::Plan(verb) => verbs::plan(context, verb),
        Command::Apply { plan, key } => verbs::apply(context, &mut context.client()?, plan, key),
        Command::Verify { operation } => verbs::verify(context, operation.parse()?),
        Command::Dismiss { operation } => ask(context, api::Dismiss { place, operation: operation.parse()? }),
        Command::Status => ask(context, api::Status { place }),
        Command::Log { limit, path } => ask(
            context,
            api::Log { place, thread: context.named_thread.clone(), limit, path: path.as_deref().map(Into::into) },
        ),
        Command::Show { id } => ask(context, api::Show { place, id }),
        Command::Snapshot { message } => {
            ask(context, api::TakeSnapshot { place, message: message.unwrap_or_default() })
        }
        Command::Scratch(Scratch::List) => ask(context, ListScratch { place, thread }),
        Command::Scratch(Scratch::Clear { paths }) => {
            ask(context, ClearScratch { place, thread, paths: bytes(&paths) })
        }
        Command::Diff { from, to } => looking::diff(context, from, to),
        Command::Cat { rev, path } => looking::cat(context, rev, &path),
        Command::Export { turn, bundle, repository } => {
            looking::bundle(context, turn.parse()?, &bundle, repository.as_deref())
        }
        Command::Doctor => Ok(doctor::run(context)),
        Command::Daemon(command) => daemon::run(context, &command),
    }
}

/// Makes one request and prints its reply.
fn ask<M: api::Method<Reply: crate::render::Show>>(context: &Context, request: M) -> Answer<u8> {
    context.out.print(&context.client()?.call(request)?);
    Ok(exit::DONE)
}
