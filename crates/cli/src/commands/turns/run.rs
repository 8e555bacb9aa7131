//! `run` and `shell`: run a command in the sandbox, as one turn or as a session of turns.

use std::ffi::OsString;
use std::io::IsTerminal;

use neuron_model::api::{Abandon, ApiError, Begin, Document, End, OpenSession, Show, TurnDoc, WorkspaceDoc};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{HomeAccess, Policy, TurnId, TurnState, WarningCode};

use super::report::report;
use crate::Answer;
use crate::args::{Confinement, Execution, Publishing, Start};
use crate::client::Client;
use crate::context::{Context, bytes};
use crate::render::{self, AfterFailure, Headline, Outcome, Unreadable, Warnings};
use crate::supervise::{
    Audience, Checker, EmptyRun, Sandbox, Supervisor, TurnLength, begin_in_free_thread, begin_request, endpoint,
    hold_signals, numbered_threads, require_sandbox, with_agent_of,
};

/// How many characters of the command become the turn's message.
const LONGEST_DESCRIPTION: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Subcommand {
    Run,
    Shell,
    /// An editor has started the agent through this program.
    Wrapper,
}

/// A run whose first turn has begun.
struct Run<'a> {
    subcommand: Subcommand,
    execution: &'a Execution,
    /// The request that began the first turn. A session's later turns begin the same way.
    begin: Begin,
    workspace: WorkspaceDoc,
    policy: PublishMode,
    /// The message given with `-m`.
    title: Option<String>,
}

/// What is known once the command has exited.
struct Exited {
    exit_code: i32,
    /// The run's turns, oldest first, or the reason why the last one could not be ended.
    turns: Answer<Vec<TurnDoc>>,
    /// The turn to look up if `turns` is an error.
    newest_turn: TurnId,
}

pub fn run(context: &Context, start: Start, publishing: &Publishing, execution: &Execution) -> Answer<u8> {
    run_and_report(context, Subcommand::Run, start, publishing, execution)
}

pub fn shell(
    context: &Context,
    start: Start,
    publishing: &Publishing,
    confinement: Confinement,
    mut command: Vec<OsString>,
) -> Answer<u8> {
    if command.is_empty() {
        command.push(std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into()));
    }
    run_and_report(context, Subcommand::Shell, start, publishing, &Execution { confinement, command })
}

/// Runs an agent for an editor. That may start several at once, and takes the exit status for the agent's own.
pub fn wrap_agent(context: &Context, command: &[OsString]) -> Answer<u8> {
    let mut start = Start::default();
    start.policy.fallback = Some(Policy::EVERYDAY);
    let execution = Execution { confinement: Confinement::default(), command: command.to_vec() };
    run_and_report(context, Subcommand::Wrapper, start, &Publishing::default(), &execution)
}

fn run_and_report(
    context: &Context,
    subcommand: Subcommand,
    mut start: Start,
    publishing: &Publishing,
    execution: &Execution,
) -> Answer<u8> {
    require_sandbox()?;
    let mut client = context.client()?;
    let confinement = with_agent_of(context, &execution.confinement, execution.command.first())?;
    let execution = &Execution { confinement, command: execution.command.clone() };
    let title = start.message.clone();
    if title.is_none() {
        start.message = Some(render::command_line(&execution.command).chars().take(LONGEST_DESCRIPTION).collect());
    }
    let mut begin =
        Begin { include: bytes(&publishing.include), ..begin_request(context, start, &execution.confinement)? };
    let workspace = match subcommand {
        Subcommand::Wrapper => {
            begin_in_free_thread(&mut client, &mut begin, numbered_threads(context.thread().as_str()))
        }
        Subcommand::Run | Subcommand::Shell => client.call(begin.clone()),
    }?;
    context.out.note(&Unreadable(&workspace.unreadable));
    let run = Run { subcommand, execution, begin, workspace, policy: publishing.approval.policy(), title };

    let exited = run.execute(context, &mut client);
    let first = run.workspace.turn;
    let exited = exited.map_err(|error| abandon(context, &mut client, first.id, error))?;
    let mut turns =
        exited.turns.unwrap_or_else(|failure| vec![after_failure(context, exited.newest_turn, &first, failure)]);
    if subcommand == Subcommand::Wrapper {
        turns
            .iter()
            .filter(|turn| turn.exit_code.is_some() || turn.failure.is_some())
            .for_each(|turn| context.out.note(&Outcome(turn)));
        return Ok(exited.exit_code as u8);
    }
    // The person may since have accepted or rejected the turns that ended before the command did.
    for turn in turns.iter_mut().filter(|turn| turn.exit_code.is_none() && turn.failure.is_none()) {
        if let Some(current) = look_up(context, &mut client, turn.id) {
            *turn = TurnDoc { rescued: turn.rescued.clone(), ..current };
        }
    }
    let last = TurnDoc { exit_code: Some(exited.exit_code), ..turns.pop().unwrap_or(first) };
    for turn in turns.iter().filter(|turn| turn.state != TurnState::NoChange) {
        context.out.note(&Headline(turn));
    }
    // A refused write cannot be seen from outside the sandbox, so any ordinary failure may be one.
    if run.workspace.policy.home == HomeAccess::ReadOnly && (1..=123).contains(&exited.exit_code) {
        context.out.note(&AfterFailure);
    }
    Ok(report(context, &mut client, &last))
}

impl Run<'_> {
    /// Runs the command and ends its last turn. An error means that the command never started.
    fn execute(&self, context: &Context, client: &mut Client) -> Answer<Exited> {
        let Execution { confinement, command } = self.execution;
        let first = self.workspace.turn.id;
        // Signals stay blocked until the turn is captured, so that a second Ctrl-C does not cut the report off.
        let signals = hold_signals()?;
        let sandbox = Sandbox::new(context, &self.workspace, confinement, command)?;
        sandbox.deadline.follow_cancellation(context, self.workspace.turn.thread.clone());
        let has_hooks = sandbox.agent.as_ref().is_some_and(|(_, profile)| profile.has_hooks());
        let length = match self.subcommand {
            Subcommand::Shell => TurnLength::UntilCheckpoint,
            _ if has_hooks => TurnLength::OnePrompt,
            _ => TurnLength::WholeRun,
        };
        // An agent on a terminal or in an editor waits for the person, and its time counts from each prompt.
        let is_in_editor = self.subcommand == Subcommand::Wrapper;
        if length == TurnLength::OnePrompt && (is_in_editor || std::io::stdin().is_terminal()) {
            sandbox.stop_clock();
        }
        let place = context.place();
        let checker = Checker { context, place: &place, confinement, signals: &signals };
        let supervisor = Supervisor::new(client, checker, &self.workspace.turn, &sandbox, length, self.title.clone())?;
        if length != TurnLength::WholeRun {
            // A session's first turn has no summary if it stays empty.
            let warnings = &self.workspace.turn.warnings;
            context.out.note(&Warnings(Vec::from_iter(
                warnings.iter().filter(|own| own.code == WarningCode::HiddenInHistory).cloned(),
            )));
            supervisor.call(OpenSession { turn: first, begin: self.begin.clone().into(), policy: self.policy })?;
        }

        let ending = if self.subcommand == Subcommand::Shell || sandbox.agent.is_some() {
            endpoint::run_and_serve(&supervisor, command, &signals)?
        } else {
            sandbox.run(command, &signals, None)?
        };
        let succeeded = ending.status == 0 && !ending.cut_off && !supervisor.awaits_subagents();
        let mut turns = if length == TurnLength::WholeRun {
            let end = End {
                place: context.place(),
                turn: first,
                exit_code: Some(ending.status),
                policy: succeeded.then_some(self.policy),
                include: self.begin.include.clone(),
            };
            supervisor.call(end).map(|turn| vec![turn])
        } else {
            let if_empty = if is_in_editor { EmptyRun::LeavesNoTurn } else { EmptyRun::LeavesATurn };
            supervisor.close(succeeded, ending.status, if_empty)
        };
        let newest_turn = supervisor.newest_turn().unwrap_or(first);
        drop(supervisor);
        if let Ok(turns) = &mut turns
            && let Some(last) = turns.pop_if(|turn| turn.exit_code.is_some())
        {
            turns.push(checker.run_if_due(client, last, Audience::Stderr));
        }
        Ok(Exited { exit_code: ending.status, turns, newest_turn })
    }
}

/// Drops a turn whose command never started because of `error`. Returns the error to report.
fn abandon(context: &Context, client: &mut Client, turn: TurnId, error: ApiError) -> ApiError {
    match client.call(Abandon { place: context.place(), turn }) {
        // The daemon took the view with it, which is why the sandbox failed.
        Err(daemon_gone) if client.is_lost() => daemon_gone,
        _ => error,
    }
}

/// The turn to report when the command ran but ending its turn failed. The daemon may have died, so the turn is looked
/// up on a new connection. `failure` is left out if the turn was published or held all the same.
fn after_failure(context: &Context, id: TurnId, first: &TurnDoc, failure: ApiError) -> TurnDoc {
    let found = context.client().ok().and_then(|mut client| look_up(context, &mut client, id));
    let turn = found.unwrap_or_else(|| first.clone());
    let was_merged = matches!(turn.state, TurnState::Applied | TurnState::Held | TurnState::Partial);
    TurnDoc { failure: if was_merged { None } else { Some(failure) }, ..turn }
}

fn look_up(context: &Context, client: &mut Client, id: TurnId) -> Option<TurnDoc> {
    match client.call(Show { place: context.place(), id: id.to_string() }) {
        Ok(Document::Turn(turn)) => Some(turn),
        _ => None,
    }
}
