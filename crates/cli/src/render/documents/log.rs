//! Status, the log, and the other documents that list things.

use neuron_model::api::{DaemonDoc, Document, LogDoc, OperationDoc, ScratchDoc, SnapshotDoc, StatusDoc, TurnDoc};
use neuron_model::{OperationState, RelPath, Verb, printable};

use super::words::{self, FEW, count, local_time, size};
use super::{Page, Show, Tone, operation, turn};

/// Paths that a snapshot could not read.
pub struct Unreadable<'a>(pub &'a [RelPath]);

pub fn first_line(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let cut: String = line.chars().take(60).collect();
    printable(cut.as_bytes()) + if cut.len() < message.trim_end().len() { "…" } else { "" }
}

impl Page {
    fn row(&self, id: impl std::fmt::Display, time: &str, state: (Tone, String), rest: [String; 2]) -> String {
        let (id, state) =
            (self.paint(Tone::Strong, format!("{id:<5}")), self.paint(state.0, format!("{:<11}", state.1)));
        let rest = rest.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
        format!("{id} {} {state} {rest}", self.paint(Tone::Faint, local_time(time)))
    }

    fn turn_row(&self, doc: &TurnDoc) -> String {
        let thread = if doc.thread == Default::default() { String::new() } else { format!("[{}] ", doc.thread) };
        let state = (turn::tone(doc.state), words::name(doc.state));
        self.row(
            doc.id,
            &doc.started,
            state,
            [
                thread + &first_line(&doc.message),
                turn::tally(&doc.changes) + words::keeping(doc.pinned, doc.restorable),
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
}

impl Show for Unreadable<'_> {
    fn show(&self, page: &mut Page) {
        if !self.0.is_empty() {
            let warning = page.paint(Tone::Caution, "warning:");
            page.line(format!(
                "{warning} permission denied, so neither stored nor ever changed: {}",
                words::several(self.0, FEW)
            ));
        }
    }
}

impl Show for StatusDoc {
    fn show(&self, page: &mut Page) {
        page.line(format!("Project {}", self.project));
        for turn in &self.pending {
            page.line(page.turn_row(turn));
            page.reasons(&turn.reasons, 3);
        }
        self.pending.last().iter().for_each(|turn| page.next_for_turn(turn));
        self.stuck.iter().for_each(|thread| thread.show(page));
        self.recovery.iter().for_each(|operation| operation.show(page));
        for operation in &self.rescued {
            operation.rescued.iter().for_each(|path| page.rescued(operation.id, path));
            page.next("  Once you have what you need", format!("dismiss {}", operation.id));
        }
        if self.pending.is_empty() && self.recovery.is_empty() && self.rescued.is_empty() && self.stuck.is_empty() {
            page.line("Nothing is waiting for you.");
        }
    }
}

impl Show for LogDoc {
    fn show(&self, page: &mut Page) {
        if !self.versions.is_empty() {
            for version in &self.versions {
                let by = version.operation.map(|operation| {
                    format!("{operation}{}", version.turn.map(|turn| format!(" ({turn})")).unwrap_or_default())
                });
                let what = version
                    .entry
                    .as_ref()
                    .and_then(|entry| entry.hash)
                    .map_or("deleted".into(), |hash| format!("{hash:.8}"));
                page.line(page.row(
                    format!("{:<11}", version.rev),
                    &version.seen,
                    (Tone::Faint, what),
                    [format!("by {}", by.unwrap_or("you".into())), String::new()],
                ));
            }
            page.next("To bring one back", "restore REV PATH");
            // Of the rest, only turns that never reached the project are news.
            return self
                .turns
                .iter()
                .filter(|turn| turn.operation.is_none())
                .for_each(|turn| page.line(page.turn_row(turn)));
        }
        // A turn's own row already says that it was published.
        let operations =
            self.operations.iter().filter(|doc| doc.verb != Verb::Accept || doc.state != OperationState::Committed);
        let mut rows: Vec<_> = operations.map(|doc| (&doc.started, page.operation_row(doc))).collect();
        rows.extend(self.turns.iter().map(|doc| (&doc.started, page.turn_row(doc))));
        rows.extend(self.snapshots.iter().map(|doc| {
            let rest = [
                first_line(&doc.message),
                count(doc.files as usize, "file") + words::keeping(doc.pinned, doc.restorable),
            ];
            (&doc.taken, page.row(doc.id, &doc.taken, (Tone::Faint, "snapshot".into()), rest))
        }));
        rows.sort_by(|a, b| b.0.cmp(a.0));
        if rows.is_empty() {
            page.line("No history yet.");
        }
        rows.into_iter().for_each(|(_, row)| page.line(row));
    }
}

impl Show for SnapshotDoc {
    fn show(&self, page: &mut Page) {
        let id = page.paint(Tone::Strong, self.id) + words::keeping(self.pinned, self.restorable);
        page.line(format!(
            "{id} {}, {}  {}",
            count(self.files as usize, "file"),
            size(self.bytes),
            first_line(&self.message)
        ));
        Unreadable(&self.unreadable).show(page);
        page.warnings(&self.warnings);
        page.next("To come back to it", format!("restore {}", self.id));
    }
}

impl Show for ScratchDoc {
    fn show(&self, page: &mut Page) {
        self.scratch
            .iter()
            .chain(&self.caches)
            .for_each(|entry| page.line(format!("{:>12}  {}", size(entry.bytes), entry.path)));
        if self.scratch.is_empty() && self.caches.is_empty() {
            page.line("The thread has no scratch.");
        }
    }
}

impl Show for DaemonDoc {
    fn show(&self, page: &mut Page) {
        match self.pid.zip(self.socket.as_ref()) {
            Some((pid, socket)) => page.line(format!("The daemon is running as process {pid}, on {socket}.")),
            None => page.line("The daemon is not running."),
        }
    }
}

impl Show for Document {
    fn show(&self, page: &mut Page) {
        match self {
            Self::Operation(operation) => operation.show(page),
            Self::Plan(plan) => plan.show(page),
            Self::Turn(turn) => turn.show(page),
            Self::Snapshot(snapshot) => snapshot.show(page),
            Self::Message(message) => message.show(page),
        }
    }
}
