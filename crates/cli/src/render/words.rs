//! Small pieces of text that several documents share.

use neuron_model::{ThreadName, TurnMove, printable};
use serde::Serialize;

use super::shell::quoted;

/// How many paths a summary lists.
pub const FEW: usize = 10;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A state's or verb's name as JSON has it, with spaces.
pub fn name(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(|name| name.replace('_', " ")))
        .unwrap_or_default()
}

/// The remark that follows a turn or snapshot which is pinned or has expired.
pub fn retention_remark(pinned: bool, restorable: bool) -> &'static str {
    if pinned {
        " (pinned)"
    } else if !restorable {
        " (expired)"
    } else {
        ""
    }
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

pub fn local_time(rfc3339: &str) -> String {
    let time = rfc3339.parse::<jiff::Timestamp>().unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The `--thread` option for a suggested command, or nothing for the default thread.
pub fn thread_option(thread: &ThreadName) -> String {
    if *thread == ThreadName::default() {
        String::new()
    } else {
        format!(" --thread={}", quoted(thread.as_str().as_bytes()))
    }
}

/// "t3", "t3 and t4" or "7 turns (t3 to t12)".
pub fn turns(marks: &[TurnMove]) -> String {
    match marks {
        [] => String::new(),
        [only] => only.turn.to_string(),
        [first, second] => format!("{} and {}", first.turn, second.turn),
        [first, .., last] => format!("{} turns ({} to {})", marks.len(), first.turn, last.turn),
    }
}

/// The first line of a message, cut to 60 characters. An ellipsis shows that there is more.
pub fn first_line(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let cut: String = line.chars().take(60).collect();
    printable(cut.as_bytes()) + if cut.len() < message.trim_end().len() { "…" } else { "" }
}

/// Lists the first `most` items on one line, and says how many more there are.
pub fn several(items: &[impl ToString], most: usize) -> String {
    let listed = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{listed} and {} more", items.len() - most) } else { listed }
}
