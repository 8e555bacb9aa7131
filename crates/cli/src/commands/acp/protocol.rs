//! What is particular to version 1 of the protocol: how a connection begins, what a prompt is, and how an answer ends.

use serde_json::{Value, json};

use super::wire::{self, Outcome, field, fields};
use crate::supervise::Sandbox;

pub const VERSION: u64 = 1;

pub const INITIALIZE: &str = "initialize";
pub const AUTHENTICATE: &str = "authenticate";
pub const NEW_SESSION: &str = "session/new";
pub const LOAD_SESSION: &str = "session/load";
pub const RESUME_SESSION: &str = "session/resume";
pub const PROMPT: &str = "session/prompt";
pub const CANCEL: &str = "session/cancel";
pub const UPDATE: &str = "session/update";
pub const REQUEST_PERMISSION: &str = "session/request_permission";
pub const CANCEL_REQUEST: &str = "$/cancel_request";
/// The extension with which the Claude and Codex adapters add a message to a running answer.
pub const STEER: &str = "_session/steering";

pub const LOGIN_REQUIRED: i64 = -32000;

/// How many bytes of a prompt or an answer are kept with its turn.
const LONGEST_RECORD: usize = 64 << 10;
const PREFACE_START: &str = "<neuron-store>\n";

pub fn opens_session(method: &str) -> bool {
    [NEW_SESSION, LOAD_SESSION, RESUME_SESSION].contains(&method)
}

pub fn ends_session(method: &str) -> bool {
    ["session/close", "session/delete"].contains(&method)
}

/// Whether an agent's message would have the editor read, write or run something, which happens outside the boundary.
pub fn acts_in_editor(method: &str) -> bool {
    method.starts_with("fs/") || method.starts_with("terminal/")
}

/// The editor's `initialize`, as the agent gets it.
pub fn offer_to_agent(mut params: Value) -> Value {
    *field(&mut params, &["protocolVersion"]) = VERSION.into();
    *field(&mut params, &["clientCapabilities", "fs"]) = json!({ "readTextFile": false, "writeTextFile": false });
    *field(&mut params, &["clientCapabilities", "terminal"]) = false.into();
    params
}

/// The agent's answer to `initialize`, as the editor gets it. A turn has one project, and a forked session would have no
/// thread of its own.
pub fn offer_to_editor(mut result: Value) -> Outcome {
    if result["protocolVersion"] != VERSION {
        let message = format!("neuron-store speaks version {VERSION} of ACP, and this agent does not");
        return Err(wire::error(wire::FAILED, message));
    }
    if let Some(abilities) = result.pointer_mut("/agentCapabilities/sessionCapabilities") {
        fields(abilities).retain(|name, _| name != "additionalDirectories" && name != "fork");
    }
    Ok(result)
}

/// The parameters of a request that opens a session, as the agent in `sandbox` gets them.
pub fn session_in(sandbox: &Sandbox, mut params: Value) -> Value {
    fields(&mut params).remove("additionalDirectories");
    params["cwd"] = sandbox.shown_directory().to_string_lossy().into();
    let mut servers = params["mcpServers"].as_array().cloned().unwrap_or_default();
    if sandbox.agent.as_ref().is_none_or(|(_, profile)| profile.acp.takes_mcp_server()) {
        servers.push(
            json!({ "name": "neuron", "command": sandbox.program().to_string_lossy(), "args": ["mcp"], "env": [] }),
        );
    }
    params["mcpServers"] = servers.into();
    params
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// The block that tells an agent what has happened since its last answer.
pub fn preface(news: &str) -> Value {
    text_block(&format!("{PREFACE_START}{news}</neuron-store>\n\n"))
}

/// Whether an update repeats a [`preface`] as if the person had written it, as happens when a session is loaded.
pub fn repeats_preface(update: &Value) -> bool {
    update["sessionUpdate"] == "user_message_chunk"
        && update["content"]["text"]
            .as_str()
            .is_some_and(|text| text.starts_with(PREFACE_START) && text.trim_end().ends_with("</neuron-store>"))
}

/// Appends as much of `more` to `text` as a turn's record has room for.
pub fn append_within_limit(text: &mut String, more: &str) {
    text.push_str(&more[..more.floor_char_boundary(LONGEST_RECORD.saturating_sub(text.len()))]);
}

/// What the person has typed, with the name of each file that they mention.
pub fn text_of_prompt(params: &Value) -> String {
    let blocks = params["prompt"].as_array().into_iter().flatten();
    let words: Vec<_> = blocks.filter_map(|block| block["text"].as_str().or(block["name"].as_str())).collect();
    let mut text = String::new();
    append_within_limit(&mut text, &words.join(" "));
    text
}

/// The piece of the agent's answer that an update has.
pub fn text_of_answer(update: &Value) -> Option<&str> {
    update["content"]["text"].as_str().filter(|_| update["sessionUpdate"] == "agent_message_chunk")
}

/// Whether the agent has finished its answer, so that its turn may be applied.
pub fn is_finished(outcome: &Outcome) -> bool {
    outcome.as_ref().is_ok_and(|result| result["stopReason"] == "end_turn")
}

pub fn finished() -> Outcome {
    Ok(json!({ "stopReason": "end_turn" }))
}

pub fn cancelled() -> Outcome {
    Ok(json!({ "stopReason": "cancelled" }))
}
