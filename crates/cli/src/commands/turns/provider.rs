//! The process that the daemon starts to run a provider: `run`, for a message or a repair.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};

use neuron_daemon::{Assignment, Layout};
use neuron_model::api::{Abandon, ApiError, Begin, Brief, BriefingDoc, End, ErrorCode, Place, TurnDoc, WorkspaceDoc};
use neuron_model::lifecycle::Policy;
use neuron_model::{At, Bytes};
use neuron_sandbox::{Ending, Signals};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Signal;

use crate::args::{Confinement, Start};
use crate::client::Client;
use crate::context::{Context, real_home};
use crate::render::{self, Output};
use crate::supervise::{Attendant, Confined, Mode, beginning, editor_presence, hold_signals, refuse_unless_confinable};
use crate::{Answer, exit};

const PROMPT: &str = "{prompt}";
const UUID: &str = "/proc/sys/kernel/random/uuid";

pub fn provide() -> u8 {
    // A daemon in the foreground keeps what its own parent ignored, but a provider must hear that it is cancelled.
    neuron_sandbox::reset_signals();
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
    let Assignment { ticket, project, thread, store, runtime, settings, agent, command, allow, umask } =
        serde_json::from_reader(io::stdin()).map_err(|error| {
            ApiError::new(ErrorCode::Usage, format!("this is only for the daemon to start: {error}"))
        })?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask));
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
    let confinement = Confinement { allow, agent, ..Confinement::default() };
    match answer(&context, &mut client, &workspace, &confinement, &command, &signals) {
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

/// Runs `command`, or else the profile that `confinement` names.
fn answer(
    context: &Context,
    client: &mut Client,
    workspace: &WorkspaceDoc,
    confinement: &Confinement,
    command: &[String],
    signals: &Signals,
) -> Answer<Ending> {
    let (turn, prompt) = (&workspace.turn, workspace.prompt.as_deref().unwrap_or_default());
    let program: Vec<OsString> = command.iter().take(1).map(Into::into).collect();
    let (confined, place) = (
        Confined::new(context, workspace, confinement, &program)?,
        Place { cwd: workspace.project.clone(), home: None },
    );
    let attendant = Attendant::new(client, place.clone(), turn, &confined, Mode::Whole)?;
    let run = |template: &[String], preface: &str, conversation: &str| {
        let prompt = if preface.is_empty() {
            prompt.into()
        } else {
            format!("<neuron-store>\n{preface}</neuron-store>\n\n{prompt}")
        };
        let command = prepare(template, &prompt, turn, conversation)?;
        let ending = confined.run(&command, signals, confined.agent.as_ref().map(|_| &attendant))?;
        Ok::<_, ApiError>(Ending { cut_off: ending.cut_off || attendant.awaits_subagents(), ..ending })
    };
    let Some((agent, profile)) = confined.agent.as_ref().filter(|_| command.is_empty()) else {
        return run(command, "", "");
    };

    let brief = |conversation| {
        attendant.state.lock().client.call(Brief {
            place: place.clone(),
            turn: turn.id,
            agent: agent.clone(),
            conversation,
        })
    };
    let BriefingDoc { resume, news, recap } = brief(None)?;
    let news = news + editor_presence(attendant.state.lock().client, &place)?;
    let converse = |template: &[String], preface: &str, conversation: String| {
        let ending = run(template, preface, &conversation)?;
        // An agent with hooks names its conversation itself.
        if ending.status == 0 && !profile.has_hooks() && !profile.resume.is_empty() {
            brief(Some(conversation))?;
        }
        Ok(ending)
    };
    if let Some(conversation) = resume.filter(|_| !profile.resume.is_empty()) {
        let ending = converse(&profile.resume, &news, conversation)?;
        // An agent that has lost the conversation fails before it takes the prompt, so that is still to be answered.
        let has_failed = (1..126).contains(&ending.status) && !ending.cut_off;
        if !has_failed || !profile.has_hooks() || attendant.state.lock().prompted.is_some() {
            return Ok(ending);
        }
        render::to_stderr(
            "neuron-store: that conversation cannot be resumed, so a new one is given the earlier turns\n",
        );
    }
    converse(&profile.send, &(recap + &news), std::fs::read_to_string(UUID).at("read", UUID)?.trim().into())
}

/// The command to run. The prompt is one of its arguments, or else its standard input.
fn prepare(template: &[String], prompt: &str, turn: &TurnDoc, conversation: &str) -> Answer<Vec<OsString>> {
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
        word if !conversation.is_empty() => word.replace("{conversation}", conversation).into(),
        word => word.into(),
    };
    Ok(template.iter().map(word).collect())
}
