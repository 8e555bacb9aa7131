//! The process that the daemon starts to run a provider. It does what `run` does, for a message or a repair.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};

use neuron_agents::Profile;
use neuron_client::Connection;
use neuron_daemon::{Assignment, Layout};
use neuron_model::api::{
    Abandon, ApiError, Begin, Brief, BriefingDoc, Document, End, ErrorCode, Place, Show, TurnDoc, WorkspaceDoc,
};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{At, Bytes, TurnId};
use neuron_sandbox::{Ending, Signals};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Signal;

use crate::args::{Confinement, Start};
use crate::client::Client;
use crate::commands::acp;
use crate::context::{Context, real_home};
use crate::render::{self, Output};
use crate::supervise::{
    Audience, Checker, Sandbox, Supervisor, TurnLength, begin_request, endpoint, hold_signals, require_sandbox,
    with_agent_of,
};
use crate::{Answer, exit};

const PROMPT: &str = "{prompt}";
const UUID: &str = "/proc/sys/kernel/random/uuid";

/// Reads the daemon's [`Assignment`] from stdin and carries it out. An error goes to stdout as JSON, for the daemon.
pub fn run_provider() -> u8 {
    // A daemon in the foreground passes on the signals that its own parent ignored, but a provider must be cancellable.
    neuron_sandbox::reset_signals();
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    match run_assignment() {
        Ok(()) => exit::DONE,
        Err(error) => {
            render::print_json(error);
            exit::FAILED
        }
    }
}

fn run_assignment() -> Answer<()> {
    let Assignment { ticket, project, thread, store, runtime, settings, agent, command, allow, umask, check } =
        serde_json::from_reader(io::stdin()).map_err(|error| {
            ApiError::new(ErrorCode::Usage, format!("this is only for the daemon to start: {error}"))
        })?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask));
    require_sandbox()?;
    let path = |bytes: &Bytes| bytes.as_path().to_owned();
    let context = Context {
        layout: Layout { store: path(&store), runtime: path(&runtime), settings: settings.as_ref().map(path) },
        home: real_home(),
        cwd: std::env::current_dir().unwrap_or_else(|_| path(&project)),
        named_thread: Some(thread),
        // In JSON mode, all that the provider prints goes to standard error.
        out: Output { json: true, may_page: false },
    };
    // This process must never start a daemon: one that is gone was stopped, and its providers should end with it.
    let (connection, _) =
        Connection::find(&context.layout).ok_or_else(|| ApiError::new(ErrorCode::Daemon, "the daemon went away"))?;
    let mut client = Client { connection, shows_progress: false };
    let place = Place { cwd: project, home: None };

    // Signals are blocked before the turn exists, so that a cancellation at any moment reaches the provider.
    let signals = hold_signals()?;
    let allow = allow.iter().map(path).filter(|path| path.exists()).collect();
    let program = command.first().map(OsString::from);
    let agents = context.settings()?.agents;
    let speaks_acp =
        agent.as_deref().and_then(|name| agents.named(name)).is_some_and(|profile| profile.send.is_empty());
    let confinement = Confinement { allow, agent, speaks_acp, ..Confinement::default() };
    let confinement = with_agent_of(&context, &confinement, program.as_ref())?;
    let checker = Checker { context: &context, place: &place, confinement: &confinement, signals: &signals };
    if let Some(turn) = check {
        return run_check(checker, &mut client, turn);
    }
    let begin = begin_request(&context, Start::default(), &confinement)?;
    let workspace = client.call(Begin { place: place.clone(), ticket: Some(ticket), ..begin })?;
    let turn = workspace.turn.id;
    let ending = match answer_prompt(checker, &mut client, &workspace, &command) {
        Ok(ending) => ending,
        Err(error) => {
            client.call(Abandon { place, turn })?;
            return Err(error);
        }
    };
    // `Auto` only says that the turn succeeded. The daemon knows which policy the message asked for.
    let policy = (ending.status == 0 && !ending.cut_off).then_some(PublishMode::Auto);
    let ended = client.call(End { place, turn, exit_code: Some(ending.status), policy, include: Vec::new() });
    if let Err(failure) | Ok(TurnDoc { failure: Some(failure), .. }) = ended {
        context.out.note(&failure);
    }
    Ok(())
}

/// Runs the check that a provider's held turn waits for.
fn run_check(checker: Checker<'_>, client: &mut Client, turn: TurnId) -> Answer<()> {
    let Document::Turn(turn) = client.call(Show { place: checker.place.clone(), id: turn.to_string() })? else {
        return Ok(());
    };
    checker.run_if_due(client, turn, Audience::Nobody).failure.map_or(Ok(()), Err)
}

/// Runs `command` with the turn's prompt. If `command` is empty, runs the agent that the confinement names instead.
fn answer_prompt(
    checker: Checker<'_>,
    client: &mut Client,
    workspace: &WorkspaceDoc,
    command: &[String],
) -> Answer<Ending> {
    let Checker { context, confinement, signals, .. } = checker;
    let program: Vec<OsString> = command.iter().take(1).map(Into::into).collect();
    let sandbox = Sandbox::new(context, workspace, confinement, &program)?;
    let supervisor = Supervisor::new(client, checker, &workspace.turn, &sandbox, TurnLength::WholeRun, None)?;
    let provider = Provider { supervisor, workspace, signals };
    match &sandbox.agent {
        Some((name, profile)) if confinement.speaks_acp => {
            let prompt = workspace.prompt.as_deref().unwrap_or_default();
            acp::provider::answer(
                &provider.supervisor,
                signals,
                (name, &profile.acp.command),
                (workspace.turn.id, prompt),
            )
        }
        Some((name, profile)) if command.is_empty() => provider.run_agent(name, profile),
        _ => provider.run(command, "", ""),
    }
}

struct Provider<'a> {
    supervisor: Supervisor<'a>,
    workspace: &'a WorkspaceDoc,
    signals: &'a Signals,
}

impl Provider<'_> {
    /// Resumes the thread's conversation with the agent if that is possible, and otherwise starts one with a recap.
    fn run_agent(&self, name: &str, profile: &Profile) -> Answer<Ending> {
        let brief = |conversation| {
            let place = self.supervisor.place.clone();
            self.supervisor.call(Brief { place, turn: self.workspace.turn.id, agent: name.into(), conversation })
        };
        let converse = |template: &[String], preface: &str, conversation: String| {
            let ending = self.run(template, preface, &conversation)?;
            // An agent with hooks reports its conversation's id itself. For any other, we record the id that we chose.
            if ending.status == 0 && !profile.has_hooks() && !profile.resume.is_empty() {
                brief(Some(conversation))?;
            }
            Ok(ending)
        };
        let BriefingDoc { resume, news, recap } = brief(None)?;
        let news = news + self.supervisor.editor_presence()?;
        if let Some(conversation) = resume
            && !profile.resume.is_empty()
        {
            let ending = converse(&profile.resume, &news, conversation)?;
            // An agent that has lost the conversation fails before its hook reports the prompt.
            let has_failed = (1..126).contains(&ending.status) && !ending.cut_off;
            let lost_conversation = has_failed && profile.has_hooks() && !self.supervisor.has_prompt();
            if !lost_conversation {
                return Ok(ending);
            }
            render::to_stderr(
                "neuron-store: that conversation cannot be resumed, so a new one is given the earlier turns\n",
            );
        }
        converse(&profile.send, &(recap + &news), std::fs::read_to_string(UUID).at("read", UUID)?.trim().into())
    }

    /// Runs the command in `template` once. The prompt is one of its arguments, or else its standard input.
    fn run(&self, template: &[String], preface: &str, conversation: &str) -> Answer<Ending> {
        let mut prompt = self.workspace.prompt.clone().unwrap_or_default();
        if !preface.is_empty() {
            prompt = format!("<neuron-store>\n{preface}</neuron-store>\n\n{prompt}");
        }
        let input = if template.iter().any(|word| word == PROMPT) { "" } else { &prompt };
        replace_stdin(input).at("write", "the prompt")?;
        let command = fill_in(template, &prompt, &self.workspace.turn, conversation);

        let sandbox = self.supervisor.sandbox;
        let ending = if sandbox.agent.is_some() {
            endpoint::run_and_serve(&self.supervisor, &command, self.signals)?
        } else {
            sandbox.run(&command, self.signals, None)?
        };
        Ok(Ending { cut_off: ending.cut_off || self.supervisor.awaits_subagents(), ..ending })
    }
}

/// Makes `text` this process's standard input, which the provider inherits.
fn replace_stdin(text: &str) -> io::Result<()> {
    let mut input = File::from(memfd_create("prompt", MemfdFlags::CLOEXEC)?);
    input.write_all(text.as_bytes())?;
    input.rewind()?;
    Ok(rustix::stdio::dup2_stdin(input)?)
}

/// Replaces the placeholders in a provider's command.
fn fill_in(template: &[String], prompt: &str, turn: &TurnDoc, conversation: &str) -> Vec<OsString> {
    let fill = |word: &String| match word.as_str() {
        PROMPT => prompt.into(),
        "{thread}" => turn.thread.as_str().into(),
        "{branch}" => turn.branch.to_string().into(),
        "{turn}" => turn.id.to_string().into(),
        word if !conversation.is_empty() => word.replace("{conversation}", conversation).into(),
        word => word.into(),
    };
    template.iter().map(fill).collect()
}
