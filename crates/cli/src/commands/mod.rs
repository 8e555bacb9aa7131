//! The commands. Each returns its exit status, or an error for `main` to report.

mod browse;
mod completion;
mod daemon;
mod doctor;
mod inside;
mod looking;
mod manual;
mod mcp;
mod merge_tool;
mod provider;
mod rpc;
mod threads;
mod turn;
mod upkeep;
mod verbs;

use neuron_model::api::{self, ClearScratch, ListScratch};

pub use self::completion::complete;
pub use self::provider::provide;
use crate::args::{Command, Execution, Projects, Scratch, Workspace};
use crate::context::{Context, bytes};
use crate::moment::pin_down;
use crate::{Answer, exit};

pub fn run(context: &Context, command: Command) -> Answer<u8> {
    let (place, thread) = (context.place(), context.thread());
    match command {
        Command::Run { start, publishing, execution } => turn::run(context, start, &publishing, &execution, false),
        Command::Shell { start, publishing, confinement, mut command } => {
            let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into());
            command.extend(command.is_empty().then_some(shell));
            turn::run(context, start, &publishing, &Execution { confinement, command }, true)
        }
        Command::Checkpoint { message } => inside::checkpoint(context, message),
        Command::Hook { event } => inside::hook(event),
        Command::Mcp { skill } => mcp::serve(skill),
        Command::Workspace(Workspace::Open(start)) => turn::open(context, start),
        Command::Workspace(Workspace::Exec { turn, execution }) => turn::exec(context, turn.parse()?, &execution),
        Command::Workspace(Workspace::Capture { turn, publishing }) => {
            turn::close(context, turn.parse()?, Some(&publishing))
        }
        Command::Workspace(Workspace::Discard { turn }) => turn::close(context, turn.parse()?, None),
        Command::Reject { turn } => ask(context, api::Reject { place, turn: turn.parse()? }),
        Command::Thread(command) => threads::run(context, command),
        Command::Rpc { schema } => rpc::run(context, schema),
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
        Command::Show { id } => ask(context, api::Show { place, id: looking::or_newest_turn(context, id)? }),
        Command::Snapshot { message } => {
            ask(context, api::TakeSnapshot { place, message: message.unwrap_or_default() })
        }
        Command::Scratch(Scratch::List) => ask(context, ListScratch { place, thread }),
        Command::Scratch(Scratch::Clear { paths }) => {
            ask(context, ClearScratch { place, thread, paths: bytes(&paths) })
        }
        Command::Diff { from, to } => {
            looking::diff(context, pin_down(looking::or_newest_turn(context, from)?)?, to.map(pin_down).transpose()?)
        }
        Command::Cat { rev, path } => looking::cat(context, pin_down(rev)?, &path),
        Command::Export { what, bundle: Some(bundle), repository, .. } => {
            looking::bundle(context, what.parse()?, &bundle, repository.as_deref())
        }
        Command::Export { what, dir, .. } => browse::export(context, what, &dir.unwrap_or_default()),
        Command::Ui { port, no_open } => crate::ui::serve(context, port.unwrap_or(0), !no_open),
        Command::Editor { action } => {
            action
                .map(|_| context.client()?.call(api::ReleaseProject { place: context.place(), editor: None }))
                .transpose()?;
            ask(context, api::ReadEditor { place })
        }
        Command::Mount { dir, rev } => browse::mount(context, &dir, rev),
        Command::Unmount { dir } => browse::unmount(context, &dir),
        Command::Watch { state } => {
            context.settings().and_then(|_| ask(context, api::Watch { place, on: state.map(|state| state == "on") }))
        }
        Command::Gc { keep_days, keep_last, dry_run } => upkeep::collect(context, keep_days, keep_last, dry_run),
        Command::Pin { id } => ask(context, api::Pin { place, id, pinned: true }),
        Command::Unpin { id } => ask(context, api::Pin { place, id, pinned: false }),
        Command::Du => ask(context, api::Usage {}),
        Command::Projects { action: None } => ask(context, api::ListProjects {}),
        Command::Projects { action: Some(Projects::Attach { project }) } => upkeep::attach(context, &project),
        Command::Forget { project, consent } => upkeep::forget(context, project.as_deref(), consent.yes),
        Command::Purge { path, consent } => upkeep::purge(context, &path, consent.yes),
        Command::Fsck { repair } => upkeep::check(context, repair),
        Command::Completions { shell } => completion::print_completions(&shell),
        Command::ManPages { dir } => manual::write_man_pages(&dir),
        Command::Doctor => Ok(doctor::run(context)),
        Command::Daemon(command) => daemon::run(context, &command),
    }
}

/// Makes one request and prints its reply.
fn ask<M: api::Method<Reply: crate::render::Show>>(context: &Context, request: M) -> Answer<u8> {
    context.out.print(&context.client()?.call(request)?);
    Ok(exit::DONE)
}
