//! `run`, `shell` and `workspace`: the commands that put a process in a view.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr, stdin};

use neuron_model::api::{
    Abandon, Begin, Diff, Document, End, FindWorkspace, OpenSession, Perform, PlanRequest, Show, TurnDoc, WorkspaceDoc,
};
use neuron_model::{TurnId, TurnState};

use crate::args::{Execution, Publishing, Start};
use crate::client::Client;
use crate::context::{Context, bytes};
use crate::render::{self, Headline, PatchWriter, Summary};
use crate::supervise::{Attendant, Confined, Mode, beginning, execute, hold_signals, refuse_unless_confinable};
use crate::{Answer, exit};

fn begin(context: &Context, client: &mut Client, request: Begin) -> Answer<WorkspaceDoc> {
    let workspace = client.call(request)?;
    context.out.note(&render::Unreadable(&workspace.unreadable));
    Ok(workspace)
}

/// The command as one might type it.
fn describe(command: &[OsString]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c));
    let words = command.iter().map(|word| word.to_string_lossy());
    let words: Vec<_> = words
        .map(|word| if is_plain(&word) { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) })
        .collect();
    words.join(" ").chars().take(200).collect()
}

/// `is_shell` gives the command checkpoints. An agent with hooks gets a turn for each prompt in any case.
pub fn run(
    context: &Context,
    mut start: Start,
    publishing: &Publishing,
    execution: &Execution,
    is_shell: bool,
) -> Answer<u8> {
    refuse_unless_confinable()?;
    let (mut client, title) = (context.client()?, start.message.clone());
    start.message.get_or_insert_with(|| describe(&execution.command));
    let request = Begin { include: bytes(&publishing.include), ..beginning(context, start)? };
    let workspace = begin(context, &mut client, request.clone())?;
    let (place, first, policy) = (context.place(), workspace.turn.id, publishing.approval.policy());

    let run = || -> Answer<_> {
        // Held until the turn is captured, so that a second Ctrl-C does not cut the report off.
        let signals = hold_signals()?;
        let confined = Confined::new(context, &workspace, &execution.confinement, &execution.command)?;
        let has_hooks = confined.agent.as_ref().is_some_and(|(_, profile)| profile.has_hooks());
        let mode = if is_shell {
            Mode::Shell
        } else if has_hooks {
            Mode::Prompts
        } else {
            Mode::Whole
        };
        let attendant = Attendant::new(&mut client, place.clone(), &workspace.turn, &confined, mode)?;
        attendant.state.lock().title = title;
        if mode != Mode::Whole {
            attendant.state.lock().client.call(OpenSession { turn: first, begin: request.into(), policy })?;
        }
        let has_endpoint = is_shell || confined.agent.is_some();
        let ending = confined.run(&execution.command, &signals, has_endpoint.then_some(&attendant))?;
        let (succeeded, exit_code) =
            (ending.status == 0 && !ending.cut_off && !attendant.awaits_subagents(), Some(ending.status));
        let (policy, include) = (succeeded.then_some(policy), bytes(&publishing.include));
        let ended = if mode == Mode::Whole {
            let end = End { place: place.clone(), turn: first, exit_code, policy, include };
            attendant.state.lock().client.call(end).map(|turn| vec![turn])
        } else {
            attendant.close(succeeded, ending.status)
        };
        let state = attendant.state.lock();
        Ok((exit_code, ended, state.turn.or(state.ended.last().map(|turn| turn.id))))
    };
    let (exit_code, ended, newest) = run().map_err(|error| match client.call(Abandon { place, turn: first }) {
        // The view went with the daemon, which is no fault of the sandbox's.
        Err(gone) if client.lost => gone,
        _ => error,
    })?;

    let mut turns = ended.unwrap_or_else(|failure| {
        // The turn did start, so the answer is the turn, as a fresh daemon finds it.
        let found = context.client().ok().and_then(|mut client| look_up(context, &mut client, newest.unwrap_or(first)));
        let turn = found.unwrap_or_else(|| workspace.turn.clone());
        let is_settled = matches!(turn.state, TurnState::Applied | TurnState::Held | TurnState::Partial);
        vec![TurnDoc { failure: (!is_settled).then_some(failure), ..turn }]
    });
    // The person may have decided about those that ended before the command did.
    for turn in turns.iter_mut().filter(|turn| turn.exit_code.is_none() && turn.failure.is_none()) {
        look_up(context, &mut client, turn.id)
            .into_iter()
            .for_each(|now| *turn = TurnDoc { rescued: turn.rescued.clone(), ..now });
    }
    let last = TurnDoc { exit_code, ..turns.pop().unwrap_or(workspace.turn) };
    turns.iter().filter(|turn| turn.state != TurnState::NoChange).for_each(|turn| context.out.note(&Headline(turn)));
    Ok(report(context, &mut client, &last))
}

fn look_up(context: &Context, client: &mut Client, id: TurnId) -> Option<TurnDoc> {
    match client.call(Show { place: context.place(), id: id.to_string() }) {
        Ok(Document::Turn(turn)) => Some(turn),
        _ => None,
    }
}

/// Tells how a turn ended and, on a terminal, lets the person decide about a held one.
fn report(context: &Context, client: &mut Client, turn: &TurnDoc) -> u8 {
    context.out.summarise(turn, &Summary(turn));
    let asks = turn.state == TurnState::Held && !context.out.json && stdin().is_terminal() && stderr().is_terminal();
    let decided = if asks { offer(context, client, turn) } else { Ok(None) };
    let decided = decided.unwrap_or_else(|error| {
        let status = exit::for_error(error.code);
        context.out.error(error);
        Some(status)
    });
    decided.unwrap_or_else(|| exit::for_turn(turn))
}

/// The exit status, if the person chose to apply.
fn offer(context: &Context, client: &mut Client, turn: &TurnDoc) -> Answer<Option<u8>> {
    // What was typed for the command is no answer to this.
    let _ = rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush);
    loop {
        match render::prompt("[a]pply, see the [d]iff, or [l]eave it held? ").as_deref() {
            Some("a" | "apply") => {
                let wish = PlanRequest::Accept {
                    turn: Some(turn.id),
                    thread: turn.thread.clone(),
                    exclude: Vec::new(),
                    exclude_hunks: Vec::new(),
                    include: Vec::new(),
                };
                let outcome = super::verbs::call_perform(client, Perform { place: context.place(), wish })?;
                context.out.note(&outcome);
                return Ok(Some(exit::for_outcome(&outcome)));
            }
            Some("d" | "diff") => {
                client.stream(
                    Diff { place: context.place(), from: turn.id.to_string(), to: None },
                    &mut PatchWriter::new(stderr()),
                )?;
            }
            Some("l" | "leave" | "") | None => return Ok(None),
            Some(_) => {}
        }
    }
}

pub fn open(context: &Context, start: Start) -> Answer<u8> {
    let workspace = begin(context, &mut context.client()?, Begin { leased: false, ..beginning(context, start)? })?;
    context.out.print(&workspace.turn);
    Ok(exit::DONE)
}

pub fn exec(context: &Context, turn: TurnId, execution: &Execution) -> Answer<u8> {
    let workspace = context.client()?.call(FindWorkspace { place: context.place(), turn })?;
    let ending = execute(context, &workspace, &execution.confinement, &execution.command, &hold_signals()?)?;
    if context.out.json {
        context.out.print(&TurnDoc { exit_code: Some(ending.status), ..workspace.turn });
    }
    Ok(ending.status as u8)
}

/// Captures an open workspace, and without `publishing` leaves it a draft.
pub fn close(context: &Context, turn: TurnId, publishing: Option<&Publishing>) -> Answer<u8> {
    let (mut client, place) = (context.client()?, context.place());
    // This refuses a turn that belongs to a running command.
    client.call(FindWorkspace { place: place.clone(), turn })?;
    let include = publishing.map(|publishing| bytes(&publishing.include)).unwrap_or_default();
    let turn = client.call(End {
        place,
        turn,
        exit_code: None,
        policy: publishing.map(|publishing| publishing.approval.policy()),
        include,
    })?;
    let status = report(context, &mut client, &turn);
    Ok(if publishing.is_none() && turn.failure.is_none() { exit::DONE } else { status })
}
