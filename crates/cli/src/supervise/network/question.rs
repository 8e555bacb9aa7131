//! Asks the person whether a turn may reach a host: on the run's terminal, and through the daemon in the page and the editor.

use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use neuron_client::Connection;
use neuron_model::api::{AnswerQuestion, AskAboutHost, AwaitAnswer, HostAnswer};
use neuron_model::{At, Destination};
use neuron_network::Question;
use neuron_sandbox::{Endpoint, Signals};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};

use super::{Network, connect};
use crate::Answer;
use crate::supervise::screen::Screen;

const CHOICES: &str = "Allow it [o]nce, for this [p]roject, [e]verywhere, or [n]ot? ";

/// What it takes to ask on the terminal that the turn is using.
#[derive(Clone, Copy)]
pub struct Terminal<'a> {
    pub signals: &'a Signals,
    /// The turn is frozen through this, so that it cannot read the answer.
    pub endpoint: &'a Mutex<Option<Arc<Endpoint>>>,
}

pub struct Asker<'a> {
    pub network: &'a Network,
    pub relay: u64,
    pub terminal: Option<Terminal<'a>>,
}

impl Asker<'_> {
    /// Returns once the relay has ended. A question that cannot be asked is left unanswered, and so refused.
    pub fn ask_each(mut self, questions: &mpsc::Receiver<Question>) {
        for question in questions {
            let host = &question.destination;
            if self.network.not_asked_yet.lock().iter().any(|rule| rule.matches(host)) {
                continue;
            }
            if let Ok(Some(answer)) = self.ask_on_terminal(host).unwrap_or_else(|| self.ask_elsewhere(host)) {
                question.answer(answer);
            }
        }
    }

    /// Opens the question in the daemon, and returns the request that waits for its answer. `None` if nobody can be asked.
    fn open(&self, daemon: &mut Connection, host: &Destination, has_terminal: bool) -> Answer<Option<AwaitAnswer>> {
        let (place, relay) = (self.network.place.clone(), self.relay);
        let is_open = daemon.call(AskAboutHost { place: place.clone(), relay, host: host.clone(), has_terminal })?;
        Ok(is_open.then_some(AwaitAnswer { place, relay, has_terminal }))
    }

    fn ask_elsewhere(&self, host: &Destination) -> Answer<Option<HostAnswer>> {
        let mut daemon = connect(&self.network.layout)?;
        self.open(&mut daemon, host, false)?.map_or(Ok(None), |wait| daemon.call(wait))
    }

    /// `None` if the terminal cannot be had.
    fn ask_on_terminal(&mut self, host: &Destination) -> Option<Answer<Option<HostAnswer>>> {
        let Terminal { signals, endpoint } = self.terminal?;
        let endpoint = endpoint.lock().clone()?;
        let frozen = endpoint.freeze().ok()?;
        let screen = Screen::take(signals)?;
        let answer = self.ask_on(&screen, host);
        let redraw = screen.give_back();
        drop(frozen);
        if let Some(redraw) = redraw {
            redraw.finish();
        }
        Some(answer)
    }

    /// The page and the editor show the question too, and the first answer counts.
    fn ask_on(&mut self, screen: &Screen<'_>, host: &Destination) -> Answer<Option<HostAnswer>> {
        let (mut daemon, mut waiting) = (connect(&self.network.layout)?, connect(&self.network.layout)?);
        let Some(wait) = self.open(&mut daemon, host, true)? else { return Ok(None) };
        let (settled, unsettled) = io::pipe().at("make", "a pipe")?;
        let waiter = thread::spawn(move || {
            let _unsettled = unsettled;
            waiting.call(wait)
        });
        let typed = read_answer(screen, host, &settled);
        if typed.is_some() || !is_closed(&settled) {
            // Ctrl-C also ends the questions on this terminal, which a turn could otherwise keep coming.
            self.terminal = self.terminal.filter(|_| typed.is_some());
            let (place, answer) = (self.network.place.clone(), typed.unwrap_or(HostAnswer::No));
            if daemon.call(AnswerQuestion { place, host: host.clone(), answer }).is_err() {
                return Ok(typed);
            }
        }
        waiter.join().unwrap_or(Ok(None))
    }
}

fn is_closed(pipe: &impl AsFd) -> bool {
    poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&Default::default())) == Ok(1)
}

/// `None` after Ctrl-C, or once `settled` can be read.
fn read_answer(screen: &Screen<'_>, host: &Destination, settled: &impl AsFd) -> Option<HostAnswer> {
    screen.discard_input();
    screen.print(&format!("The turn wants to reach {host}.\nIt could send anything that it can read there.\n\n"));
    loop {
        match &*screen.ask_until(CHOICES, Some(settled.as_fd()))? {
            "o" | "once" => return Some(HostAnswer::Once),
            "p" | "project" => return Some(HostAnswer::Project),
            "e" | "everywhere" => return Some(HostAnswer::Everywhere),
            "n" | "no" | "not" => return Some(HostAnswer::No),
            _ => {}
        }
    }
}
