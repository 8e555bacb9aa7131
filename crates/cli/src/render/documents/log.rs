//! The log: one row for each turn, operation and snapshot, or for each version of a file.

use neuron_model::api::{LogDoc, OperationDoc, SnapshotDoc, TurnDoc, VersionDoc};
use neuron_model::{OperationState, Verb};

use super::operation;
use super::turns::turn;
use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{self, count, first_line, local_time};

/// On a narrow terminal a row wraps, rather than lose all of its text.
const SHORTEST_TEXT: usize = 16;

/// A turn, an operation or a snapshot of the log.
pub enum LogEntry<'a> {
    Turn(&'a TurnDoc),
    Operation(&'a OperationDoc),
    Snapshot(&'a SnapshotDoc),
}

impl<'a> LogEntry<'a> {
    /// Newest first. A successful `accept` is left out, because its turn already says that it was applied.
    pub fn all(log: &'a LogDoc) -> Vec<Self> {
        let operations =
            log.operations.iter().filter(|doc| doc.verb != Verb::Accept || doc.state != OperationState::Committed);
        let mut entries: Vec<_> = operations.map(|doc| (&doc.started, Self::Operation(doc))).collect();
        entries.extend(log.turns.iter().map(|doc| (&doc.started, Self::Turn(doc))));
        entries.extend(log.snapshots.iter().map(|doc| (&doc.taken, Self::Snapshot(doc))));
        entries.sort_by(|a, b| b.0.cmp(a.0));
        entries.into_iter().map(|(_, entry)| entry).collect()
    }

    /// `None` for a snapshot, and for what has expired.
    pub fn id_of_patch(&self) -> Option<String> {
        match self {
            Self::Turn(turn) => turn.restorable.then(|| turn.id.to_string()),
            Self::Operation(operation) => operation.restorable.then(|| operation.id.to_string()),
            Self::Snapshot(_) => None,
        }
    }
}

impl Show for LogEntry<'_> {
    fn show(&self, out: &mut Printer) {
        out.line(match self {
            Self::Turn(doc) => out.turn_row(doc),
            Self::Operation(doc) => out.operation_row(doc),
            Self::Snapshot(doc) => out.snapshot_row(doc),
        });
    }
}

impl Printer {
    fn row(&self, id: impl std::fmt::Display, time: &str, state: (Tone, String), rest: [String; 2]) -> String {
        let (id, time, (tone, state)) = (format!("{id:<5}"), local_time(time), state);
        let (state, [mut text, remark]) = (format!("{state:<11}"), rest);
        if let Some(width) = self.width {
            let taken = format!("{id} {time} {state}   {remark}").trim_end().len() + 1;
            text = words::cut(&text, width.saturating_sub(taken).max(SHORTEST_TEXT));
        }
        let rest = [text, remark].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
        format!("{} {} {} {rest}", self.paint(Tone::Strong, id), self.paint(Tone::Faint, time), self.paint(tone, state))
    }

    pub fn turn_row(&self, doc: &TurnDoc) -> String {
        let thread = if doc.thread == Default::default() { String::new() } else { format!("[{}] ", doc.thread) };
        let state = (turn::tone(doc.state), words::name(doc.state));
        self.row(
            doc.id,
            &doc.started,
            state,
            [
                thread + &first_line(&doc.message),
                turn::tally(&doc.changes) + words::retention_remark(doc.pinned, doc.restorable),
            ],
        )
    }

    fn operation_row(&self, doc: &OperationDoc) -> String {
        self.row(
            doc.id,
            &doc.started,
            (operation::tone(doc.state), operation::state_in_words(doc.state).into()),
            [operation::gist(doc), String::new()],
        )
    }

    fn snapshot_row(&self, doc: &SnapshotDoc) -> String {
        let files = count(doc.files as usize, "file") + words::retention_remark(doc.pinned, doc.restorable);
        self.row(doc.id, &doc.taken, (Tone::Faint, "snapshot".into()), [first_line(&doc.message), files])
    }

    fn version_row(&self, doc: &VersionDoc) -> String {
        let author = match (doc.operation, doc.turn) {
            (_, Some(turn)) if doc.taken_back => format!("{turn} undone"),
            (_, Some(turn)) => format!("by {turn}"),
            (Some(operation), None) => format!("by {operation}"),
            (None, None) => "by you".into(),
        };
        let remark = if doc.entry.is_none() { "deleted" } else { "" };
        self.row(
            format!("{:<10}", doc.rev),
            &doc.seen,
            (Tone::Command, author),
            [first_line(&doc.message), remark.into()],
        )
    }
}

impl Show for LogDoc {
    fn show(&self, out: &mut Printer) {
        if self.versions.is_empty() { show_records(self, out) } else { show_versions(self, out) }
    }
}

fn show_versions(log: &LogDoc, out: &mut Printer) {
    for version in &log.versions {
        out.line(out.version_row(version));
    }
    // A turn that was applied is already among the versions.
    for turn in log.turns.iter().filter(|turn| turn.operation.is_none()) {
        out.line(out.turn_row(turn));
    }
    out.suggest("To bring a version back", "restore REV PATH");
}

fn show_records(log: &LogDoc, out: &mut Printer) {
    let entries = LogEntry::all(log);
    if entries.is_empty() {
        out.line("No history yet.");
    }
    entries.iter().for_each(|entry| entry.show(out));
}
