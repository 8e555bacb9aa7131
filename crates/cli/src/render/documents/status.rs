//! Everything in a project that waits for the person.

use neuron_model::api::{StatusDoc, TurnDoc};

use crate::render::printer::{Printer, Show};
use crate::render::words::FEW;

/// The turns that wait in other threads than the one that `command` has looked at.
pub struct Elsewhere<'a> {
    pub command: &'static str,
    pub turns: &'a [TurnDoc],
}

impl Show for Elsewhere<'_> {
    fn show(&self, out: &mut Printer) {
        for TurnDoc { id, thread, .. } in self.turns.iter().rev().take(FEW) {
            out.suggest(&format!("{id} waits in thread {thread}"), format!("{} {id}", self.command));
        }
    }
}

impl Show for StatusDoc {
    fn show(&self, out: &mut Printer) {
        out.line(format!("Project {}", self.project));
        if self.older_drafts > 0 {
            out.suggest(
                &format!("Older drafts that are not listed: {}. To see them", self.older_drafts),
                "log".to_owned(),
            );
        }
        for turn in &self.pending {
            out.line(out.turn_row(turn));
            out.reasons(&turn.reasons, &turn.other_changes, 3);
        }
        if let Some(turn) = self.pending.last() {
            out.next_for_turn(turn);
        }
        for thread in &self.stuck {
            thread.show(out);
        }
        for operation in &self.recovery {
            operation.show(out);
        }
        for operation in &self.rescued {
            for path in &operation.rescued {
                out.rescued(operation.id, path);
            }
            out.suggest("  Once you have what you need", format!("dismiss {}", operation.id));
        }
        if self.pending.is_empty() && self.recovery.is_empty() && self.rescued.is_empty() && self.stuck.is_empty() {
            out.line("Nothing is waiting for you.");
        }
    }
}
