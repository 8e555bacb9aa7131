//! The commands that the person types in the chat to decide about turns.
//!
//! An editor may answer a request for permission by itself, so nothing is decided through those.

use neuron_model::Side;
use neuron_model::api::{self, ApiError, ErrorCode, PlanRequest, TurnDoc};
use serde_json::{Value, json};

use super::chat::Chat;
use crate::Answer;
use crate::client::Client;
use crate::commands::deciding::meant::{newest_turn, waiting_turn};
use crate::commands::verbs::carry_out;
use crate::context::Context;
use crate::render::{self, Outcome};

/// Each command's name, what may follow it, and what it does.
const COMMANDS: [(&str, &str, &str); 7] = [
    ("accept", "[TURN]", "Apply the held turn to your files"),
    ("reject", "[TURN]", "Give the held turn up"),
    ("resolve", "mine|theirs", "Take one side in the held turn's conflicts, and apply it"),
    ("undo", "[--merge]", "Take back this session's last change, and keep your own"),
    ("redo", "[--merge]", "Put back what /undo took back"),
    ("diff", "[TURN]", "Show what the last turn changed"),
    ("allow", "HOST[:PORT]", "Let this project's turns reach a host"),
];

fn is_ours(name: &str) -> bool {
    COMMANDS.iter().any(|(own, ..)| *own == name)
}

/// The update that lists our commands, and those of the agent's that have other names.
pub fn listing(agents_own: &[Value]) -> Value {
    let ours =
        COMMANDS.map(|(name, hint, about)| json!({ "name": name, "description": about, "input": { "hint": hint } }));
    let others = agents_own.iter().filter(|command| !command["name"].as_str().is_some_and(is_ours)).cloned();
    json!({ "sessionUpdate": "available_commands_update", "availableCommands": Vec::from_iter(others.chain(ours)) })
}

/// Carries out `prompt` if it is one of our commands, and returns whether it was.
pub fn run(chat: &Chat<'_>, prompt: &str) -> bool {
    let mut words = prompt.split_whitespace();
    let Some(name) = words.next().and_then(|word| word.strip_prefix('/')).filter(|name| is_ours(name)) else {
        return false;
    };
    let said = carry_out_command(chat, name, &Vec::from_iter(words));
    chat.say(&said.unwrap_or_else(|error| render::plain(&render::with_hint(error))));
    true
}

/// The `named` turn, or else the thread's newest.
fn turn_to_show(context: &Context, client: &mut Client, named: Option<&str>) -> Answer<TurnDoc> {
    let found = match named {
        Some(id) => client.show_turn(&context.place(), id)?,
        None => newest_turn(context, client)?,
    };
    found.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "there is no such turn"))
}

/// Returns the text for the person.
fn carry_out_command(chat: &Chat<'_>, name: &str, arguments: &[&str]) -> Answer<String> {
    let (context, named) = (chat.context, arguments.first().copied());
    let (mut client, place, thread) = (context.client()?, context.place(), context.thread());
    let request = match (name, arguments) {
        ("accept", [] | [_]) => PlanRequest::accept(waiting_turn(context, &mut client, named.map(Into::into))?),
        ("resolve", [side @ ("mine" | "theirs")]) => {
            let turn = waiting_turn(context, &mut client, None)?;
            let side = if *side == "mine" { Side::Mine } else { Side::Theirs };
            client.call(api::ResolveAll { place, turn, side })?;
            PlanRequest::accept(turn)
        }
        ("undo", [] | ["--merge"]) => PlanRequest::Undo { thread, merge: named.is_some() },
        ("redo", [] | ["--merge"]) => PlanRequest::Redo { thread, merge: named.is_some() },
        ("reject", [] | [_]) => {
            let turn = waiting_turn(context, &mut client, named.map(Into::into))?;
            return Ok(render::plain(&Outcome(&client.call(api::Reject { place, turn })?)));
        }
        ("diff", [] | [_]) => {
            let turn = turn_to_show(context, &mut client, named)?;
            chat.show_changes(&turn)?;
            return Ok(render::plain(&render::Headline(&turn)));
        }
        ("allow", [host]) => {
            let host = Some(host.parse().map_err(|why: &str| ApiError::new(ErrorCode::Usage, why))?);
            return Ok(render::plain(&client.call(api::Allow { place, host, everywhere: false, remove: false })?));
        }
        _ => {
            let form = COMMANDS.iter().find(|(own, ..)| *own == name).map_or("", |(_, form, _)| form);
            return Err(ApiError::new(ErrorCode::Usage, format!("the command is /{name} {form}")));
        }
    };
    Ok(render::plain(&carry_out(context, &mut client, request)?))
}
