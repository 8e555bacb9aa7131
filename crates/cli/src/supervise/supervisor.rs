//! Ends and begins a run's turns when its hooks or its `checkpoint` say so.

use neuron_model::api::{
    Annotate, ApiError, Brief, ErrorCode, Place, Presence, ReadEditor, Sequel, StepDoc, StepSession, TurnDoc,
    TurnEnding,
};
use neuron_model::{Bytes, ThreadName, TurnId, TurnState};
use neuron_sandbox::{Endpoint, Frozen};
use parking_lot::Mutex;

use super::{Confined, Marked};
use crate::Answer;
use crate::client::Client;
use crate::render::{self, Notice};

/// Claude Code begins a prompt of its own like this, to tell the model that a background task has ended.
const TASK_NOTIFICATION: &str = "<task-notification>";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The whole run is one turn. Hooks only say which conversation it is in.
    Whole,
    /// A turn for each prompt.
    Prompts,
    /// A turn up to each checkpoint, or for each prompt.
    Shell,
}

pub struct Attendant<'a> {
    pub place: Place,
    pub thread: ThreadName,
    mode: Mode,
    confined: &'a Confined,
    pub state: Mutex<State<'a>>,
}

pub struct State<'a> {
    pub client: &'a mut Client,
    /// `None` in an interlude.
    pub turn: Option<TurnId>,
    /// The turn is a prompt's, whose answer has not ended. This holds the agent's name for the two, if it has one.
    pub prompted: Option<Option<String>>,
    /// Set while the turn is kept open for subagents that work in the background.
    waiting: Option<Waiting>,
    /// Oldest first.
    pub ended: Vec<TurnDoc>,
    /// For the first prompt's turn, instead of the prompt.
    pub title: Option<String>,
    /// That of the turn which the run began with.
    message: String,
}

/// What has happened since an answer ended while its subagents went on. Later prompts join the same turn, because a
/// new turn would take the files away from under the subagents.
#[derive(Default)]
struct Waiting {
    /// A later prompt's answer is under way.
    is_answering: bool,
    /// A later prompt's answer was interrupted, so the turn must not be published.
    was_interrupted: bool,
}

impl State<'_> {
    pub fn running(&self) -> Answer<TurnId> {
        self.turn
            .ok_or_else(|| ApiError::new(ErrorCode::InvalidState, "no turn is running; the next prompt starts one"))
    }
}

pub fn frozen(endpoint: &Endpoint) -> Answer<Frozen<'_>> {
    endpoint.freeze().map_err(|error| {
        ApiError::new(ErrorCode::Restless, format!("the turn's processes could not be stopped and flushed: {error}"))
            .hint("the turn goes on; end that process and try again")
    })
}

/// A line for the agent, if an editor is bound.
pub fn editor_presence(client: &mut Client, place: &Place) -> Answer<&'static str> {
    let line =
        "The person's editor is connected. The `editor` tool says which file they are in, and which are unsaved.\n";
    Ok(if client.call(ReadEditor { place: place.clone() })?.presence == Presence::Connected { line } else { "" })
}

impl<'a> Attendant<'a> {
    pub fn new(
        client: &'a mut Client,
        place: Place,
        turn: &TurnDoc,
        confined: &'a Confined,
        mode: Mode,
    ) -> Answer<Self> {
        let placeholders = confined.placeholders();
        if !placeholders.is_empty() {
            client.call(Annotate { place: place.clone(), turn: turn.id, placeholders, more: None, answer: None })?;
        }
        let (message, ended) = (turn.message.clone(), Vec::new());
        let state = Mutex::new(State {
            client,
            turn: Some(turn.id),
            prompted: None,
            waiting: None,
            ended,
            title: None,
            message,
        });
        Ok(Self { place, thread: turn.thread.clone(), mode, confined, state })
    }

    /// Whether the agent's last answer left subagents working, so that its files may be half written.
    pub fn awaits_subagents(&self) -> bool {
        self.state.lock().waiting.is_some()
    }

    fn annotate(&self, state: &mut State<'_>, more: Option<String>, answer: Option<String>) -> Answer<()> {
        let (place, turn) = (self.place.clone(), state.running()?);
        state.client.call(Annotate { place, turn, placeholders: Vec::new(), more, answer })
    }

    /// The writers are stopped or gone.
    fn step(&self, state: &mut State<'_>, parting: TurnEnding, sequel: Sequel) -> Answer<StepDoc> {
        let (place, thread) = (self.place.clone(), self.thread.clone());
        let step = state.client.call(StepSession { place, thread, parting, sequel }).map_err(|error| {
            let hint = "leave this run and start it again; `neuron-store status` then shows what was kept";
            if state.client.lost { error.hint(hint) } else { error }
        })?;
        (state.turn, state.prompted) = (step.begun.as_ref().map(|turn| turn.id), None);
        state.waiting = None;
        state.ended.extend(step.ended.clone());
        Ok(step)
    }

    /// What the person should hear about the agent's settings, and about how a turn ended.
    fn notices(&self, step: &StepDoc) -> String {
        let warnings: String = self.confined.guard.inspect().iter().map(|warning| format!("{warning}\n")).collect();
        let ended = step
            .ended
            .iter()
            .filter(|turn| turn.state != TurnState::NoChange || !turn.git.is_empty() || !turn.warnings.is_empty());
        ended.map(|turn| render::plain(&Notice(turn))).chain([warnings]).collect()
    }

    /// Adds a prompt to the message of the turn that is under way.
    fn join(&self, state: &mut State<'_>, prompt: String) -> Answer<()> {
        if state.turn.is_none() || prompt.starts_with(TASK_NOTIFICATION) {
            return Ok(());
        }
        self.annotate(state, Some(prompt), None)
    }

    pub fn start(
        &self,
        endpoint: &Endpoint,
        prompt: String,
        conversation: Option<String>,
        exchange: Option<String>,
    ) -> Answer<Marked> {
        let (mut state, mut marked) = (self.state.lock(), Marked::default());
        if exchange.is_some() && state.prompted.as_ref() == Some(&exchange) {
            return self.join(&mut state, prompt).map(|()| marked);
        } else if let Some(path) = self.confined.guard.breach() {
            let message =
                format!("{} was replaced outside this run, and is no longer read-only here", Bytes::from(path));
            return Err(ApiError::new(ErrorCode::NoSandbox, message).hint("leave the agent and start it again"));
        }
        if let Some(waiting) = &mut state.waiting {
            waiting.was_interrupted |= waiting.is_answering;
            waiting.is_answering = true;
            state.prompted = Some(exchange);
            return self.join(&mut state, prompt).map(|()| marked);
        }
        if self.mode != Mode::Whole {
            // An answer that is still open has been interrupted.
            let was_prompted = state.prompted.is_some();
            let parting = TurnEnding { succeeded: !was_prompted, keep: was_prompted, message: None, exit_code: None };
            let sequel = Sequel::Turn { message: state.title.take().unwrap_or(prompt) };
            let step = frozen(endpoint).and_then(|_frozen| self.step(&mut state, parting, sequel))?;
            marked.for_person = self.notices(&step);
            step.refusal.map_or(Ok(()), Err)?;
            if let Some(TurnDoc { id, continues: Some(earlier), .. }) = step.begun {
                marked.for_person += &format!("{earlier} is not published, so {id} continues on top of it.\n");
            }
        }
        state.prompted = Some(exchange);
        // It will be an argument of the agent's, and the turn has chosen it.
        let is_plain = |id: &String| {
            let is_word = id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
            is_word && id.len() <= 128 && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        };
        let agent = self.confined.agent.as_ref().map_or("shell", |(name, _)| name).into();
        let brief = Brief {
            place: self.place.clone(),
            turn: state.running()?,
            agent,
            conversation: conversation.filter(is_plain),
        };
        let news = state.client.call(brief)?.news;
        // Otherwise its prompt has told it.
        if self.mode != Mode::Whole {
            marked.for_agent = news + editor_presence(state.client, &self.place)?;
        }
        Ok(marked)
    }

    /// Ends the turn of the answer that has just ended, unless `subagents` are still working for it.
    pub fn stop(&self, endpoint: &Endpoint, answer: Option<String>, subagents: usize) -> Answer<Marked> {
        let mut state = self.state.lock();
        let keep = state.prompted.is_some();
        if keep && answer.is_some() && state.turn.is_some() {
            self.annotate(&mut state, None, answer)?;
        }
        if subagents > 0 {
            state.waiting.get_or_insert_default().is_answering = false;
            let for_person = format!("The turn stays open until its background tasks end ({subagents} running).\n");
            return Ok(Marked { for_person, ..Marked::default() });
        }
        if self.mode == Mode::Whole {
            state.waiting = None;
            return Ok(Marked::default());
        }
        let succeeded = !state.waiting.as_ref().is_some_and(|waiting| waiting.was_interrupted);
        let parting = TurnEnding { succeeded, keep, message: None, exit_code: None };
        let step = frozen(endpoint).and_then(|_frozen| self.step(&mut state, parting, Sequel::Interlude {}))?;
        let trouble = step.refusal.as_ref().map(render::plain).unwrap_or_default();
        Ok(Marked { for_person: self.notices(&step) + &trouble, ..Marked::default() })
    }

    pub fn checkpoint(&self, endpoint: &Endpoint, message: Option<String>) -> Answer<StepDoc> {
        if self.mode != Mode::Shell {
            return Err(ApiError::new(ErrorCode::Usage, "this run's turns end with the agent's answers")
                .hint("`checkpoint` is for `neuron-store shell`"));
        }
        let (mut state, _frozen) = (self.state.lock(), frozen(endpoint)?);
        let parting = |keep, message| TurnEnding { succeeded: true, keep, message, exit_code: None };
        let step = self.step(&mut state, parting(true, message), Sequel::Interlude {})?;
        // A turn on top of a held one would keep the person from accepting that.
        if step.refusal.is_some() || step.ended.as_ref().is_some_and(|turn| turn.state == TurnState::Held) {
            return Ok(step);
        }
        let sequel = Sequel::Turn { message: state.message.clone() };
        Ok(StepDoc { ended: step.ended, ..self.step(&mut state, parting(false, None), sequel)? })
    }

    /// Ends the session, whose command has. Returns its turns.
    pub fn close(&self, succeeded: bool, exit_code: i32) -> Answer<Vec<TurnDoc>> {
        let mut state = self.state.lock();
        let (was_prompted, exit_code) = (state.prompted.is_some(), Some(exit_code));
        let (succeeded, keep) = (succeeded && !was_prompted, was_prompted || state.ended.is_empty());
        self.step(&mut state, TurnEnding { succeeded, keep, message: None, exit_code }, Sequel::Close {})?;
        Ok(std::mem::take(&mut state.ended))
    }
}
