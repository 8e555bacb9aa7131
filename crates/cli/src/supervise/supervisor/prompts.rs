//! What the hooks at the start of a prompt and at the end of an answer do to a run's turns.

use neuron_model::api::{Annotate, ApiError, Brief, ErrorCode, NextInSession, StepDoc, TurnDoc, TurnEnding};
use neuron_model::{AfterInterruption, Bytes, NetworkAccess, TurnState};
use neuron_sandbox::Endpoint;

use super::{Prompt, State, Supervisor, TurnLength};
use crate::Answer;
use crate::render::{self, Notice, Outcome};
use crate::supervise::protocol::HookReply;

/// Claude Code begins a prompt of its own like this, to tell the model that a background task has ended.
const TASK_NOTIFICATION: &str = "<task-notification>";

/// An agent that does not know this tests against a server that has none of its changes.
const OUTSIDE_SEES_THE_PROJECT: &str = "You work in a private copy of the project, and your changes reach the person's \
    files when your answer ends. A dev server or watcher that the person runs shows their files, not yours.\n";

/// Without this, an agent takes each refusal for a fault of the machine.
const ONLY_OWN_PATHS: &str =
    "Use your working directory and $TMPDIR. The project's own path and /tmp are closed to you.\n";

/// A service that is not allowed only refuses the connection, which says nothing of why.
const NETWORK_IS_PRIVATE: &str = "Your network is private. Other hosts are reached through HTTP_PROXY, if the person allows \
    them. A service on their localhost is there only after they run `neuron-store allow localhost:PORT`. They can open \
    the ports that you listen on.\n";

/// Whether a conversation's id is safe to pass to the agent as an argument later. The id comes from inside the turn.
pub fn is_plain_id(id: &str) -> bool {
    let is_word = id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    is_word && id.len() <= 128 && id.starts_with(|c: char| c.is_ascii_alphanumeric())
}

impl Supervisor<'_> {
    /// Text for the person: how the step's turn ended, and any warnings about the agent's settings.
    fn notices(&self, step: &StepDoc) -> String {
        let mut text = String::new();
        if let Some(turn) = &step.ended
            && (turn.state != TurnState::NoChange
                || !turn.git.is_empty()
                || !turn.warnings.is_empty()
                || !turn.scratch.is_empty()
                || !turn.refused_hosts.is_empty())
        {
            let goes_on =
                turn.state == TurnState::Draft && self.sandbox.policy.interrupted == AfterInterruption::Continue;
            text += &if goes_on { render::plain(&Outcome(turn)) } else { render::plain(&Notice(turn)) };
        }
        for warning in self.sandbox.guard.inspect() {
            text += &format!("{warning}\n");
        }
        text
    }

    /// Adds a prompt to the message of the running turn.
    fn join_turn(&self, state: &mut State<'_>, prompt: String) -> Answer<HookReply> {
        if let Some(turn) = state.turn
            && !prompt.starts_with(TASK_NOTIFICATION)
        {
            let place = self.place.clone();
            state.client.call(Annotate { place, turn, placeholders: Vec::new(), more: Some(prompt), answer: None })?;
        }
        Ok(HookReply::default())
    }

    /// Begins a turn for a prompt that the agent has just got, or adds the prompt to the running turn.
    pub fn start_prompt(
        &self,
        endpoint: &Endpoint,
        prompt: String,
        conversation: Option<String>,
        exchange: Option<String>,
    ) -> Answer<HookReply> {
        self.sandbox.note_prompt();
        let mut state = self.lock();
        if exchange.is_some() && state.prompt.as_ref().is_some_and(|open| open.exchange == exchange) {
            return self.join_turn(&mut state, prompt);
        }
        if let Some(path) = self.sandbox.guard.breach() {
            let message =
                format!("{} was replaced outside this run, and is no longer read-only here", Bytes::from(path));
            return Err(ApiError::new(ErrorCode::NoSandbox, message).hint("leave the agent and start it again"));
        }
        if let Some(wait) = &mut state.subagent_wait {
            if wait.is_answering {
                wait.was_interrupted = true;
            }
            wait.is_answering = true;
            state.prompt = Some(Prompt { exchange });
            return self.join_turn(&mut state, prompt);
        }

        let mut reply = HookReply::default();
        if self.length != TurnLength::WholeRun {
            reply.for_person = self.begin_turn(&mut state, endpoint, prompt)?;
        }
        state.prompt = Some(Prompt { exchange });
        let brief = Brief {
            place: self.place.clone(),
            turn: state.running_turn()?,
            agent: self.sandbox.agent.as_ref().map_or("shell", |(name, _)| name).into(),
            conversation: conversation.filter(|id| is_plain_id(id)),
        };
        let news = state.client.call(brief)?.news;
        // A provider, whose whole run is one turn, already has the news in its prompt.
        if self.length != TurnLength::WholeRun {
            reply.for_agent = news + state.editor_presence(&self.place)?;
            if !std::mem::replace(&mut state.knows_of_outside, true) {
                reply.for_agent += OUTSIDE_SEES_THE_PROJECT;
                if !self.sandbox.has_mounts() {
                    reply.for_agent += ONLY_OWN_PATHS;
                }
                if self.sandbox.policy.network == NetworkAccess::Ask {
                    reply.for_agent += NETWORK_IS_PRIVATE;
                }
            }
        }
        Ok(reply)
    }

    /// Ends whatever is running, and begins a turn for `prompt`. Returns the text for the person.
    fn begin_turn(&self, state: &mut State<'_>, endpoint: &Endpoint, prompt: String) -> Answer<String> {
        // If the previous prompt is still open, its answer was interrupted.
        let was_interrupted = state.prompt.is_some();
        let ending = TurnEnding { succeeded: !was_interrupted, keep: was_interrupted, message: None, exit_code: None };
        let sequel = NextInSession::Turn { message: state.title.take().unwrap_or(prompt) };
        let step = self.pause_and_step(state, endpoint, ending, sequel)?;

        let mut text = self.notices(&step);
        if let Some(refusal) = step.refusal {
            return Err(refusal);
        }
        if let Some(TurnDoc { id, continues: Some(earlier), .. }) = step.begun {
            text += &format!("{earlier} is not applied, so {id} continues on top of it.\n");
        }
        Ok(text)
    }

    /// Adds a message that steers the running answer to its turn.
    pub fn add_to_prompt(&self, message: String) -> Answer<()> {
        self.join_turn(&mut self.lock(), message).map(drop)
    }

    fn note_answer(&self, state: &mut State<'_>, answer: Option<String>) -> Answer<()> {
        match state.turn.filter(|_| state.prompt.is_some() && answer.is_some()) {
            Some(turn) => {
                let place = self.place.clone();
                state.client.call(Annotate { place, turn, placeholders: Vec::new(), more: None, answer })
            }
            None => Ok(()),
        }
    }

    /// Ends the running turn, for a caller that knows whether its answer was finished. No turn runs afterwards.
    pub fn end_prompt(&self, endpoint: &Endpoint, answer: Option<String>, is_finished: bool) -> Answer<()> {
        let mut state = self.lock();
        self.note_answer(&mut state, answer)?;
        let ending =
            TurnEnding { succeeded: is_finished, keep: state.prompt.is_some(), message: None, exit_code: None };
        self.pause_and_step(&mut state, endpoint, ending, NextInSession::Interlude {})?.refusal.map_or(Ok(()), Err)
    }

    /// Ends the turn of the answer that has just ended, unless `subagents` are still working for it.
    pub(in crate::supervise) fn end_answer(
        &self,
        endpoint: &Endpoint,
        answer: Option<String>,
        subagents: usize,
    ) -> Answer<HookReply> {
        let mut state = self.lock();
        let had_prompt = state.prompt.is_some();
        self.note_answer(&mut state, answer)?;
        if subagents > 0 {
            state.subagent_wait.get_or_insert_default().is_answering = false;
            let for_person = format!("The turn stays open until its background tasks end ({subagents} running).\n");
            return Ok(HookReply { for_person, ..HookReply::default() });
        }
        if self.length == TurnLength::WholeRun {
            state.subagent_wait = None;
            return Ok(HookReply::default());
        }
        let succeeded = !state.subagent_wait.as_ref().is_some_and(|wait| wait.was_interrupted);
        let ending = TurnEnding { succeeded, keep: had_prompt, message: None, exit_code: None };
        let step = self.pause_and_step(&mut state, endpoint, ending, NextInSession::Interlude {})?;

        let refusal = step.refusal.as_ref().map(render::plain).unwrap_or_default();
        Ok(HookReply { for_person: self.notices(&step) + &refusal, ..HookReply::default() })
    }
}
