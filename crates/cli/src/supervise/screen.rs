//! The terminal, taken from an agent whose processes are stopped so that the person can be asked something.
//!
//! Nothing inside the turn can answer. Its processes are stopped, and cannot push input into the terminal. But they may
//! have sent the terminal queries, whose replies arrive as input. So before a question, all input is discarded until the
//! terminal has replied to a query of our own and has then been quiet. An answer is a whole line, and whatever comes as an
//! escape sequence is no part of it.

use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use neuron_model::printable;
use neuron_sandbox::{Foreground, Signals};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{OptionalActions, OutputModes, Winsize, tcgetwinsize, tcsetattr, tcsetwinsize};

/// Every terminal answers this, after all that it was sent before.
const ASK_IDENTITY: &str = "\x1b[c";
const ASK_WHETHER_ALTERNATE: &str = "\x1b[?1049$p";
const ENTER_ALTERNATE: &str = "\x1b[?1049h";
const LEAVE_ALTERNATE: &str = "\x1b[?1049l";
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Has keys sent as plain text, where the agent has asked for kitty's keyboard protocol.
const PLAIN_KEYS: &str = "\x1b[>0u";
const EARLIER_KEYS: &str = "\x1b[<u";
const CLEAR: &str = "\x1b[0m\x1b[H\x1b[2J";

/// How long a terminal has to reply.
const FOR_REPLY: Duration = Duration::from_secs(1);
/// How long input must have paused before a question is asked.
const QUIET: Duration = Duration::from_millis(150);
/// How long the agent is left with another window size, so that it notices.
const FOR_RESIZE: Duration = Duration::from_millis(200);
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

/// Which of the terminal's two screens the agent was using.
#[derive(Clone, Copy, Default, PartialEq)]
enum AgentScreen {
    Main,
    Alternate,
    /// The terminal does not say.
    #[default]
    Unknown,
}

/// What has been read from the terminal.
#[derive(Default)]
struct Input {
    /// The keys, without escape sequences.
    keys: Vec<u8>,
    has_identity: bool,
    agent_screen: AgentScreen,
}

impl Perform for Input {
    fn print(&mut self, character: char) {
        self.keys.extend(u8::try_from(character).ok().filter(u8::is_ascii));
    }

    fn execute(&mut self, control: u8) {
        self.keys.push(control);
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: u8) {
        match (action, &parameters.iter().flatten().copied().collect::<Vec<_>>()[..]) {
            (b'c', _) => self.has_identity = true,
            (b'y', [1049, 1]) => self.agent_screen = AgentScreen::Alternate,
            (b'y', [1049, 2]) => self.agent_screen = AgentScreen::Main,
            _ => {}
        }
    }
}

/// Keeps the text of a program's output, without its escape sequences.
struct Text(String);

impl Perform for Text {
    fn print(&mut self, character: char) {
        self.0 += &printable(character.to_string().as_bytes());
    }

    fn execute(&mut self, control: u8) {
        if matches!(control, b'\n' | b'\t' | b'\r') {
            self.0.push(control.into());
        }
    }
}

pub struct Screen<'a> {
    foreground: Foreground<'a>,
    agent_screen: AgentScreen,
    input_parser: Mutex<Parser<DefaultCharAccumulator>>,
    output_parser: Mutex<Parser<DefaultCharAccumulator>>,
}

/// The agent has to draw its screen again. It does so when the window's size changes and changes back.
#[must_use = "call `finish` once the agent's processes run again"]
pub struct Redraw {
    terminal: File,
    size: Winsize,
}

impl Redraw {
    pub fn finish(self) {
        std::thread::sleep(FOR_RESIZE);
        // The person may have resized the window meanwhile.
        if tcgetwinsize(&self.terminal).is_ok_and(|now| now.ws_col + 1 == self.size.ws_col) {
            let _ = tcsetwinsize(&self.terminal, self.size);
        }
    }
}

impl<'a> Screen<'a> {
    /// `None` unless the run is in the foreground of a terminal that it reads and writes.
    pub fn take(signals: &'a Signals) -> Option<Self> {
        if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
            return None;
        }
        let foreground = Foreground::take(signals)?;
        let mut settings = foreground.settings().clone();
        settings.make_raw();
        settings.output_modes |= OutputModes::OPOST | OutputModes::ONLCR;
        tcsetattr(foreground.terminal(), OptionalActions::Flush, &settings).ok()?;
        let (input_parser, output_parser) = Default::default();
        let mut screen = Self { foreground, agent_screen: AgentScreen::Unknown, input_parser, output_parser };
        screen.agent_screen = screen.query(ASK_WHETHER_ALTERNATE).agent_screen;
        screen.print(if screen.agent_screen == AgentScreen::Alternate { SAVE_CURSOR } else { ENTER_ALTERNATE });
        screen.print(PLAIN_KEYS);
        screen.clear();
        Some(screen)
    }

    /// Puts back what the agent had. The terminal keeps only its main screen, so an agent on the other must redraw.
    pub fn give_back(self) -> Option<Redraw> {
        self.clear();
        self.print(EARLIER_KEYS);
        self.print(if self.agent_screen == AgentScreen::Alternate { RESTORE_CURSOR } else { LEAVE_ALTERNATE });
        let (needs_redraw, terminal) = (self.agent_screen != AgentScreen::Main, self.foreground.terminal().try_clone());
        // The change of size must reach the agent, so the terminal is its own again first.
        drop(self);
        let terminal = terminal.ok().filter(|_| needs_redraw)?;
        let size = tcgetwinsize(&terminal).ok().filter(|size| size.ws_col > 1)?;
        tcsetwinsize(&terminal, Winsize { ws_col: size.ws_col - 1, ..size }).ok()?;
        Some(Redraw { terminal, size })
    }

    pub fn terminal(&self) -> &File {
        self.foreground.terminal()
    }

    /// A failed write is ignored. If the terminal has gone, the next read says so.
    pub fn print(&self, text: &str) {
        let _ = self.terminal().write_all(text.as_bytes());
    }

    /// Shows what a program behind the boundary has printed.
    pub fn print_untrusted(&self, bytes: &[u8]) {
        let (mut parser, mut text) = (self.output_parser.lock(), Text(String::new()));
        for &byte in bytes {
            parser.advance(&mut text, byte);
        }
        self.print(&text.0);
    }

    pub fn clear(&self) {
        self.print(CLEAR);
    }

    pub fn rows(&self) -> usize {
        tcgetwinsize(self.terminal()).ok().map(|size| size.ws_row.into()).filter(|&rows| rows > 0).unwrap_or(24)
    }

    /// Adds one byte of input to `input`. Returns false if none comes within `timeout`, or the terminal has gone.
    fn read(&self, input: &mut Input, timeout: Option<Duration>) -> bool {
        let (mut byte, timeout) = ([0], timeout.and_then(|timeout| timeout.try_into().ok()));
        let is_ready = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(self, PollFlags::IN)], timeout.as_ref()));
        if is_ready != Ok(1) || self.terminal().read_exact(&mut byte).is_err() {
            return false;
        }
        self.input_parser.lock().advance(input, byte[0]);
        true
    }

    /// Sends a query, and reads until the terminal has replied to it and to all earlier ones.
    fn query(&self, query: &str) -> Input {
        self.print(&format!("{query}{ASK_IDENTITY}"));
        let mut input = Input::default();
        while !input.has_identity && self.read(&mut input, Some(FOR_REPLY)) {}
        input
    }

    /// Discards what has been typed so far, and whatever the terminal has yet to reply.
    pub fn discard_input(&self) {
        let mut input = self.query("");
        while self.read(&mut input, Some(QUIET)) {}
        // An escape sequence that never ended must not swallow the answer.
        *self.input_parser.lock() = Parser::default();
    }

    /// Reads input that is known to be waiting. Returns whether that was Ctrl-C, or the terminal has gone.
    pub fn was_interrupted(&self) -> bool {
        let mut input = Input::default();
        !self.read(&mut input, None) || input.keys == [CTRL_C]
    }

    /// Asks for a line, and returns it in lower case. `None` after Ctrl-C or Ctrl-D, or if the terminal has gone.
    pub fn ask(&self, question: &str) -> Option<String> {
        self.ask_until(question, None)
    }

    /// As [`Self::ask`], and `None` also once `end` can be read.
    pub fn ask_until(&self, question: &str, end: Option<BorrowedFd<'_>>) -> Option<String> {
        self.print(question);
        let mut line = String::new();
        loop {
            let watched = [self.as_fd()].into_iter().chain(end);
            let mut ready: Vec<_> = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            rustix::io::retry_on_intr(|| poll(&mut ready, None)).ok()?;
            let mut input = Input::default();
            if ready[0].revents().is_empty() || !self.read(&mut input, None) {
                return None;
            }
            match input.keys.first().copied() {
                Some(CTRL_C | CTRL_D) => return None,
                Some(b'\r' | b'\n') => {
                    self.print("\n");
                    return Some(line.trim().to_lowercase());
                }
                Some(b'\x7f' | b'\x08') if line.pop().is_some() => self.print("\x08 \x08"),
                Some(key @ b' '..=b'~') => {
                    line.push(key.into());
                    self.print(&line[line.len() - 1..]);
                }
                _ => {}
            }
        }
    }
}

impl AsFd for Screen<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.terminal().as_fd()
    }
}
