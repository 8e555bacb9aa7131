//! Small pieces of text that several pages share.

use std::collections::BTreeMap;

use neuron_model::{Mark, Reason, ReasonCode, RelPath, ThreadName, Warning, printable};
use serde::Serialize;

use super::{Page, Tone};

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

pub fn keeping(pinned: bool, restorable: bool) -> &'static str {
    match (pinned, restorable) {
        (true, _) => " (pinned)",
        (_, false) => " (expired)",
        _ => "",
    }
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

pub fn local_time(rfc3339: &str) -> String {
    let time = rfc3339.parse::<jiff::Timestamp>().unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Text as one word of a shell command.
pub fn quoted(bytes: &[u8]) -> String {
    if !bytes.is_empty() && bytes.iter().all(|b| b.is_ascii_alphanumeric() || b"-_./+,@".contains(b)) {
        return printable(bytes);
    }
    match str::from_utf8(bytes) {
        Ok(text) if printable(bytes) == text => format!("'{}'", text.replace('\'', r"'\''")),
        _ => format!("$'{}'", bytes.escape_ascii()),
    }
}

pub fn thread_option(thread: &ThreadName) -> String {
    if *thread == ThreadName::default() {
        String::new()
    } else {
        format!(" --thread={}", quoted(thread.as_str().as_bytes()))
    }
}

/// "t3", "t3 and t4" or "7 turns (t3 to t12)".
pub fn turns(marks: &[Mark]) -> String {
    match marks {
        [] => String::new(),
        [only] => only.turn.to_string(),
        [first, second] => format!("{} and {}", first.turn, second.turn),
        [first, .., last] => format!("{} turns ({} to {})", marks.len(), first.turn, last.turn),
    }
}

fn explain(code: ReasonCode) -> &'static str {
    match code {
        ReasonCode::Conflict => "conflicts with your own change",
        ReasonCode::Changed => "changed since",
        ReasonCode::Busy => "in use, or changing right now",
        ReasonCode::Editor => "waits for an editor (neuron-store editor)",
        ReasonCode::Filesystem => "this filesystem cannot hold it, or takes its name for another (accept --exclude)",
        ReasonCode::Requested => "you asked to review it",
        ReasonCode::Delete => "deletes",
        ReasonCode::Rename => "renames",
        ReasonCode::Mode => "changes permissions",
        ReasonCode::Symlink => "is a symbolic link",
        ReasonCode::Hardlink => "your file has other hard links",
        ReasonCode::Binary => "is binary",
        ReasonCode::Encoding => "is not UTF-8, or mixes line ends",
        ReasonCode::Large => "is over 2 MiB",
        ReasonCode::Submodule => "concerns a submodule",
        ReasonCode::Sensitive => "can run by itself on your machine",
        ReasonCode::HeadChanged => "the git branch was switched during the turn",
        ReasonCode::DiscardsWork => "takes uncommitted work back to HEAD",
        ReasonCode::GitFailed => "git failed, so its checks were not made",
        ReasonCode::OtherBranch => "the change is on another git branch",
    }
}

impl Page {
    pub(super) fn warnings(&mut self, warnings: &[Warning]) {
        for Warning { message, paths, .. } in warnings {
            self.line(format!("{} {}", self.paint(Tone::Caution, "Warning:"), printable(message.as_bytes())));
            self.list(paths.iter().map(|path| path.to_string()), FEW, "");
        }
    }

    /// A line for each kind of reason, with at most `most` of its paths.
    pub(super) fn reasons(&mut self, reasons: &[Reason], most: usize) {
        let mut by_code: BTreeMap<ReasonCode, Vec<&RelPath>> = BTreeMap::new();
        reasons.iter().for_each(|reason| by_code.entry(reason.code).or_default().extend(&reason.path));
        for (code, paths) in by_code {
            let label = self.paint(if code.blocks() { Tone::Bad } else { Tone::Caution }, explain(code));
            self.line(format!("  {label}{}{}", if paths.is_empty() { "" } else { ": " }, several(&paths, most)));
        }
    }
}

pub fn several(items: &[impl ToString], most: usize) -> String {
    let listed = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{listed} and {} more", items.len() - most) } else { listed }
}
