//! The log: one row for each turn, operation and snapshot, or for each version of a file.

use neuron_model::api::{LogDoc, OperationDoc, SnapshotDoc, TurnDoc, VersionDoc};
use neuron_model::{OperationState, Verb};

use super::{operation, turn};
use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{self, count, first_line, local_time};

impl Printer {
    fn row(&self, id: impl std::fmt::Display, time: &str, state: (Tone, String), rest: [String; 2]) -> String {
        let id = self.paint(Tone::Strong, format!("{id:<5}"));
        let state = self.paint(state.0, format!("{:<11}", state.1));
        let rest = rest.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
        format!("{id} {} {state} {rest}", self.paint(Tone::Faint, local_time(time)))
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
            (operation::tone(doc.state), words::name(doc.state)),
            [operation::gist(doc), String::new()],
        )
    }

    fn snapshot_row(&self, doc: &SnapshotDoc) -> String {
        let files = count(doc.files as usize, "file") + words::retention_remark(doc.pinned, doc.restorable);
        self.row(doc.id, &doc.taken, (Tone::Faint, "snapshot".into()), [first_line(&doc.message), files])
    }

    fn version_row(&self, doc: &VersionDoc) -> String {
        let author = match (doc.operation, doc.turn) {
            (Some(operation), Some(turn)) => format!("by {operation} ({turn})"),
            (Some(operation), None) => format!("by {operation}"),
            (None, _) => "by you".into(),
        };
        let hash = doc.entry.as_ref().and_then(|entry| entry.hash);
        let content = hash.map_or("deleted".into(), |hash| format!("{hash:.8}"));
        self.row(format!("{:<11}", doc.rev), &doc.seen, (Tone::Faint, content), [author, String::new()])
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
    out.suggest("To bring one back", "restore REV PATH");
    // A turn that was published is already among the versions.
    for turn in log.turns.iter().filter(|turn| turn.operation.is_none()) {
        out.line(out.turn_row(turn));
    }
}

fn show_records(log: &LogDoc, out: &mut Printer) {
    // A successful `accept` gets no row, because its turn's row already says that it was published.
    let operations =
        log.operations.iter().filter(|doc| doc.verb != Verb::Accept || doc.state != OperationState::Committed);
    let mut rows: Vec<_> = operations.map(|doc| (&doc.started, out.operation_row(doc))).collect();
    rows.extend(log.turns.iter().map(|doc| (&doc.started, out.turn_row(doc))));
    rows.extend(log.snapshots.iter().map(|doc| (&doc.taken, out.snapshot_row(doc))));
    rows.sort_by(|a, b| b.0.cmp(a.0));
    if rows.is_empty() {
        out.line("No history yet.");
    }
    for (_, row) in rows {
        out.line(row);
    }
}
