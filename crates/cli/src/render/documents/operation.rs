//! An operation's outcome.

use neuron_model::api::{Fate, OperationDoc};
use neuron_model::{OpId, OperationState, RelPath, Verb, printable};

use super::words::{self, FEW, count, several};
use super::{Page, Show, Tone};

pub fn tone(state: OperationState) -> Tone {
    match state {
        OperationState::Committed => Tone::Good,
        OperationState::RolledBack => Tone::Caution,
        OperationState::RecoveryRequired | OperationState::Applying => Tone::Bad,
    }
}

/// "undo t3: 2 paths".
pub fn gist(operation: &OperationDoc) -> String {
    let subject = [words::name(operation.verb), words::turns(&operation.turns)].join(" ");
    let deleted =
        if operation.deleted.is_empty() { String::new() } else { format!(" ({} deleted)", operation.deleted.len()) };
    format!("{}: {}{deleted}", subject.trim(), count(operation.paths.len(), "path"))
}

impl Page {
    pub(super) fn rescued(&mut self, operation: OpId, path: &RelPath) {
        self.line(format!(
            "{} a save of {path} raced {operation}, and is kept in the store.",
            self.paint(Tone::Bad, "Rescued:")
        ));
        self.next(
            "  To read it, from the project's top",
            format!("cat {operation}.rescued -- {}", words::quoted(path.as_bytes())),
        );
    }

    pub(super) fn next_for_torn(&mut self, operation: OpId) {
        self.next("To complete it", format!("finish {operation}"));
        self.next("To take it back", format!("rollback {operation}"));
    }
}

impl Show for OperationDoc {
    fn show(&self, page: &mut Page) {
        let (id, state) = (page.paint(Tone::Strong, self.id), page.paint(tone(self.state), words::name(self.state)));
        let verified = if self.verified == Some(true) { " and verified" } else { "" };
        page.line(format!("{id} {state}{verified}, {}", gist(self)));
        if self.replayed {
            page.line("This is the outcome of an earlier request. Nothing was written now.");
        }
        if self.state != OperationState::RolledBack {
            let others: Vec<_> = self.paths.iter().filter(|path| self.deleted.binary_search(path).is_err()).collect();
            page.list(others.iter().map(|path| format!("  {path}")), FEW, "");
            let letter = page.paint(Tone::Bad, "D");
            page.list(self.deleted.iter().map(|path| format!("{letter} {path}")), FEW, " deleted");
        }
        if let Some(branch) = self.branch.filter(|_| self.state == OperationState::Committed) {
            page.line(format!("Thread {} goes on in branch {branch}.", self.thread));
        }
        page.reasons(&self.reasons, FEW);
        if self.state != OperationState::RolledBack {
            page.warnings(&self.warnings);
        }
        let buffers = |wanted| -> Vec<_> {
            let buffers = self.buffers.iter().filter(|_| self.state != OperationState::RolledBack);
            buffers.filter(|buffer| buffer.outcome == wanted).map(|buffer| buffer.path.clone()).collect()
        };
        for (label, paths) in [
            ("Saved by your editor", &buffers(Fate::Saved)),
            ("In your editor, and not saved", &buffers(Fate::Unsaved)),
            ("Perhaps in your editor", &buffers(Fate::Unconfirmed)),
            ("Left alone", &self.skipped),
            ("No longer as it was written", &self.mismatched),
        ] {
            if !paths.is_empty() {
                page.line(format!("{}: {}", page.paint(Tone::Caution, label), several(paths, FEW)));
            }
        }
        self.failure.iter().for_each(|failure| {
            page.line(format!("{} {}", page.paint(Tone::Bad, "error:"), printable(failure.as_bytes())))
        });
        self.rescued.iter().for_each(|path| page.rescued(self.id, path));
        match (self.state, self.verb) {
            (OperationState::RecoveryRequired, _) => page.next_for_torn(self.id),
            (OperationState::RolledBack, _) if self.skipped.is_empty() => page.line("The project has none of it."),
            (OperationState::RolledBack, _) => page.line("All but that was put back."),
            (_, Verb::Finish | Verb::Rollback) => {}
            (_, Verb::Rewind) if self.branch.is_some() => {
                page.next("To take it back", format!("undo{}", words::thread_option(&self.thread)))
            }
            _ => page.next("To take it back", format!("revert {}", self.id)),
        }
    }
}
