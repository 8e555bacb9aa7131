//! Builds text for people, line by line, with colour where the stream takes it.

use std::fmt::Display;
use std::ops::Range;
use std::os::fd::AsFd;

use rustix::termios::{isatty, tcgetwinsize};

/// A value that can be shown to a person as text.
pub trait Show {
    fn show(&self, out: &mut Printer);
}

/// A style of text. Each value is its code in an ANSI escape sequence.
#[derive(Clone, Copy)]
pub enum Tone {
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Caution = 33,
    Command = 36,
}

/// Collects the text for one stream.
pub struct Printer {
    text: String,
    colour: bool,
    /// The number of columns, if the stream is a terminal that tells it.
    pub width: Option<usize>,
}

impl Printer {
    pub fn for_stream(stream: &impl AsFd) -> Self {
        let colour_refused = std::env::var("NO_COLOR").is_ok_and(|value| !value.is_empty());
        let is_dumb = std::env::var("TERM").is_ok_and(|term| term == "dumb");
        let width = tcgetwinsize(stream).ok().map(|size| size.ws_col.into()).filter(|&columns| columns > 0);
        Self { text: String::new(), colour: isatty(stream) && !colour_refused && !is_dumb, width }
    }

    pub fn render(mut self, thing: &impl Show) -> String {
        thing.show(&mut self);
        self.text
    }

    pub fn paint(&self, tone: Tone, text: impl Display) -> String {
        let text = text.to_string();
        if self.colour && !text.is_empty() { format!("\x1b[{}m{text}\x1b[0m", tone as u8) } else { text }
    }

    /// Paints each line of `text`, with the bytes in the sorted ranges of `marked` in reverse video.
    pub fn paint_lines(&self, tone: Tone, text: &str, marked: &[Range<usize>]) -> Vec<String> {
        let (mut all, mut done) = (String::new(), 0);
        for range in marked.iter().filter(|_| self.colour) {
            let pieces: Vec<_> = text[range.clone()].split('\n').map(reversed).collect();
            all.extend([&text[done..range.start], &pieces.join("\n")]);
            done = range.end;
        }
        (all + &text[done..]).split_terminator('\n').map(|line| self.paint(tone, line)).collect()
    }

    /// Adds text that the next line will continue.
    pub fn start_line(&mut self, start: &str) {
        self.text.push_str(start);
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref().trim_end());
        self.text.push('\n');
    }

    /// Lists the first `most` items, indented. If there are more, a last line gives their number, followed by `rest`.
    pub fn list(&mut self, items: impl ExactSizeIterator<Item = String>, most: usize, rest: &str) {
        let count = items.len();
        for item in items.take(most) {
            self.line(format!("  {item}"));
        }
        if count > most {
            self.line(format!("  … and {} more{rest}", count - most));
        }
    }

    /// Suggests a `neuron-store` command to type next.
    pub fn suggest(&mut self, purpose: &str, arguments: impl Display) {
        self.line(format!("{purpose}: {}", self.paint(Tone::Command, format!("neuron-store {arguments}"))));
    }
}

fn reversed(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\x1b[7m{text}\x1b[27m") }
}

/// The text without colour, for another program to show.
pub fn plain(thing: &impl Show) -> String {
    Printer { text: String::new(), colour: false, width: None }.render(thing)
}
