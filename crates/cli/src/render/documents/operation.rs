//! An operation's outcome.

use neuron_model::api::{BufferResult, OperationDoc};
use neuron_model::{OpId, OperationState, RelPath, Verb, printable};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;
use crate::render::words::{self, FEW, count, several};

pub fn tone(state: OperationState) -> Tone {
    match state {
        OperationState::Committed => Tone::Good,
        OperationState::RolledBack => Tone::Caution,
        OperationState::RecoveryRequired | OperationState::Applying => Tone::Bad,
    }
}

/// A few words about an operation, such as "undo t3: 2 paths".
pub fn gist(operation: &OperationDoc) -> String {
    let subject = [words::name(operation.verb), words::turns(&operation.turns)].join(" ");
    let deleted =
        if operation.deleted.is_empty() { String::new() } else { format!(" ({} deleted)", operation.deleted.len()) };
    format!("{}: {}{deleted}", subject.trim(), count(operation.paths.len() + operation.dependencies.len(), "path"))
}

impl Printer {
    pub fn rescued(&mut self, operation: OpId, path: &RelPath) {
        self.line(format!(
            "{} a save of {path} raced {operation}, and is kept in the store.",
            self.paint(Tone::Bad, "Rescued:")
        ));
        self.suggest(
            "  To read it, from the project's top",
            format!("cat {operation}.rescued -- {}", quoted(path.as_bytes())),
        );
    }

    pub fn next_for_interrupted(&mut self, operation: OpId) {
        self.suggest("To complete it", format!("finish {operation}"));
        self.suggest("To take it back", format!("rollback {operation}"));
    }
}

impl Show for OperationDoc {
    fn show(&self, out: &mut Printer) {
        let id = out.paint(Tone::Strong, self.id);
        let state = out.paint(tone(self.state), words::name(self.state));
        let verified = if self.verified == Some(true) { " and verified" } else { "" };
        out.line(format!("{id} {state}{verified}, {}", gist(self)));
        if self.replayed {
            out.line("This is the outcome of an earlier request. Nothing was written now.");
        }
        if self.state != OperationState::RolledBack {
            let others: Vec<_> = self.paths.iter().filter(|path| self.deleted.binary_search(path).is_err()).collect();
            out.list(others.iter().map(|path| format!("  {path}")), FEW, "");
            let letter = out.paint(Tone::Bad, "D");
            out.list(self.deleted.iter().map(|path| format!("{letter} {path}")), FEW, " deleted");
            out.dependencies(&self.dependencies);
            out.git_actions(&self.git);
        }
        if let Some(branch) = self.branch
            && self.state == OperationState::Committed
        {
            out.line(format!("Thread {} goes on in branch {branch}.", self.thread));
        }
        out.reasons(&self.reasons, FEW);
        if self.state != OperationState::RolledBack {
            out.warnings(&self.warnings);
        }
        let buffers = |wanted| -> Vec<_> {
            let buffers = self.buffers.iter().filter(|_| self.state != OperationState::RolledBack);
            buffers.filter(|buffer| buffer.outcome == wanted).map(|buffer| buffer.path.clone()).collect()
        };
        for (label, paths) in [
            ("Saved by your editor", &buffers(BufferResult::Saved)),
            ("In your editor, and not saved", &buffers(BufferResult::Unsaved)),
            ("Perhaps in your editor", &buffers(BufferResult::Unconfirmed)),
            ("Left alone", &self.skipped),
            ("No longer as it was written", &self.mismatched),
        ] {
            if !paths.is_empty() {
                out.line(format!("{}: {}", out.paint(Tone::Caution, label), several(paths, FEW)));
            }
        }
        if let Some(failure) = &self.failure {
            out.line(format!("{} {}", out.paint(Tone::Bad, "error:"), printable(failure.as_bytes())));
        }
        for path in &self.rescued {
            out.rescued(self.id, path);
        }
        match (self.state, self.verb) {
            (OperationState::RecoveryRequired, _) => out.next_for_interrupted(self.id),
            (OperationState::RolledBack, _) if self.skipped.is_empty() => out.line("The project has none of it."),
            (OperationState::RolledBack, _) => out.line("All but that was put back."),
            (_, Verb::Finish | Verb::Rollback) => {}
            (_, Verb::Rewind) if self.branch.is_some() => {
                out.suggest("To take it back", format!("undo{}", words::thread_option(&self.thread)))
            }
            _ => out.suggest("To take it back", format!("revert {}", self.id)),
        }
    }
}
