//! The process that the daemon starts to run a provider: `run`, for a message or a repair.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};

use neuron_daemon::{Assignment, Layout};
use neuron_model::api::{Abandon, ApiError, Begin, End, ErrorCode, Place, Workspace};
use neuron_model::lifecycle::Policy;
use neuron_model::{At, Bytes};
use rustix::fs::{MemfdFlags, Mode, memfd_create};
use rustix::process::Signal;

use super::confined::{beginning, execute, hold_signals, refuse_unless_confinable};
use crate::args::{Confinement, Start};
use crate::client::Client;
use crate::context::{Context, real_home};
use crate::render::{self, Output};
use crate::{Answer, exit};

const PROMPT: &str = "{prompt}";

pub fn provide() -> u8 {
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    serve().map_or_else(
        |error| {
            render::print_json(error);
            exit::FAILED
        },
        |()| exit::DONE,
    )
}

fn serve() -> Answer<()> {
    let Assignment { ticket, project, thread, store, runtime, settings, command, allow, umask } =
        serde_json::from_reader(io::stdin()).map_err(|error| {
            ApiError::new(ErrorCode::Usage, format!("this is only for the daemon to start: {error}"))
        })?;
    rustix::process::umask(Mode::from_raw_mode(umask));
    refuse_unless_confinable()?;
    let path = |bytes: &Bytes| bytes.as_path().to_owned();
    let context = Context {
        layout: Layout { store: path(&store), runtime: path(&runtime), settings: settings.as_ref().map(path) },
        home: real_home(),
        cwd: std::env::current_dir().unwrap_or_else(|_| path(&project)),
        named_thread: Some(thread),
        // Which sends all that the provider prints to standard error.
        out: Output { json: true },
    };
    // It must never start a daemon: one that is gone was stopped, and its providers with it.
    let (mut client, _) =
        Client::find(&context.layout, false).ok_or_else(|| ApiError::new(ErrorCode::Daemon, "the daemon went away"))?;
    let place = Place { cwd: project, home: None };

    // From before the turn exists, so that a cancellation at any moment reaches the provider.
    let signals = hold_signals()?;
    let workspace =
        client.call(Begin { place: place.clone(), ticket: Some(ticket), ..beginning(&context, Start::default())? })?;
    let (turn, allow) = (workspace.turn.id, allow.iter().map(path).filter(|path| path.exists()).collect());
    let confinement = Confinement { allow, ..Confinement::default() };
    match prepare(&command, &workspace)
        .and_then(|command| execute(&context, &workspace, &confinement, &command, &signals))
    {
        Ok(ending) => {
            // The daemon knows which policy the message asked for.
            let policy = (ending.status == 0 && !ending.cut_off).then_some(Policy::Auto);
            let ended = client.call(End { place, turn, exit_code: Some(ending.status), policy, include: Vec::new() });
            ended.map_or_else(Some, |turn| turn.failure).inspect(|failure| context.out.note(failure));
            Ok(())
        }
        Err(error) => client.call(Abandon { place, turn }).and(Err(error)),
    }
}

/// The command to run. The prompt is one of its arguments, or else its standard input.
fn prepare(template: &[String], workspace: &Workspace) -> Answer<Vec<OsString>> {
    let (prompt, turn) = (workspace.prompt.as_deref().unwrap_or_default(), &workspace.turn);
    let feed = || -> io::Result<()> {
        let mut input = File::from(memfd_create("prompt", MemfdFlags::CLOEXEC)?);
        if !template.iter().any(|word| word == PROMPT) {
            input.write_all(prompt.as_bytes()).and_then(|()| input.rewind())?;
        }
        Ok(rustix::stdio::dup2_stdin(input)?)
    };
    feed().at("write", "the prompt")?;
    let word = |word: &String| match word.as_str() {
        PROMPT => prompt.into(),
        "{thread}" => turn.thread.as_str().into(),
        "{branch}" => turn.branch.to_string().into(),
        "{turn}" => turn.id.to_string().into(),
        word => word.into(),
    };
    Ok(template.iter().map(word).collect())
}
