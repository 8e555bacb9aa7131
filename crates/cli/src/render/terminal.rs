//! Everything that the program prints. Names and messages reach a terminal only through `printable`.

mod editor;
mod lists;
mod operation;
mod output;
mod patch;
mod plan;
mod progress;
mod threads;
mod turn;
mod upkeep;
mod words;

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use neuron_model::api::{ApiError, ErrorCode, plain_paths};
use neuron_model::{acts_on_terminal, printable};
use serde::Serialize;

pub use lists::Unreadable;
pub use output::OutputWriter;
pub use patch::PatchWriter;
pub use plan::Impact;
pub use progress::ProgressBar;
pub use threads::Checked;
pub use turn::{Headline, Notice, Summary};
pub use upkeep::Forgotten;
pub use words::name;

/// What has a form for people.
pub trait Show {
    fn show(&self, page: &mut Page);
}

#[derive(Clone, Copy)]
pub enum Tone {
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Caution = 33,
    Command = 36,
}

/// Text being put together for one stream.
pub struct Page {
    text: String,
    colour: bool,
}

impl Page {
    fn for_stream(stream: &impl IsTerminal) -> Self {
        let is_set = |name, unwanted: fn(&str) -> bool| std::env::var(name).is_ok_and(|value| unwanted(&value));
        let colour = stream.is_terminal()
            && !is_set("NO_COLOR", |value| !value.is_empty())
            && !is_set("TERM", |term| term == "dumb");
        Self { text: String::new(), colour }
    }

    fn render(stream: &impl IsTerminal, thing: &impl Show) -> String {
        let mut page = Self::for_stream(stream);
        thing.show(&mut page);
        page.text
    }

    pub fn paint(&self, tone: Tone, text: impl Display) -> String {
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", tone as u8) } else { text.to_string() }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref().trim_end());
        self.text.push('\n');
    }

    /// Lists the first `most` items, indented, and says how many more there are.
    fn list(&mut self, items: impl ExactSizeIterator<Item = String>, most: usize, rest: &str) {
        let count = items.len();
        items.take(most).for_each(|item| self.line(format!("  {item}")));
        if count > most {
            self.line(format!("  … and {} more{rest}", count - most));
        }
    }

    /// Offers a command to type.
    fn next(&mut self, purpose: &str, arguments: impl Display) {
        self.line(format!("{purpose}: {}", self.paint(Tone::Command, format!("neuron-store {arguments}"))));
    }
}

/// For another program to show.
pub fn plain(thing: &impl Show) -> String {
    let mut page = Page { text: String::new(), colour: false };
    thing.show(&mut page);
    page.text
}

// When nobody is listening any more, there is nobody to tell.
pub fn to_stdout(text: &str) {
    let _ = stdout().write_all(text.as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = stderr().write_all(text.as_bytes());
}

/// It may quote one of `words`, which a glob may have taken from a name that a turn chose.
pub fn usage(error: &clap::Error, words: &[std::ffi::OsString]) {
    let is_plain = |word: &std::ffi::OsString| *printable(word.as_encoded_bytes()) == *word.to_string_lossy();
    if !error.use_stderr() || words.iter().all(is_plain) {
        let _ = error.print();
    } else {
        error.to_string().split_terminator('\n').for_each(|line| to_stderr(&(printable(line.as_bytes()) + "\n")));
    }
}

pub fn print_json(document: impl Serialize) {
    let mut value = serde_json::to_value(document).unwrap_or_default();
    plain_paths(&mut value);
    // JSON need not escape controls past the first 32, and a terminal would act on them. They occur only in strings.
    let mut line = String::new();
    for c in value.to_string().chars() {
        if acts_on_terminal(c) { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    to_stdout(&(line + "\n"));
}

/// The answer in lower case; `None` at the end of input.
pub fn prompt(question: &str) -> Option<String> {
    to_stderr(question);
    let mut answer = String::new();
    stdin().read_line(&mut answer).ok().filter(|&len| len > 0).map(|_| answer.trim().to_lowercase())
}

/// Asks whether to do what has just been described.
pub fn confirm() -> bool {
    let agreed = matches!(prompt("Go ahead? [y/N] ").as_deref(), Some("y" | "yes"));
    if !agreed {
        to_stderr("Nothing was changed.\n");
    }
    agreed
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(self, document: &(impl Serialize + Show)) {
        if self.json { print_json(document) } else { to_stdout(&Page::render(&stdout(), document)) }
    }

    /// For an outcome that takes one sentence.
    pub fn tell(self, document: impl Serialize, sentence: &str) {
        if self.json { print_json(document) } else { to_stdout(&format!("{sentence}\n")) }
    }

    /// For people only, on stderr.
    pub fn note(self, thing: &impl Show) {
        to_stderr(&Page::render(&stderr(), thing));
    }

    /// For a turn, whose command owns stdout.
    pub fn summarise(self, document: &impl Serialize, summary: &impl Show) {
        self.note(summary);
        if self.json {
            print_json(document);
        }
    }

    pub fn error(self, mut error: ApiError) {
        if matches!(error.code, ErrorCode::NoFuse | ErrorCode::NoSandbox) {
            error.hint = crate::requirements::hint().or(error.hint);
        }
        error.hint = error.hint.or(crate::exit::next_step(error.code).map(Into::into));
        if self.json { print_json(serde_json::json!({ "error": error })) } else { self.note(&error) }
    }
}

impl Show for ApiError {
    fn show(&self, page: &mut Page) {
        page.line(format!("{} {}", page.paint(Tone::Bad, "error:"), printable(self.message.as_bytes())));
        page.list(self.paths.iter().map(ToString::to_string), words::FEW, "");
        if let Some(hint) = self.hint.as_deref().or(crate::exit::next_step(self.code)) {
            page.line(format!("{} {}", page.paint(Tone::Strong, "hint:"), printable(hint.as_bytes())));
        }
    }
}
