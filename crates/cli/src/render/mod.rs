//! Everything that the program prints. Names and messages reach a terminal only through `printable`.

mod documents;
mod output;
mod patch;
mod printer;
mod progress;
mod provider;
mod shell;
mod terminal;
mod words;

pub use documents::{
    Bisection, Comparison, Forgotten, Headline, Impact, Notice, Outcome, Summary, Unreadable, Verdict, Warnings,
};
pub use output::{Output, with_hint};
pub use patch::PatchWriter;
pub use printer::{Printer, Show, Tone, plain};
pub use progress::ProgressBar;
pub use provider::ProviderWriter;
pub use shell::command_line;
pub use terminal::{confirm, print_json, prompt, to_stderr, to_stdout, usage};
pub use words::{name, several};
