//! Passes one session's messages between the router and the agent, and makes a turn of each prompt.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc;

use neuron_client::Connection;
use neuron_model::api::AwaitCancel;
use neuron_sandbox::Endpoint;
use serde_json::{Value, json};

use super::chat::Chat;
use super::{Opening, commands, threads, to_editor};
use crate::commands::acp::protocol::{self, AUTHENTICATE, CANCEL, INITIALIZE, PROMPT, STEER, UPDATE};
use crate::commands::acp::wire::{self, Message, Outbox, Outcome, field};
use crate::render;
use crate::supervise::{AgentStreams, Supervisor};

/// With this `idleBehavior`, an agent that is not answering gives a steering message back, and starts no answer by itself.
const GIVE_BACK: &str = "promptRequired";

pub enum Event {
    FromEditor(Message),
    EditorLeft,
    FromAgent(Message),
    AgentEnded,
    /// The person has cancelled the running turn with `neuron-store cancel`, or in the page.
    Cancelled,
}

/// A request to the agent whose response is not simply passed on.
enum Awaited {
    Initialize,
    Authenticate,
    Opening,
    Answer,
    Steering { params: Value },
    Closing,
}

struct Prompt {
    /// `None` for a steering message that found no answer under way.
    id: Option<Value>,
    params: Value,
}

/// The answer that is under way.
struct Answering {
    id: Option<Value>,
    text: String,
    is_cancelled: bool,
}

pub struct Conversation<'a, 'run> {
    supervisor: &'a Supervisor<'run>,
    endpoint: &'a Endpoint,
    chat: &'a Chat<'a>,
    opening: Opening,
    agent: Outbox,
    events: mpsc::SyncSender<Event>,
    awaited: HashMap<Value, Awaited>,
    last_request: u64,
    answering: Option<Answering>,
    /// The prompts that came before the session was open, or during an answer.
    queued: VecDeque<Prompt>,
    /// What the agent has yet to be told about its earlier turns.
    news: String,
    agents_commands: Vec<Value>,
    awaits_cancel: bool,
    is_over: bool,
}

impl<'a, 'run> Conversation<'a, 'run> {
    pub fn new(
        supervisor: &'a Supervisor<'run>,
        endpoint: &'a Endpoint,
        chat: &'a Chat<'a>,
        opening: &Opening,
        AgentStreams { input, output }: AgentStreams,
        events: mpsc::SyncSender<Event>,
    ) -> Self {
        wire::forward(wire::messages_of_agent(output).map(Event::FromAgent).chain([Event::AgentEnded]), &events);
        Self {
            supervisor,
            endpoint,
            chat,
            opening: opening.clone(),
            agent: Outbox::new(input),
            events,
            awaited: HashMap::new(),
            last_request: 0,
            answering: None,
            queued: VecDeque::new(),
            news: String::new(),
            agents_commands: Vec::new(),
            awaits_cancel: false,
            is_over: false,
        }
    }

    /// Returns when the session is closed, or either side has gone.
    pub fn hold(mut self, events: mpsc::Receiver<Event>) {
        self.ask(INITIALIZE, self.opening.initialize.clone(), Awaited::Initialize);
        while !self.is_over {
            match events.recv() {
                Ok(Event::FromEditor(message)) => self.take_from_editor(message),
                Ok(Event::FromAgent(message)) => self.take_from_agent(message),
                Ok(Event::Cancelled) => {
                    self.awaits_cancel = false;
                    self.cancel(json!({ "sessionId": self.chat.session.get() }));
                }
                Ok(Event::EditorLeft | Event::AgentEnded) | Err(_) => return,
            }
            while self.chat.session.get().is_some()
                && self.answering.is_none()
                && let Some(prompt) = self.queued.pop_front()
            {
                self.begin(prompt);
            }
        }
    }

    /// Sends a request under an id of our own, which no request of the editor's is likely to have.
    fn ask(&mut self, method: &str, params: Value, awaited: Awaited) {
        self.last_request += 1;
        self.pass(format!("neuron-store-{}", self.last_request).into(), method, params, awaited);
    }

    fn pass(&mut self, id: Value, method: &str, params: Value, awaited: Awaited) {
        self.awaited.insert(id.clone(), awaited);
        self.agent.send(Message::request(id, method, params));
    }

    fn take_from_editor(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } => match method.as_str() {
                PROMPT => self.queued.push_back(Prompt { id: Some(id), params }),
                STEER => self.steer(id, params),
                _ if protocol::ends_session(&method) => self.pass(id, &method, params, Awaited::Closing),
                _ if protocol::opens_session(&method) => {
                    let params = protocol::session_in(self.supervisor.sandbox, params);
                    self.agent.send(Message::Request { id, method, params });
                }
                _ => self.agent.send(Message::Request { id, method, params }),
            },
            Message::Notification { method, params } if method == CANCEL => self.cancel(params),
            other => self.agent.send(other),
        }
    }

    fn take_from_agent(&mut self, message: Message) {
        match message {
            Message::Response { id, outcome } => match self.awaited.remove(&id) {
                Some(awaited) => self.take_response(awaited, id, outcome),
                None => Message::Response { id, outcome }.print(),
            },
            Message::Notification { method, params } if method == UPDATE => self.take_update(params),
            other => other.print(),
        }
    }

    fn take_update(&mut self, mut params: Value) {
        let is_own = self.chat.session.get().is_none_or(|session| params["sessionId"] == **session);
        let update = &mut params["update"];
        if is_own && update["sessionUpdate"] == "available_commands_update" {
            self.agents_commands = update["availableCommands"].as_array().cloned().unwrap_or_default();
            *update = commands::listing(&self.agents_commands);
        }
        if let Some(answering) = self.answering.as_mut().filter(|_| is_own) {
            protocol::append_within_limit(&mut answering.text, protocol::text_of_answer(update).unwrap_or_default());
        }
        if !protocol::repeats_preface(update) {
            Message::notification(UPDATE, params).print();
        }
    }

    fn take_response(&mut self, awaited: Awaited, id: Value, outcome: Outcome) {
        let needs_login = outcome.as_ref().is_err_and(|error| error["code"] == protocol::LOGIN_REQUIRED);
        match awaited {
            Awaited::Initialize | Awaited::Authenticate if outcome.is_ok() => {
                let params = protocol::session_in(self.supervisor.sandbox, self.opening.params.clone());
                self.ask(&self.opening.method.clone(), params, Awaited::Opening);
            }
            // Some agents keep a login only in memory.
            Awaited::Opening if needs_login && self.opening.authenticate.is_some() => {
                let params = self.opening.authenticate.take().unwrap_or_default();
                self.ask(AUTHENTICATE, params, Awaited::Authenticate);
            }
            Awaited::Initialize | Awaited::Authenticate | Awaited::Opening => self.finish_opening(outcome),
            Awaited::Answer => self.end(outcome),
            Awaited::Steering { params } => match outcome {
                Ok(result) if result["outcome"] == GIVE_BACK => self.steer_while_idle(id, params),
                outcome => {
                    if outcome.is_ok() {
                        let _ = self.supervisor.add_to_prompt(protocol::text_of_prompt(&params));
                    }
                    Message::Response { id, outcome }.print();
                }
            },
            Awaited::Closing => {
                self.is_over = outcome.is_ok();
                Message::Response { id, outcome }.print();
            }
        }
    }

    fn finish_opening(&mut self, outcome: Outcome) {
        let outcome = outcome.and_then(|result| {
            let session = result["sessionId"].as_str().or(self.opening.params["sessionId"].as_str());
            let session = session.ok_or(wire::error(wire::FAILED, "the agent gave its session no id"))?;
            // No turn runs until the first prompt.
            self.supervisor.end_prompt(self.endpoint, None, true).map_err(to_editor)?;
            self.chat.session.get_or_init(|| session.into());
            Ok(result)
        });
        self.is_over = outcome.is_err();
        Message::Response { id: self.opening.id.clone(), outcome }.print();
        self.chat.update(commands::listing(&self.agents_commands));
        self.show_ended_turns();
    }

    fn show_ended_turns(&self) {
        for turn in self.supervisor.take_ended_turns() {
            self.chat.show_turn(&turn);
        }
    }

    fn respond(id: Option<Value>, outcome: Outcome) {
        if let Some(id) = id {
            Message::Response { id, outcome }.print();
        }
    }

    fn begin(&mut self, Prompt { id, mut params }: Prompt) {
        let (text, session) = (protocol::text_of_prompt(&params), self.chat.session.get().cloned().unwrap_or_default());
        if commands::run(self.chat, &text) {
            return Self::respond(id, protocol::finished());
        }
        let is_agents_command = text.starts_with('/');
        let started = threads::remember(self.supervisor, &session)
            .and_then(|()| self.supervisor.start_prompt(self.endpoint, text, Some(session), None));
        self.show_ended_turns();
        match started {
            Ok(reply) => self.news += &reply.for_agent,
            Err(error) => return Self::respond(id, Err(to_editor(error))),
        }
        // An agent knows its own command only at the very start of a prompt.
        if let Some(blocks) = params["prompt"].as_array_mut().filter(|_| !is_agents_command && !self.news.is_empty()) {
            // The agents that have a profile name a session after the start of its first prompt.
            let at = if self.supervisor.sandbox.agent.is_some() { blocks.len() } else { 0 };
            blocks.insert(at, protocol::preface(&std::mem::take(&mut self.news)));
        }
        self.await_cancel();
        self.answering = Some(Answering { id, text: String::new(), is_cancelled: false });
        self.ask(PROMPT, params, Awaited::Answer);
    }

    /// The editor gets the agent's response only once the turn is applied or held.
    fn end(&mut self, outcome: Outcome) {
        let Some(Answering { id, text, is_cancelled }) = self.answering.take() else { return };
        let outcome = if is_cancelled { protocol::cancelled() } else { outcome };
        let ended = self.supervisor.end_prompt(self.endpoint, Some(text), protocol::is_finished(&outcome));
        self.show_ended_turns();
        self.chat.say(&self.supervisor.sandbox.guard.inspect().join("\n"));
        if let Err(error) = ended {
            self.chat.say(&render::plain(&render::with_hint(error)));
        }
        Self::respond(id, outcome);
    }

    fn cancel(&mut self, params: Value) {
        if self.chat.session.get().is_none_or(|session| params["sessionId"] == **session) {
            self.answering.iter_mut().for_each(|answering| answering.is_cancelled = true);
            self.queued.drain(..).for_each(|prompt| Self::respond(prompt.id, protocol::cancelled()));
        }
        self.agent.send(Message::notification(CANCEL, params));
    }

    /// Has the daemon report the next cancellation of a turn of this thread.
    fn await_cancel(&mut self) {
        if !std::mem::replace(&mut self.awaits_cancel, true) {
            let request = AwaitCancel { place: self.supervisor.place.clone(), thread: self.supervisor.thread.clone() };
            let layout = self.chat.context.layout.clone();
            let wait = move || Connection::find(&layout)?.0.call(request).ok().map(|()| Event::Cancelled);
            wire::forward(std::iter::once_with(wait).flatten(), &self.events);
        }
    }

    fn steer(&mut self, id: Value, params: Value) {
        if self.answering.is_none() {
            return self.steer_while_idle(id, params);
        }
        let mut for_agent = params.clone();
        *field(&mut for_agent, &["_meta", "steering", "idleBehavior"]) = GIVE_BACK.into();
        self.pass(id, STEER, for_agent, Awaited::Steering { params });
    }

    /// Does what the agent would have done, but within a turn.
    fn steer_while_idle(&mut self, id: Value, params: Value) {
        let result = if params["_meta"]["steering"]["idleBehavior"] == GIVE_BACK {
            json!({ "outcome": GIVE_BACK, "reason": "noRunningTurn" })
        } else {
            let params = json!({ "sessionId": params["sessionId"], "prompt": params["prompt"] });
            self.queued.push_back(Prompt { id: None, params });
            json!({ "outcome": "startedNewTurn" })
        };
        Message::Response { id, outcome: Ok(result) }.print();
    }
}
