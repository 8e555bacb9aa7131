//! Small pieces of text that several documents share.

use neuron_model::lifecycle::Stage;
use neuron_model::{OtherChange, ThreadName, TurnId, TurnMove, Verb, printable};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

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
pub fn turns(ids: &[TurnId]) -> String {
    match ids {
        [] => String::new(),
        [only] => only.to_string(),
        [first, second] => format!("{first} and {second}"),
        [first, .., last] => format!("{} turns ({first} to {last})", ids.len()),
    }
}

#[derive(Clone, Copy)]
pub enum Tense {
    Present,
    Past,
}

/// What a verb does to turns, such as "take back t3". The marks decide, since undoing a revert puts a turn back.
pub fn effect(verb: Verb, marks: &[TurnMove], tense: Tense) -> String {
    let words = |present, past| if matches!(tense, Tense::Present) { present } else { past };
    let put_in = if verb == Verb::Accept { words("apply", "applied") } else { "put back" };
    let parts = [(false, words("take back", "took back")), (true, put_in)].into_iter().filter_map(|(applied, act)| {
        let ids: Vec<_> = marks.iter().filter(|mark| mark.applied == applied).map(|mark| mark.turn).collect();
        (!ids.is_empty()).then(|| format!("{act} {}", turns(&ids)))
    });
    parts.collect::<Vec<_>>().join(" and ")
}

/// Names whoever made a change, with `person` as the word for the person.
pub fn authors(change: &OtherChange, person: &str) -> String {
    let turns = (!change.turns.is_empty()).then(|| several(&change.turns, 3));
    Vec::from_iter(turns.into_iter().chain(change.person.then(|| person.into()))).join(" and ")
}

/// What a turn is doing or waiting for.
pub fn phase(stage: Stage) -> String {
    match stage {
        Stage::WaitingForSave => "waiting for a conflict to be resolved".into(),
        Stage::WaitingForEditor => "waiting for your editor".into(),
        Stage::WaitingForWorkspace => "waiting for a file that is in use".into(),
        Stage::WaitingForRepair => "waiting for the agent to mend it".into(),
        Stage::WaitingForCheck => "waiting for its check".into(),
        Stage::Capturing | Stage::Merging => "ending".into(),
        other => name(other),
    }
}

/// One line of a file, with its tabs and without any other control character.
pub fn printable_line(line: &[u8]) -> String {
    line.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join("\t")
}

/// `text`, cut to at most `columns` of a terminal. An ellipsis shows that there is more.
pub fn cut(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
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
