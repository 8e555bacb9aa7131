//! Runs the check that a held turn waits for: the policy's command, behind the boundary, on the merged result.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use neuron_model::api::{BeginCheck, EndCheck, Place, Private, TurnDoc};
use neuron_model::lifecycle::Stage;
use neuron_model::{At, MergedCheck};
use neuron_sandbox::{Ending, Signals, Stdout, Timer};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Signal;

use super::excerpt::{Excerpt, Keep};
use super::outside::OutsidePaths;
use super::sandbox::Sandbox;
use super::screen::Screen;
use crate::args::Confinement;
use crate::client::Client;
use crate::context::Context;
use crate::{Answer, exit, render};

/// Who sees a check's output while it runs.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    Nobody,
    Stderr,
    /// The person, who can stop the check there with Ctrl-C.
    Screen(&'a Screen<'a>),
}

impl Audience<'_> {
    pub(super) fn show(self, bytes: &[u8]) {
        match self {
            Self::Nobody => {}
            Self::Stderr => drop(io::stderr().write_all(bytes)),
            Self::Screen(screen) => screen.print_untrusted(bytes),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub context: &'a Context,
    pub place: &'a Place,
    /// The confinement of the turn's own command.
    pub confinement: &'a Confinement,
    pub signals: &'a Signals,
}

impl Checker<'_> {
    /// Runs the programs that may resolve the turn's conflicts, and then the check for as long as the turn waits for it.
    /// Returns the turn as it is then. A failure to run one is reported in the document, and leaves the turn held.
    pub fn run_if_due(self, client: &mut Client, mut turn: TurnDoc, audience: Audience<'_>) -> TurnDoc {
        if !turn.resolvers.is_empty() {
            match self.resolve_conflicts(client, turn.clone(), audience) {
                Ok(resolved) => turn = resolved,
                Err(failure) => return TurnDoc { failure: Some(failure), ..turn },
            }
        }
        for _ in 0..MergedCheck::MOST_ROUNDS {
            if turn.phase != Stage::WaitingForCheck {
                break;
            }
            match self.run_once(client, &turn, audience) {
                Ok(checked) => turn = checked,
                Err(failure) => return TurnDoc { failure: Some(failure), ..turn },
            }
        }
        turn
    }

    fn run_once(self, client: &mut Client, turn: &TurnDoc, audience: Audience<'_>) -> Answer<TurnDoc> {
        let (place, id) = (self.place.clone(), turn.id);
        let OutsidePaths { caches, hidden, home, secrets } = OutsidePaths::of(self.context, self.confinement)?;
        let thread = turn.thread.clone();
        let workspace = client.call(BeginCheck {
            place: place.clone(),
            thread,
            turn: Some(id),
            caches,
            hidden,
            home,
            secrets,
            merged: true,
        })?;
        let command = workspace.policy.check.clone().unwrap_or_default();
        let words: Vec<OsString> = command.iter().map(Into::into).collect();
        audience.show(format!("Checking {id}: {}\n", render::command_line(&words)).as_bytes());

        let mut output = Excerpt::new(Keep::End);
        let (exit_code, remarks) = match self
            .plain_sandbox(&workspace)
            .and_then(|sandbox| self.run_in(&sandbox, &words, &mut output, audience))
        {
            // A check that was told to stop has not passed, whatever its exit status.
            Ok((Ending { status: 0, cut_off: true, .. }, remarks)) => (128 + Signal::TERM.as_raw(), remarks),
            Ok((ending, remarks)) => (ending.status, remarks),
            Err(error) => (exit::NOT_STARTED.into(), render::plain(&error)),
        };
        audience.show(remarks.as_bytes());
        let output = Some(Private(output.into_text() + &remarks));
        client.call(EndCheck { place, turn: id, command, exit_code, output, publish: true })
    }

    pub(super) fn run_in(
        self,
        sandbox: &Sandbox,
        command: &[OsString],
        output: &mut Excerpt,
        audience: Audience<'_>,
    ) -> Answer<(Ending, String)> {
        let (reader, writer) = io::pipe().at("make", "a pipe")?;
        std::thread::scope(|threads| {
            threads.spawn(|| copy_output(reader, output, audience, &sandbox.deadline.timer));
            let ended = sandbox.run_to(Stdout::Detached(writer.as_fd()), command, self.signals, None);
            drop(writer);
            ended
        })
    }
}

/// Passes the check's output on until it ends. If the person presses Ctrl-C, this has `timer` end the check.
fn copy_output(mut reader: PipeReader, output: &mut Excerpt, audience: Audience<'_>, timer: &Timer) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    let mut screen = if let Audience::Screen(screen) = audience { Some(screen) } else { None };
    loop {
        let mut ready = vec![PollFd::new(&reader, PollFlags::IN)];
        ready.extend(screen.map(|screen| PollFd::new(screen, PollFlags::IN)));
        rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
        let [has_output, has_keys] = [0, 1].map(|at| ready.get(at).is_some_and(|fd| !fd.revents().is_empty()));
        if has_keys && screen.take_if(|screen| screen.was_interrupted()).is_some() {
            timer.set(Some(Duration::ZERO));
        }
        if has_output {
            let len @ 1.. = reader.read(&mut piece)? else { return Ok(()) };
            output.write_all(&piece[..len])?;
            audience.show(&piece[..len]);
        }
    }
}
