//! Ends and begins a run's turns when its hooks or its `checkpoint` say so.

mod prompts;

use neuron_model::api::{
    Annotate, ApiError, ErrorCode, Method, NextInSession, Place, Presence, ReadEditor, StepDoc, StepSession, TurnDoc,
    TurnEnding,
};
use neuron_model::{ThreadName, TurnId, TurnState};
use neuron_sandbox::{Endpoint, Frozen};
use parking_lot::{Mutex, MutexGuard};

pub use self::prompts::is_plain_id;
use crate::Answer;
use crate::client::Client;
use crate::supervise::checker::{Audience, Checker};
use crate::supervise::question::Question;
use crate::supervise::sandbox::Sandbox;
use crate::supervise::screen::Screen;

const EDITOR_IS_CONNECTED: &str =
    "The person's editor is connected. The `editor` tool says which file they are in, and which are unsaved.\n";

/// How much of a run makes one turn.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnLength {
    /// The whole run is one turn. Hooks only report which conversation the agent is in.
    WholeRun,
    /// Each prompt with its answer is a turn.
    OnePrompt,
    /// A turn lasts until the next `checkpoint`. An agent that is started in the shell still gets a turn for each prompt.
    UntilCheckpoint,
}

/// What is recorded of a run in which no turn has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRun {
    /// The person has started the run, and is told about its turn.
    LeavesATurn,
    /// An editor starts such runs by itself.
    LeavesNoTurn,
}

pub struct Supervisor<'a> {
    pub place: Place,
    pub thread: ThreadName,
    pub sandbox: &'a Sandbox,
    checker: Checker<'a>,
    length: TurnLength,
    /// The message of the run's first turn. A turn that begins after a checkpoint gets the same.
    first_message: String,
    state: Mutex<State<'a>>,
}

/// What the endpoint's threads share. One request at a time uses the connection and moves the session on.
pub(super) struct State<'a> {
    pub client: &'a mut Client,
    /// The running turn. `None` between two turns of a session.
    turn: Option<TurnId>,
    /// The prompt that the running turn is for. `None` if no hook has reported one since the turn began.
    prompt: Option<Prompt>,
    /// Set while the turn is kept open for subagents that work in the background.
    subagent_wait: Option<SubagentWait>,
    /// The session's turns that have ended, oldest first.
    ended: Vec<TurnDoc>,
    /// The message given with `-m`. The first prompt's turn gets it instead of the prompt.
    title: Option<String>,
    /// Whether the agent has been told that programs outside do not see its files.
    knows_of_outside: bool,
    /// The address of the review page, once this run serves it.
    page: Option<String>,
}

struct Prompt {
    /// The agent's id for the prompt and its answer, if the agent has such ids.
    exchange: Option<String>,
}

/// What has happened since an answer ended while its subagents went on. Later prompts join the same turn, because a
/// new turn would take the files away from under the subagents.
#[derive(Default)]
struct SubagentWait {
    /// A later prompt's answer is under way.
    is_answering: bool,
    /// A later prompt's answer was interrupted, so the turn must not be published.
    was_interrupted: bool,
}

impl State<'_> {
    pub fn running_turn(&self) -> Answer<TurnId> {
        self.turn
            .ok_or_else(|| ApiError::new(ErrorCode::InvalidState, "no turn is running; the next prompt starts one"))
    }

    fn editor_presence(&mut self, place: &Place) -> Answer<&'static str> {
        let editor = self.client.call(ReadEditor { place: place.clone() })?;
        Ok(if editor.presence == Presence::Connected { EDITOR_IS_CONNECTED } else { "" })
    }
}

/// Pauses every process in the sandbox and flushes its writes. The processes continue when the result is dropped.
pub(super) fn freeze(endpoint: &Endpoint) -> Answer<Frozen<'_>> {
    endpoint.freeze().map_err(|error| {
        ApiError::new(ErrorCode::Restless, format!("the turn's processes could not be stopped and flushed: {error}"))
            .hint("the turn goes on; end that process and try again")
    })
}

impl<'a> Supervisor<'a> {
    /// `first` is the run's first turn, which has begun.
    pub fn new(
        client: &'a mut Client,
        checker: Checker<'a>,
        first: &TurnDoc,
        sandbox: &'a Sandbox,
        length: TurnLength,
        title: Option<String>,
    ) -> Answer<Self> {
        let (place, placeholders) = (checker.place.clone(), sandbox.placeholders());
        if !placeholders.is_empty() {
            client.call(Annotate { place: place.clone(), turn: first.id, placeholders, more: None, answer: None })?;
        }
        let state = State {
            client,
            turn: Some(first.id),
            prompt: None,
            subagent_wait: None,
            ended: Vec::new(),
            title,
            knows_of_outside: false,
            page: None,
        };
        Ok(Self {
            place,
            thread: first.thread.clone(),
            sandbox,
            checker,
            length,
            first_message: first.message.clone(),
            state: Mutex::new(state),
        })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock()
    }

    /// Makes a request on the connection to which the run's turns are leased.
    pub fn call<M: Method>(&self, request: M) -> Answer<M::Reply> {
        self.lock().client.call(request)
    }

    /// A line that tells the agent that an editor is connected, or an empty string if none is.
    pub fn editor_presence(&self) -> Answer<&'static str> {
        self.lock().editor_presence(&self.place)
    }

    /// Whether the agent's last answer left subagents working, so that its files may be half written.
    pub fn awaits_subagents(&self) -> bool {
        self.lock().subagent_wait.is_some()
    }

    /// Whether a hook has reported a prompt in the running turn.
    pub fn has_prompt(&self) -> bool {
        self.lock().prompt.is_some()
    }

    /// The running turn, or else the last one that ended.
    pub fn newest_turn(&self) -> Option<TurnId> {
        let state = self.lock();
        state.turn.or(state.ended.last().map(|turn| turn.id))
    }

    /// Ends the running turn or interlude, and begins `sequel`. The sandbox's processes must be paused or gone.
    fn step(&self, state: &mut State<'_>, ending: TurnEnding, sequel: NextInSession) -> Answer<StepDoc> {
        let request = StepSession { place: self.place.clone(), thread: self.thread.clone(), parting: ending, sequel };
        let step = state.client.call(request).map_err(|error| {
            let hint = "leave this run and start it again; `neuron-store status` then shows what was kept";
            if state.client.is_lost() { error.hint(hint) } else { error }
        })?;
        state.turn = step.begun.as_ref().map(|turn| turn.id);
        state.prompt = None;
        state.subagent_wait = None;
        state.ended.extend(step.ended.clone());
        Ok(step)
    }

    /// Pauses the sandbox's processes, ends the running turn or interlude, and begins `sequel`. If the turn is held, its
    /// check is run in between, and the person is asked about it where the policy says so.
    fn pause_and_step(
        &self,
        state: &mut State<'_>,
        endpoint: &Endpoint,
        ending: TurnEnding,
        sequel: NextInSession,
    ) -> Answer<StepDoc> {
        self.sandbox.stop_clock();
        let frozen = freeze(endpoint).inspect_err(|_| self.sandbox.start_clock())?;
        let mut paused = self.step(state, ending, NextInSession::Pause {})?;
        let mut redraw = None;
        if let Some(turn) = paused.ended.take_if(|turn| turn.state == TurnState::Held) {
            let screen =
                Some(self.checker.signals).filter(|_| self.sandbox.policy.ask && !self.checker.context.out.json);
            let screen = screen.and_then(Screen::take);
            let mut turn =
                self.checker.run_if_due(state.client, turn, screen.as_ref().map_or(Audience::Nobody, Audience::Screen));
            if let Some(screen) = screen {
                turn = Question { checker: self.checker, client: state.client, screen: &screen, page: &mut state.page }
                    .ask(turn);
                redraw = screen.give_back();
            }
            state.ended.pop();
            state.ended.push(turn.clone());
            paused.ended = Some(turn);
        }
        // A turn that could not be captured has ended the session.
        let is_closed = paused.ended.as_ref().is_some_and(|turn| turn.state == TurnState::Running);
        let next = if is_closed {
            Ok(paused)
        } else {
            let nothing = TurnEnding { succeeded: true, keep: false, message: None, exit_code: None };
            self.step(state, nothing, sequel).map(|next| StepDoc { ended: paused.ended, ..next })
        };
        if state.turn.is_some() {
            self.sandbox.start_clock();
        }
        drop(frozen);
        if let Some(redraw) = redraw {
            redraw.finish();
        }
        next
    }

    /// Ends a shell's turn, and begins the next unless the ended turn is held.
    pub(super) fn checkpoint(&self, endpoint: &Endpoint, message: Option<String>) -> Answer<StepDoc> {
        if self.length != TurnLength::UntilCheckpoint {
            return Err(ApiError::new(ErrorCode::Usage, "this run's turns end with the agent's answers")
                .hint("`checkpoint` is for `neuron-store shell`"));
        }
        let mut state = self.lock();
        let _frozen = freeze(endpoint)?;
        let end_turn = TurnEnding { succeeded: true, keep: true, message, exit_code: None };
        self.sandbox.stop_clock();
        let paused = self.step(&mut state, end_turn, NextInSession::Pause {})?;
        if paused.refusal.is_some() {
            return Ok(paused);
        }
        let ended = paused.ended.map(|turn| self.checker.run_if_due(state.client, turn, Audience::Stderr));
        // A new turn would continue the held one, and the person could then no longer accept that.
        let is_held = ended.as_ref().is_some_and(|turn| turn.state == TurnState::Held);
        let sequel = if is_held {
            NextInSession::Interlude {}
        } else {
            NextInSession::Turn { message: self.first_message.clone() }
        };
        let nothing = TurnEnding { succeeded: true, keep: false, message: None, exit_code: None };
        let next = self.step(&mut state, nothing, sequel)?;
        self.sandbox.start_clock();
        Ok(StepDoc { ended, ..next })
    }

    /// The turns that have ended since this was last called, oldest first.
    pub fn take_ended_turns(&self) -> Vec<TurnDoc> {
        std::mem::take(&mut self.lock().ended)
    }

    /// Ends the session after its command has exited. Returns the session's turns, oldest first.
    pub fn close(&self, succeeded: bool, exit_code: i32, if_empty: EmptyRun) -> Answer<Vec<TurnDoc>> {
        let mut state = self.lock();
        let was_interrupted = state.prompt.is_some();
        let ending = TurnEnding {
            succeeded: succeeded && !was_interrupted,
            keep: was_interrupted || (state.ended.is_empty() && if_empty == EmptyRun::LeavesATurn),
            message: None,
            exit_code: Some(exit_code),
        };
        self.step(&mut state, ending, NextInSession::Close {})?;
        Ok(std::mem::take(&mut state.ended))
    }
}
