//! Writes to stdout and stderr, and asks questions. A failed write is ignored, since there is nowhere to report it.

use std::ffi::OsString;
use std::io::{Write, stderr, stdin, stdout};

use neuron_model::api::plain_paths;
use neuron_model::{acts_on_terminal, printable};
use serde::Serialize;

pub fn to_stdout(text: &str) {
    let _ = stdout().write_all(text.as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = stderr().write_all(text.as_bytes());
}

/// Prints clap's help or error. An error may quote one of `words`, and a glob may have filled that with a file name that
/// a turn chose. So if any word has control characters, the error is escaped.
pub fn usage(error: &clap::Error, words: &[OsString]) {
    let is_plain = |word: &OsString| *printable(word.as_encoded_bytes()) == *word.to_string_lossy();
    if !error.use_stderr() || words.iter().all(is_plain) {
        let _ = error.print();
    } else {
        for line in error.to_string().split_terminator('\n') {
            to_stderr(&(printable(line.as_bytes()) + "\n"));
        }
    }
}

pub fn print_json(document: impl Serialize) {
    let mut value = serde_json::to_value(document).unwrap_or_default();
    plain_paths(&mut value);
    // serde escapes only the first 32 control characters, but a terminal acts on others too. Those can occur only inside
    // strings, so escaping them keeps the JSON valid.
    let mut line = String::new();
    for c in value.to_string().chars() {
        if acts_on_terminal(c) { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    to_stdout(&(line + "\n"));
}

/// Asks on stderr. Returns the answer in lower case, or `None` at the end of input.
pub fn prompt(question: &str) -> Option<String> {
    to_stderr(question);
    let mut answer = String::new();
    match stdin().read_line(&mut answer) {
        Ok(0) | Err(_) => None,
        Ok(_) => Some(answer.trim().to_lowercase()),
    }
}

/// Asks until the answer is one of the letters that stand in brackets in `question`. `None` at the end of input.
pub fn choose(question: &str) -> Option<char> {
    loop {
        let answer = prompt(question)?;
        if let [letter] = answer.as_bytes()
            && question.contains(&format!("[{answer}]"))
        {
            return Some(char::from(*letter));
        }
    }
}

/// Asks whether to do what has just been described.
pub fn confirm() -> bool {
    let agreed = matches!(prompt("Go ahead? [y/N] ").as_deref(), Some("y" | "yes"));
    if !agreed {
        to_stderr("Nothing was changed.\n");
    }
    agreed
}
