//! Gives one message of `send` to an ACP agent, in the place of an editor.

use std::ffi::OsString;

use neuron_model::TurnId;
use neuron_model::api::{Annotate, Brief, BriefingDoc};
use neuron_sandbox::{Ending, Signals};
use serde_json::{Value, json};

use super::protocol::{
    self, INITIALIZE, LOAD_SESSION, NEW_SESSION, PROMPT, REQUEST_PERMISSION, RESUME_SESSION, UPDATE,
};
use super::wire::{self, Message, Outbox, Outcome};
use crate::supervise::{AgentStreams, Supervisor, is_plain_id, run_connected};
use crate::{Answer, exit, render};

struct Agent {
    outbox: Outbox,
    messages: Box<dyn Iterator<Item = Message>>,
    /// The answer so far. `None` until the prompt is sent, since a session that is loaded repeats its old answers.
    answer: Option<String>,
}

/// There is nobody to ask, and the boundary is what limits the agent.
fn grant(params: &Value) -> Value {
    let once = params["options"].as_array().into_iter().flatten().find(|option| option["kind"] == "allow_once");
    match once {
        Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } }),
        None => json!({ "outcome": { "outcome": "cancelled" } }),
    }
}

impl Agent {
    fn new(AgentStreams { input, output }: AgentStreams) -> Self {
        let messages = Box::new(wire::messages_of_agent(output));
        Self { outbox: Outbox::new(input), messages, answer: None }
    }

    /// Makes a request, and serves the agent until it responds. No method is called twice, so its name is its id.
    fn call(&mut self, name: &str, params: Value) -> Outcome {
        self.outbox.send(Message::request(name, name, params));
        while let Some(message) = self.messages.next() {
            match message {
                Message::Response { id, outcome } if id == name => return outcome,
                Message::Request { id, method, params } if method == REQUEST_PERMISSION => {
                    self.outbox.send(Message::Response { id, outcome: Ok(grant(&params)) });
                }
                Message::Request { id, .. } => {
                    self.outbox.send(Message::refusal(id, wire::NO_SUCH_METHOD, "there is no editor"));
                }
                Message::Notification { method, params } if method == UPDATE => self.print(&params["update"]),
                _ => {}
            }
        }
        Err(wire::error(wire::FAILED, format!("the agent ended without a response to {name}")))
    }

    /// A provider's standard error is its turn's output.
    fn print(&mut self, update: &Value) {
        let Some(answer) = &mut self.answer else { return };
        if let Some(text) = protocol::text_of_answer(update) {
            render::to_stderr(text);
            protocol::append_within_limit(answer, text);
        } else if let Some(title) = update["title"].as_str().filter(|_| update["sessionUpdate"] == "tool_call") {
            render::to_stderr(&format!("\n> {title}\n"));
        }
    }

    /// Opens the `earlier` session if the agent can. Returns the id of the session that is open, and whether it is that one.
    fn open(&mut self, place: &Value, earlier: Option<String>) -> Result<(String, bool), Value> {
        let offer = protocol::offer_to_agent(json!({}));
        let abilities = protocol::offer_to_editor(self.call(INITIALIZE, offer)?)?["agentCapabilities"].take();
        let can_resume = abilities["sessionCapabilities"]["resume"].is_object();
        if let Some(session) = earlier.filter(|_| can_resume || abilities["loadSession"] == true) {
            let mut params = place.clone();
            params["sessionId"] = session.as_str().into();
            if self.call(if can_resume { RESUME_SESSION } else { LOAD_SESSION }, params).is_ok() {
                return Ok((session, true));
            }
        }
        Ok((self.call(NEW_SESSION, place.clone())?["sessionId"].as_str().unwrap_or_default().into(), false))
    }
}

/// Has the agent answer `prompt`. The ending's status is 0 only if the agent has finished its answer.
pub fn answer(
    supervisor: &Supervisor<'_>,
    signals: &Signals,
    (name, command): (&str, &[String]),
    (turn, prompt): (TurnId, &str),
) -> Answer<Ending> {
    let place = || supervisor.place.clone();
    let brief = |conversation| supervisor.call(Brief { place: place(), turn, agent: name.into(), conversation });
    let BriefingDoc { resume, news, recap } = brief(None)?;
    let news = news + supervisor.editor_presence()?;
    let converse = |agent: &mut Agent| -> Outcome {
        let (session, is_resumed) = agent.open(&protocol::session_in(supervisor.sandbox, json!({})), resume)?;
        let _ = brief(Some(session.clone()).filter(|id| is_plain_id(id)));
        let preface = Some(if is_resumed { news } else { recap + &news }).filter(|text| !text.is_empty());
        let blocks = preface.map(|text| protocol::preface(&text)).into_iter().chain([protocol::text_block(prompt)]);
        supervisor.sandbox.note_prompt();
        agent.answer = Some(String::new());
        agent.call(PROMPT, json!({ "sessionId": session, "prompt": Vec::from_iter(blocks) }))
    };
    let command: Vec<_> = command.iter().map(OsString::from).collect();
    let (ending, ended) = run_connected(supervisor, &command, signals, |_, streams| {
        let mut agent = Agent::new(streams);
        Some((converse(&mut agent), agent.answer))
    })?;
    let Some((outcome, answer)) = ended else { return Ok(ending) };
    supervisor.call(Annotate { place: place(), turn, placeholders: Vec::new(), more: None, answer })?;
    let why = match &outcome {
        _ if protocol::is_finished(&outcome) => {
            render::to_stderr("\n");
            // An agent that does not exit by itself after its answer has been ended, which takes nothing from that.
            return Ok(Ending::default());
        }
        Ok(result) => format!("the agent stopped with {}", result["stopReason"]),
        Err(error) => error["message"].as_str().unwrap_or("the agent failed").into(),
    };
    render::to_stderr(&format!("\nneuron-store: {why}\n"));
    Ok(Ending { status: if ending.status == 0 { exit::FAILED.into() } else { ending.status }, ..ending })
}
