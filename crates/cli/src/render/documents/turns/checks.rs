//! The checks that were run on a turn.

use neuron_model::api::{CheckRunDoc, TurnDoc};
use neuron_model::{TurnState, printable};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;

/// The verdict after a check.
pub struct Verdict<'a>(pub &'a TurnDoc);

impl Printer {
    pub fn checks(&mut self, turn: &TurnDoc) {
        let has_failed = turn.checks.iter().any(|run| run.current && run.exit_code != 0);
        self.line(match (turn.tested, has_failed) {
            (true, _) => self.paint(Tone::Good, "Tested"),
            (false, true) => self.paint(Tone::Bad, "Failed"),
            (false, false) => self.paint(Tone::Caution, "Not tested"),
        });
        for CheckRunDoc { command, exit_code, changed_inputs, current, merged, .. } in &turn.checks {
            let outcome = if *exit_code == 0 { "passed".into() } else { format!("exited with {exit_code}") };
            let caveat = if !current {
                ", on other content"
            } else if *changed_inputs {
                ", and changed its own inputs"
            } else if *merged {
                ", merged with your files"
            } else {
                ""
            };
            let words: Vec<_> = command.iter().map(|word| quoted(word.as_bytes())).collect();
            self.line(format!("  {}: {outcome}{caveat}", words.join(" ")));
        }
    }

    /// The last lines that the turn's failed check printed.
    pub fn failed_check_output(&mut self, turn: &TurnDoc, most: usize) {
        let Some(run) = turn.checks.iter().rfind(|run| run.current && run.exit_code != 0) else { return };
        let lines: Vec<_> = run.output.trim_end().lines().collect();
        for line in &lines[lines.len().saturating_sub(most)..] {
            self.line(format!("    {}", printable(line.replace('\t', "    ").as_bytes())));
        }
    }
}

impl Show for Verdict<'_> {
    fn show(&self, out: &mut Printer) {
        out.start_line(&format!("{} ", out.paint(Tone::Strong, self.0.id)));
        let Self(turn) = self;
        out.checks(turn);
        let is_waiting = matches!(turn.state, TurnState::Held | TurnState::Draft);
        if is_waiting && turn.checks.last().is_some_and(|run| run.exit_code == 0 && !run.merged) {
            out.suggest("To test it with what you have changed since", format!("check {} --merged -- …", turn.id));
        }
    }
}
