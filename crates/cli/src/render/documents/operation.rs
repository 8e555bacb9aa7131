//! An operation's outcome.

use neuron_model::api::{BufferResult, OperationDoc};
use neuron_model::{OpId, OperationState, RelPath, Verb, printable};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;
use crate::render::words::{self, FEW, Tense, count, several};

pub fn tone(state: OperationState) -> Tone {
    match state {
        OperationState::Committed => Tone::Good,
        OperationState::RolledBack => Tone::Caution,
        OperationState::RecoveryRequired | OperationState::Applying => Tone::Bad,
    }
}

pub fn state_in_words(state: OperationState) -> &'static str {
    match state {
        OperationState::Committed => "done",
        OperationState::RolledBack => "rolled back",
        OperationState::RecoveryRequired | OperationState::Applying => "interrupted",
    }
}

/// A few words about an operation, such as "undo took back t3: 2 files".
pub fn gist(operation: &OperationDoc) -> String {
    let OperationDoc { verb, turns, deleted, .. } = operation;
    let name = words::name(verb);
    let subject = match operation.state {
        _ if turns.is_empty() => name,
        OperationState::Committed if *verb == Verb::Accept => words::effect(*verb, turns, Tense::Past),
        OperationState::Committed => format!("{name} {}", words::effect(*verb, turns, Tense::Past)),
        _ => format!("{name} was to {}", words::effect(*verb, turns, Tense::Present)),
    };
    let deleted = if deleted.is_empty() { String::new() } else { format!(" ({} deleted)", deleted.len()) };
    format!("{subject}: {}{deleted}", count(operation.paths.len() + operation.dependencies.len(), "path"))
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

    /// `has_just_ended` says that the operation is its thread's newest, so that `undo` and `redo` mean this one.
    pub fn operation(&mut self, operation: &OperationDoc, has_just_ended: bool) {
        let state = self.paint(tone(operation.state), state_in_words(operation.state));
        self.line(format!("{} {state}, {}", self.paint(Tone::Strong, operation.id), gist(operation)));
        self.operation_body(operation);
        let thread = words::thread_option(&operation.thread);
        match (operation.state, operation.verb) {
            (OperationState::RecoveryRequired, _) => self.next_for_interrupted(operation.id),
            (OperationState::RolledBack, _) if operation.skipped.is_empty() => self.line("The project has none of it."),
            (OperationState::RolledBack, _) => self.line("All but that was put back."),
            (_, Verb::Finish | Verb::Rollback) => {}
            (_, Verb::Undo) if has_just_ended => self.suggest("To reverse that", format!("redo{thread}")),
            _ if has_just_ended => self.suggest("To reverse that", format!("undo{thread}")),
            _ => self.suggest("To reverse that", format!("revert {}", operation.id)),
        }
    }

    fn operation_body(&mut self, operation: &OperationDoc) {
        if operation.replayed {
            self.line("This is the outcome of an earlier request. Nothing was written now.");
        }
        if operation.state != OperationState::RolledBack {
            let others: Vec<_> =
                operation.paths.iter().filter(|path| operation.deleted.binary_search(path).is_err()).collect();
            self.list(others.iter().map(|path| format!("  {path}")), FEW, "");
            let letter = self.paint(Tone::Bad, "D");
            self.list(operation.deleted.iter().map(|path| format!("{letter} {path}")), FEW, " deleted");
            self.dependencies(&operation.dependencies);
            self.git_actions(&operation.git);
        }
        if let Some(branch) = operation.branch
            && operation.state == OperationState::Committed
        {
            self.line(format!("Thread {} goes on in branch {branch}.", operation.thread));
        }
        if operation.state == OperationState::Committed {
            self.merged_with(&operation.other_changes, FEW / 2);
        }
        self.reasons(&operation.reasons, &[], FEW);
        if operation.state != OperationState::RolledBack {
            self.warnings(&operation.warnings);
        }
        let buffers = |wanted| -> Vec<_> {
            let buffers = operation.buffers.iter().filter(|_| operation.state != OperationState::RolledBack);
            buffers.filter(|buffer| buffer.outcome == wanted).map(|buffer| buffer.path.clone()).collect()
        };
        for (label, paths) in [
            ("Saved by your editor", &buffers(BufferResult::Saved)),
            ("In your editor, and not saved", &buffers(BufferResult::Unsaved)),
            ("Perhaps in your editor", &buffers(BufferResult::Unconfirmed)),
            ("Left alone", &operation.skipped),
            ("No longer as it was written", &operation.mismatched),
        ] {
            if !paths.is_empty() {
                self.line(format!("{}: {}", self.paint(Tone::Caution, label), several(paths, FEW)));
            }
        }
        if let Some(failure) = &operation.failure {
            self.line(format!("{} {}", self.paint(Tone::Bad, "error:"), printable(failure.as_bytes())));
        }
        for path in &operation.rescued {
            self.rescued(operation.id, path);
        }
    }
}

impl Show for OperationDoc {
    fn show(&self, out: &mut Printer) {
        out.operation(self, false);
        if self.verified == Some(true) {
            out.line(out.paint(Tone::Faint, "Every path read back as it was written."));
        }
    }
}
