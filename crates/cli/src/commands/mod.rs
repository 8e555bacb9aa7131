//! The commands. Each returns its exit status, or an error for `main` to report.

mod acp;
mod completion;
mod daemon;
mod deciding;
mod doctor;
mod history;
mod input;
mod inside;
mod man_pages;
mod purge;
mod rpc;
mod threads;
mod turns;
mod ui;
mod upkeep;
mod verbs;

use neuron_model::{PolicyRequest, api};

pub use self::completion::complete;
use self::history::{content, diff, directories, git, log};
pub use self::turns::provider::run_provider;
pub use self::turns::run::wrap_agent;
use self::turns::workspace;
use crate::args::{Command, Projects, Scratch, Workspace};
use crate::context::{Context, bytes};
use crate::moment::pin_down;
use crate::{Answer, exit, render};

pub fn run(context: &Context, command: Option<Command>) -> Answer<u8> {
    let place = context.place();
    let thread = context.thread();
    let Some(command) = command else { return status_or_help(context) };
    match command {
        Command::Run { start, publishing, execution } => turns::run::run(context, start, &publishing, &execution),
        Command::Shell { start, publishing, confinement, command } => {
            turns::run::shell(context, start, &publishing, confinement, command)
        }
        Command::Attempt(arguments) => turns::attempt::run(context, arguments),
        Command::Acp(arguments) => acp::run(context, arguments),
        Command::Policy { name } => {
            context.settings()?;
            context.print_reply(api::ReadPolicy {
                place,
                policy_request: PolicyRequest { name, ..PolicyRequest::default() },
            })
        }
        Command::Checkpoint { message } => inside::checkpoint::run(context, message),
        Command::Hook { event } => inside::hook::run(event),
        Command::Mcp { skill: true } => print(neuron_agents::SKILL),
        Command::Mcp { skill: false } => inside::mcp::serve(),
        Command::Workspace(Workspace::Open(start)) => workspace::open(context, start),
        Command::Workspace(Workspace::Exec { turn, execution }) => workspace::exec(context, turn.parse()?, &execution),
        Command::Workspace(Workspace::Capture { turn, publishing }) => {
            workspace::capture(context, turn.parse()?, &publishing)
        }
        Command::Workspace(Workspace::Discard { turn }) => workspace::discard(context, turn.parse()?),
        Command::Reject { turn } => {
            let mut client = context.client()?;
            let turn = deciding::meant::waiting_turn(context, &mut client, turn)?;
            let turn = client.call(api::Reject { place, turn })?;
            context.out.print_as(&turn, &render::Outcome(&turn));
            Ok(exit::DONE)
        }
        Command::Thread(command) => threads::run(context, command),
        Command::Rpc { schema: true } => print(&format!("{:#}\n", api::schema())),
        Command::Rpc { schema: false } => rpc::run(context),
        Command::Verb(verb) => verbs::perform(context, verb),
        Command::Plan(verb) => verbs::plan(context, verb),
        Command::Apply { plan, key } => verbs::apply(context, &mut context.client()?, plan, key),
        Command::Verify { operation } => verbs::verify(context, operation.parse()?),
        Command::Dismiss { operation } => context.print_reply(api::Dismiss { place, operation: operation.parse()? }),
        Command::Status => status(context),
        Command::Log { limit, patch, path } => log::log(context, limit, path.as_deref(), patch),
        Command::Show { id } => log::show(context, id),
        Command::Snapshot { message } => {
            context.print_reply(api::TakeSnapshot { place, message: message.unwrap_or_default() })
        }
        Command::Scratch(Scratch::List) => context.print_reply(api::ListScratch { place, thread }),
        Command::Scratch(Scratch::Clear { paths }) => {
            context.print_reply(api::ClearScratch { place, thread, paths: bytes(&paths) })
        }
        Command::Diff(comparing) => diff::run(context, comparing),
        Command::Blame { path } => {
            context.out.page(&context.client()?.call(api::Blame {
                place,
                path: Some(path.as_path().into()),
                file: None,
            })?);
            Ok(exit::DONE)
        }
        Command::Bisect { good, execution } => {
            git::bisect(context, good.as_deref(), &execution.confinement, &execution.command)
        }
        Command::Allow { host, everywhere, remove } => {
            context.print_reply(api::Allow { place, host, everywhere, remove })
        }
        Command::Ports => context.print_reply(api::ListPorts { place }),
        Command::Preview { turn, execution } => {
            turns::preview::preview(context, turn.parse()?, &execution.confinement, &execution.command)
        }
        Command::Commit { turns, message } => git::commit(context, &turns, message),
        Command::Cat { rev, path } => content::cat(context, pin_down(rev)?, &path),
        Command::Export { what, bundle: Some(bundle), repository, .. } => {
            content::bundle(context, what.parse()?, &bundle, repository.as_deref())
        }
        Command::Export { what, turn: Some(file), .. } => content::turn_file(context, what.parse()?, &file),
        Command::Import { file } => turns::import::import(context, &file),
        Command::Export { what, dir, .. } => directories::export(context, what, &dir.unwrap_or_default()),
        Command::Ui { port, no_open } => {
            let browser = if no_open { ui::Browser::LeaveClosed } else { ui::Browser::Open };
            ui::serve(context, port.unwrap_or(0), browser)
        }
        Command::Editor { action } => {
            // The only action is `release`.
            if action.is_some() {
                context.client()?.call(api::ReleaseProject { place: place.clone(), editor: None })?;
            }
            context.print_reply(api::ReadEditor { place })
        }
        Command::Mount { dir, rev } => directories::mount(context, &dir, rev),
        Command::Unmount { dir } => directories::unmount(context, &dir),
        Command::Watch { state } => {
            // Watching depends on the settings, so a mistake in them is reported now.
            context.settings()?;
            context.print_reply(api::Watch { place, on: state.map(|state| state == "on") })
        }
        Command::Gc { keep_days, keep_last, dry_run } => upkeep::collect(context, keep_days, keep_last, dry_run),
        Command::Pin { id } => context.print_reply(api::Pin { place, id, pinned: true }),
        Command::Unpin { id } => context.print_reply(api::Pin { place, id, pinned: false }),
        Command::Du => context.print_reply(api::Usage {}),
        Command::Projects { action: None } => context.print_reply(api::ListProjects {}),
        Command::Projects { action: Some(Projects::Attach { project }) } => upkeep::attach(context, &project),
        Command::Forget { project, consent } => upkeep::forget(context, project.as_deref(), &consent),
        Command::Purge { path: Some(path), consent, .. } => purge::path(context, &path, &consent),
        Command::Purge { path: None, consent, .. } => purge::text(context, &consent),
        Command::Fsck { repair } => upkeep::fsck(context, api::Fsck { repair }),
        Command::Completions { shell } => completion::print_completions(&shell),
        Command::ManPages { dir } => man_pages::write(&dir),
        Command::Doctor => Ok(doctor::run(context)),
        Command::Daemon(command) => daemon::run(context, &command),
    }
}

/// What the program does without a command.
fn status_or_help(context: &Context) -> Answer<u8> {
    let status = status(context);
    let status = status.map_err(|error| match error.code {
        api::ErrorCode::UnsuitableProject => {
            error.hint("change to a project; `neuron-store --help` lists the commands")
        }
        _ => error,
    })?;
    if !context.out.json {
        render::to_stdout("`neuron-store --help` lists the commands.\n");
    }
    Ok(status)
}

fn print(text: &str) -> Answer<u8> {
    render::to_stdout(text);
    Ok(exit::DONE)
}

/// Drafts pile up, so a person is shown only the newest. JSON has them all.
fn status(context: &Context) -> Answer<u8> {
    const DRAFTS_SHOWN: usize = 10;
    if !context.out.json {
        match context.print_reply(api::BriefStatus { place: context.place(), drafts: DRAFTS_SHOWN }) {
            // An older daemon, which stays while it is busy, lacks the method.
            Err(error) if error.code == api::ErrorCode::Usage => {}
            outcome => return outcome,
        }
    }
    context.print_reply(api::Status { place: context.place() })
}
