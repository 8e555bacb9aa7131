//! Prints a command's outcome, as JSON or as text.

use std::io::{Write, stderr, stdout};

use neuron_model::api::{ApiError, ErrorCode};
use serde::Serialize;

use super::pager::Pager;
use super::printer::{Printer, Show};
use super::terminal::{print_json, to_stderr, to_stdout};
use crate::{exit, hints, requirements};

#[derive(Clone, Copy, Default)]
pub struct Output {
    pub json: bool,
    pub may_page: bool,
}

impl Output {
    pub fn print(self, document: &(impl Serialize + Show)) {
        self.print_as(document, document);
    }

    /// Prints a document whose text form is `text`.
    pub fn print_as(self, document: &impl Serialize, text: &impl Show) {
        if self.json { print_json(document) } else { self.show(text) }
    }

    /// As [`Self::print`], for a document that may be long.
    pub fn page(self, document: &(impl Serialize + Show)) {
        self.page_as(document, document);
    }

    pub fn page_as(self, document: &impl Serialize, text: &impl Show) {
        if self.json {
            return print_json(document);
        }
        let _ = self.pager().write_all(Printer::for_stream(&stdout()).render(text).as_bytes());
    }

    pub fn pager(self) -> Pager {
        Pager::start(self.may_page)
    }

    /// Prints text on stdout, for a command whose JSON is another document.
    pub fn show(self, thing: &impl Show) {
        to_stdout(&Printer::for_stream(&stdout()).render(thing));
    }

    /// Prints an outcome whose text is a single sentence.
    pub fn tell(self, document: impl Serialize, sentence: &str) {
        if self.json { print_json(document) } else { to_stdout(&format!("{sentence}\n")) }
    }

    /// Prints text on stderr, with or without `--json`.
    pub fn note(self, thing: &impl Show) {
        to_stderr(&Printer::for_stream(&stderr()).render(thing));
    }

    /// Prints a turn's outcome. The summary goes to stderr, because stdout belongs to the turn's command.
    pub fn summarise(self, document: &impl Serialize, summary: &impl Show) {
        self.note(summary);
        if self.json {
            print_json(document);
        }
    }

    pub fn error(self, error: ApiError) {
        let error = with_hint(error);
        if self.json { print_json(serde_json::json!({ "error": error })) } else { self.note(&error) }
    }
}

/// The error with the best next step that is known for it.
pub fn with_hint(mut error: ApiError) -> ApiError {
    error.word_advice(hints::in_words);
    if matches!(error.code, ErrorCode::NoFuse | ErrorCode::NoSandbox) {
        error.hint = requirements::hint().or(error.hint);
    }
    let other_way = match error.code {
        ErrorCode::NoFuse => "; without FUSE, `--workspace copy` runs a turn and `export REV DIR` writes out history",
        ErrorCode::NoSandbox if requirements::only_landlock_works() => "; `--workspace copy` needs no bubblewrap",
        _ => "",
    };
    error.hint = error.hint.or(exit::next_step(error.code).map(Into::into)).map(|hint| hint + other_way);
    error
}
