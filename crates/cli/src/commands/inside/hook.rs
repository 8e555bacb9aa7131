//! `checkpoint` and `hook`: the commands that end and begin turns from inside a run.

use std::io::stdin;

use neuron_model::api::{ApiError, ErrorCode, StepDoc};
use serde_json::{Value, json};

use crate::args::HookEvent;
use crate::context::Context;
use crate::render::{self, Summary};
use crate::supervise::{Marked, Request, ask};
use crate::{Answer, exit};

/// What a turn keeps of a prompt.
const LONGEST_TEXT: usize = 64 << 10;
/// The only status with which a hook stops a prompt.
const BLOCK: u8 = 2;

pub fn checkpoint(context: &Context, message: Option<String>) -> Answer<u8> {
    let StepDoc { ended, refusal, .. } = ask(&Request::Checkpoint { message })?;
    let Some(turn) = ended else {
        return Err(refusal.unwrap_or_else(|| ApiError::new(ErrorCode::InvalidState, "no turn is running")));
    };
    context.out.summarise(&turn, &Summary(&turn));
    if exit::for_turn(&turn) == exit::NEEDS_DECISION {
        render::to_stderr("Those commands are for a terminal outside this shell.\n");
    }
    refusal.iter().for_each(|refusal| context.out.note(refusal));
    Ok(exit::for_turn(&turn))
}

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

pub fn hook(event: HookEvent) -> Answer<u8> {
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
    let marked = match event {
        HookEvent::Start => {
            let (prompt, conversation) = (text(&["prompt"]).unwrap_or_default(), text(&["session_id"]));
            match ask(&Request::Start { prompt, conversation, exchange: text(&["turn_id", "prompt_id"]) }) {
                Ok(marked) => marked,
                Err(error) => {
                    render::to_stderr(&format!("neuron-store: no turn could start.\n{}", render::plain(&error)));
                    return Ok(BLOCK);
                }
            }
        }
        // To block here would tell the agent to go on working.
        HookEvent::Stop => {
            let answer = text(&["last_assistant_message", "prompt_response"]);
            ask(&Request::Stop { answer, subagents: working_subagents(&input) })
                .unwrap_or_else(|error| Marked { for_person: render::plain(&error), ..Marked::default() })
        }
    };
    let mut output = json!({});
    if !marked.for_person.is_empty() {
        output["systemMessage"] = json!(marked.for_person.trim_end());
    }
    if !marked.for_agent.is_empty() {
        let name = text(&["hook_event_name"]).unwrap_or("UserPromptSubmit".into());
        output["hookSpecificOutput"] = json!({ "hookEventName": name, "additionalContext": marked.for_agent });
    }
    render::to_stdout(&format!("{output}\n"));
    Ok(exit::DONE)
}
