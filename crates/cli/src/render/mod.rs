//! Everything that the program prints. Names and messages reach a terminal only through `printable`.

mod documents;
mod output;
mod pager;
mod patch;
mod printer;
mod progress;
mod provider;
mod shell;
mod terminal;
mod words;

pub use documents::{
    AfterFailure, Bisection, Comparison, Conflicts, Details, Elsewhere, Extent, Forgotten, GitObjects, Headline,
    Impact, LogEntry, Merging, Notice, Outcome, Remains, Summary, TextPurge, Unreadable, VerbOutcome, Verdict,
    Warnings,
};
pub use output::{Output, with_hint};
pub use patch::PatchWriter;
pub use printer::{Printer, Show, Tone, plain};
pub use progress::ProgressBar;
pub use provider::ProviderWriter;
pub use shell::command_line;
pub use terminal::{choose, confirm, print_json, prompt, to_stderr, to_stdout, usage};
pub use words::{name, several};
