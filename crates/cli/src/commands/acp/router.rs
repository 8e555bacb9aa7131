//! Passes messages between the editor and the processes that run its agents.
//!
//! Every message of an agent comes through here, so this is where its requests to act in the editor are refused.

use std::collections::HashMap;
use std::io::{self, stdin};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use neuron_model::At;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::protocol::{self, AUTHENTICATE, CANCEL_REQUEST, INITIALIZE, NEW_SESSION, PROMPT, STEER};
use super::session::Opening;
use super::wire::{self, Message, Outbox, Outcome};
use crate::Answer;
use crate::args::AcpPart;

/// The agent that has no project. It answers `initialize`, and whatever else belongs to no open session.
const WITHOUT_PROJECT: u64 = 0;
const HAS_ENDED: &str = "the agent has ended; its log says why. Open the session again, or start a new one";

enum Event {
    /// `None` for a line that is no message.
    FromEditor(Option<Message>),
    EditorLeft,
    FromAgent(u64, Message),
    AgentEnded(u64),
}

struct Agent {
    process: Child,
    outbox: Outbox,
    /// The session's id for the agent and for the editor. These differ only if another agent has chosen the same id.
    session: Option<(String, String)>,
}

/// A request of the editor's that has no response yet.
struct Asked {
    agent: u64,
    method: String,
    /// Kept only for `authenticate`.
    params: Value,
}

struct Router {
    events: mpsc::SyncSender<Event>,
    agents: HashMap<u64, Agent>,
    /// The agent of each session that the editor knows, by the editor's id for it.
    sessions: HashMap<String, u64>,
    asked_of_agents: HashMap<Value, Asked>,
    /// The agents' requests that have no response yet, by the id that the editor has, with the id that the agent chose.
    asked_of_editor: HashMap<u64, (u64, Value)>,
    /// The last number that an agent or a request was given.
    last_number: u64,
    /// The parameters of the editor's `initialize`, and of its latest `authenticate` that succeeded.
    initialize: Option<Value>,
    authenticate: Option<Value>,
}

/// Returns once the editor has closed standard input, and every session has ended its turn.
pub fn run() -> Answer<()> {
    let (events, incoming) = mpsc::sync_channel(wire::BACKLOG);
    wire::forward(wire::lines(stdin()).map(Event::FromEditor).chain([Event::EditorLeft]), &events);
    let (agents, sessions, asked_of_agents, asked_of_editor, initialize, authenticate) = Default::default();
    let mut router =
        Router { events, agents, sessions, asked_of_agents, asked_of_editor, last_number: 0, initialize, authenticate };
    router.start(WITHOUT_PROJECT, AcpPart::WithoutProject).at("start", "the agent's process")?;
    for event in incoming {
        match event {
            Event::FromEditor(Some(message)) => router.take_from_editor(message),
            Event::FromEditor(None) => {
                Message::refusal(Value::Null, wire::UNREADABLE, "that line is no JSON-RPC message").print();
            }
            Event::EditorLeft => break,
            Event::FromAgent(agent, message) => router.take_from_agent(agent, message),
            Event::AgentEnded(agent) => router.forget(agent),
        }
    }
    if let Some(agent) = router.agents.get(&WITHOUT_PROJECT) {
        let _ = kill_process(Pid::from_child(&agent.process), Signal::TERM);
    }
    // Dropping the outboxes ends the sessions.
    let processes: Vec<_> = router.agents.into_values().map(|agent| agent.process).collect();
    for mut process in processes {
        let _ = process.wait();
    }
    Ok(())
}

impl Router {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Starts this program again, with the same arguments, to play `part`.
    fn start(&mut self, number: u64, part: AcpPart) -> io::Result<()> {
        let ((input, to_input), (from_output, output)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(std::env::current_exe()?);
        command.args(part.arguments()).stdin(input).stdout(output).stderr(Stdio::inherit());
        let process = command.spawn()?;
        let messages = wire::messages_of_agent(from_output).map(move |message| Event::FromAgent(number, message));
        wire::forward(messages.chain([Event::AgentEnded(number)]), &self.events);
        self.agents.insert(number, Agent { process, outbox: Outbox::new(to_input), session: None });
        Ok(())
    }

    fn forget(&mut self, number: u64) {
        if let Some(mut agent) = self.agents.remove(&number) {
            let _ = agent.process.wait();
        }
        self.sessions.retain(|_, agent| *agent != number);
        for (id, _) in self.asked_of_editor.extract_if(|_, (agent, _)| *agent == number) {
            Message::notification(CANCEL_REQUEST, json!({ "requestId": id })).print();
        }
        for (id, _) in self.asked_of_agents.extract_if(|_, asked| asked.agent == number) {
            Message::refusal(id, wire::FAILED, HAS_ENDED).print();
        }
    }

    fn send(&self, number: u64, message: Message) {
        if let Some(agent) = self.agents.get(&number) {
            agent.outbox.send(message);
        }
    }

    /// The agent whose open session `params` names. The id in `params` becomes the agent's own.
    fn agent_for(&self, params: &mut Value) -> Option<u64> {
        let number = *self.sessions.get(params["sessionId"].as_str()?)?;
        if let Some((own, shown)) = &self.agents.get(&number)?.session
            && params["sessionId"] == **shown
        {
            params["sessionId"] = own.as_str().into();
        }
        Some(number)
    }

    fn take_from_editor(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } => {
                if let Err(error) = self.pass_request(id.clone(), method, params) {
                    Message::Response { id, outcome: Err(error) }.print();
                }
            }
            Message::Notification { method, mut params } => {
                let asked = self.asked_of_agents.get(&params["requestId"]).filter(|_| method == CANCEL_REQUEST);
                let agent = asked.map(|asked| asked.agent).or_else(|| self.agent_for(&mut params));
                // A prompt is a request, and anything less would start an answer without a turn.
                if method != PROMPT && method != STEER {
                    self.send(agent.unwrap_or(WITHOUT_PROJECT), Message::Notification { method, params });
                }
            }
            Message::Response { id, outcome } => {
                if let Some((agent, id)) = id.as_u64().and_then(|id| self.asked_of_editor.remove(&id)) {
                    self.send(agent, Message::Response { id, outcome });
                }
            }
        }
    }

    fn pass_request(&mut self, id: Value, method: String, mut params: Value) -> Result<(), Value> {
        let agent = match self.agent_for(&mut params) {
            _ if method == "session/fork" => {
                return Err(wire::error(wire::NO_SUCH_METHOD, "a session cannot be forked under neuron-store"));
            }
            Some(agent) if method != NEW_SESSION => agent,
            _ if protocol::opens_session(&method) => return self.open_session(id, method, params),
            _ if method == PROMPT || method == STEER => {
                return Err(wire::error(wire::BAD_PARAMETERS, "that session is not open; open it again"));
            }
            _ if !self.agents.contains_key(&WITHOUT_PROJECT) => return Err(wire::error(wire::FAILED, HAS_ENDED)),
            _ => WITHOUT_PROJECT,
        };
        if method == INITIALIZE {
            params = self.initialize.insert(protocol::offer_to_agent(params)).clone();
        }
        let kept = if method == AUTHENTICATE { params.clone() } else { Value::Null };
        self.asked_of_agents.insert(id.clone(), Asked { agent, method: method.clone(), params: kept });
        self.send(agent, Message::Request { id, method, params });
        Ok(())
    }

    fn open_session(&mut self, id: Value, method: String, params: Value) -> Result<(), Value> {
        let initialize =
            self.initialize.clone().ok_or(wire::error(wire::BAD_PARAMETERS, "`initialize` comes first"))?;
        let agent = self.next_number();
        self.start(agent, AcpPart::Session).map_err(|error| wire::error(wire::FAILED, error))?;
        if let Some(session) = params["sessionId"].as_str().filter(|_| method != NEW_SESSION) {
            self.name_session(agent, session);
        }
        self.asked_of_agents.insert(id.clone(), Asked { agent, method: method.clone(), params: Value::Null });
        let opening = Opening { initialize, authenticate: self.authenticate.clone(), id, method, params };
        self.send(agent, opening.into_message());
        Ok(())
    }

    /// Returns the id by which the editor is to know the agent's session.
    fn name_session(&mut self, number: u64, own: &str) -> String {
        let is_taken = self.sessions.get(own).is_some_and(|other| *other != number);
        let shown = if is_taken { format!("{own}~{number}") } else { own.into() };
        self.sessions.insert(shown.clone(), number);
        if let Some(agent) = self.agents.get_mut(&number) {
            agent.session = Some((own.into(), shown.clone()));
        }
        shown
    }

    /// Gives the session in an agent's `params` the editor's id. Returns `false` if the session is another agent's.
    fn rename_session(&mut self, number: u64, params: &mut Value) -> bool {
        let Some(named) = params["sessionId"].as_str() else { return true };
        match self.agents.get(&number).and_then(|agent| agent.session.as_ref()) {
            Some((own, shown)) if own == named => {
                params["sessionId"] = shown.as_str().into();
                true
            }
            // A subagent has a session of its own, which the editor may cancel.
            Some(_) => *self.sessions.entry(named.into()).or_insert(number) == number,
            None => !self.sessions.contains_key(named),
        }
    }

    fn take_from_agent(&mut self, agent: u64, message: Message) {
        match message {
            Message::Request { id, method, mut params } => {
                if protocol::acts_in_editor(&method) || !self.rename_session(agent, &mut params) {
                    let why = "neuron-store does not pass this on; use your own files and shell";
                    return self.send(agent, Message::refusal(id, wire::NO_SUCH_METHOD, why));
                }
                let number = self.next_number();
                self.asked_of_editor.insert(number, (agent, id));
                Message::request(number, &method, params).print();
            }
            Message::Notification { method, mut params } if method == CANCEL_REQUEST => {
                let wanted = (agent, params["requestId"].take());
                if let Some((&number, _)) = self.asked_of_editor.iter().find(|(_, asked)| **asked == wanted) {
                    params["requestId"] = number.into();
                    Message::Notification { method, params }.print();
                }
            }
            Message::Notification { method, mut params } => {
                if !protocol::acts_in_editor(&method) && self.rename_session(agent, &mut params) {
                    Message::Notification { method, params }.print();
                }
            }
            Message::Response { id, outcome } => {
                if self.asked_of_agents.get(&id).is_some_and(|asked| asked.agent == agent)
                    && let Some(asked) = self.asked_of_agents.remove(&id)
                {
                    Message::Response { id, outcome: self.take_outcome(asked, outcome) }.print();
                }
            }
        }
    }

    /// Notes what a response changes, and returns it as the editor gets it.
    fn take_outcome(&mut self, Asked { agent, method, params }: Asked, outcome: Outcome) -> Outcome {
        let mut result = outcome?;
        match method.as_str() {
            INITIALIZE => return protocol::offer_to_editor(result),
            AUTHENTICATE => self.authenticate = Some(params),
            "logout" => self.authenticate = None,
            NEW_SESSION => {
                if let Some(own) = result["sessionId"].as_str() {
                    result["sessionId"] = self.name_session(agent, own).into();
                }
            }
            method if protocol::ends_session(method) => self.sessions.retain(|_, own| *own != agent),
            _ => {}
        }
        Ok(result)
    }
}
