//! The checks that were run on a turn.

use neuron_model::api::{CheckRunDoc, TurnDoc};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;

/// The verdict after a check.
pub struct Verdict<'a>(pub &'a TurnDoc);

impl Printer {
    pub fn checks(&mut self, turn: &TurnDoc) {
        let (tone, label) = if turn.tested { (Tone::Good, "Tested") } else { (Tone::Caution, "Not tested") };
        self.line(self.paint(tone, label));
        for CheckRunDoc { command, exit_code, changed_inputs, current, .. } in &turn.checks {
            let outcome = if *exit_code == 0 { "passed".into() } else { format!("exited with {exit_code}") };
            let caveat = if !current {
                ", on other content"
            } else if *changed_inputs {
                ", and changed its own inputs"
            } else {
                ""
            };
            let words: Vec<_> = command.iter().map(|word| quoted(word.as_bytes())).collect();
            self.line(format!("  {}: {outcome}{caveat}", words.join(" ")));
        }
    }
}

impl Show for Verdict<'_> {
    fn show(&self, out: &mut Printer) {
        out.start_line(&format!("{} ", out.paint(Tone::Strong, self.0.id)));
        out.checks(self.0);
    }
}
