//! `hook`: tells the run that an agent has got a prompt, or has ended its answer.

use std::io::stdin;

use neuron_model::api::{ApiError, ErrorCode};
use serde_json::{Value, json};

use crate::args::HookEvent;
use crate::supervise::protocol::{self, HookReply, Request};
use crate::{Answer, exit, render};

/// How many bytes of a prompt or an answer are passed on.
const LONGEST_TEXT: usize = 64 << 10;
/// The only status with which a hook stops a prompt.
const BLOCK: u8 = 2;

/// How many of the background tasks in the input of Claude Code's `Stop` hook are still working on the prompt.
///
/// Commands and monitors do not count, because a server that the agent has started would keep its turn open for ever.
/// Tasks of an unknown type do count.
fn working_subagents(input: &Value) -> usize {
    let is_one_of = |field: &Value, names: &[&str]| field.as_str().is_some_and(|name| names.contains(&name));
    let is_working = |task: &&Value| {
        !is_one_of(&task["type"], &["shell", "monitor"])
            && !is_one_of(&task["status"], &["completed", "failed", "killed"])
    };
    input["background_tasks"].as_array().map_or(0, |tasks| tasks.iter().filter(is_working).count())
}

pub fn run(event: HookEvent) -> Answer<u8> {
    let input: Value = serde_json::from_reader(stdin().lock()).map_err(|error| {
        ApiError::new(ErrorCode::Usage, format!("a hook takes a JSON object on standard input: {error}"))
    })?;
    let text = |names: &[&str]| {
        let text = names.iter().find_map(|name| input[name].as_str());
        text.map(|text| text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned())
    };
    // A subagent works within its parent's answer.
    if text(&["agent_id"]).is_some() {
        return Ok(exit::DONE);
    }
    let reply = match event {
        HookEvent::Start => {
            let request = Request::Start {
                prompt: text(&["prompt"]).unwrap_or_default(),
                conversation: text(&["session_id"]),
                exchange: text(&["turn_id", "prompt_id"]),
            };
            match protocol::call(&request) {
                Ok(reply) => reply,
                Err(error) => {
                    render::to_stderr(&format!("neuron-store: no turn could start.\n{}", render::plain(&error)));
                    return Ok(BLOCK);
                }
            }
        }
        // An error is only shown, because exiting with `BLOCK` here would tell the agent to go on working.
        HookEvent::Stop => {
            let answer = text(&["last_assistant_message", "prompt_response"]);
            protocol::call(&Request::Stop { answer, subagents: working_subagents(&input) })
                .unwrap_or_else(|error| HookReply { for_person: render::plain(&error), ..HookReply::default() })
        }
    };
    let mut output = json!({});
    if !reply.for_person.is_empty() {
        output["systemMessage"] = json!(reply.for_person.trim_end());
    }
    if !reply.for_agent.is_empty() {
        let name = text(&["hook_event_name"]).unwrap_or("UserPromptSubmit".into());
        output["hookSpecificOutput"] = json!({ "hookEventName": name, "additionalContext": reply.for_agent });
    }
    render::to_stdout(&format!("{output}\n"));
    Ok(exit::DONE)
}
