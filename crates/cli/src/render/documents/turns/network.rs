//! Allowed hosts, forwarded ports, and what a turn tried to reach.

use neuron_model::HostRule;
use neuron_model::api::{HostsDoc, PortDoc, PortsDoc, TurnDoc};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;
use crate::render::words::several;

impl Show for HostsDoc {
    fn show(&self, out: &mut Printer) {
        if self.hosts.is_empty() {
            out.line("You have allowed no host.");
        }
        for rule in &self.hosts {
            let scope = if self.everywhere.contains(rule) { "everywhere" } else { "this project" };
            out.line(format!("{rule}  {}", out.paint(Tone::Faint, scope)));
        }
    }
}

impl Show for PortsDoc {
    fn show(&self, out: &mut Printer) {
        if self.ports.is_empty() {
            out.line("No turn is listening on a port of a private network.");
        }
        for PortDoc { turn, thread, inside, outside } in &self.ports {
            out.line(format!(
                "{} ({thread})  port {inside} is at http://localhost:{outside}",
                out.paint(Tone::Strong, turn)
            ));
        }
    }
}

impl Printer {
    /// The hosts that a turn was refused, and has not reached since.
    pub fn refused_hosts(&mut self, turn: &TurnDoc, most: usize) {
        let refused: Vec<_> = turn.refused_hosts.iter().filter(|host| !turn.reached_hosts.contains(host)).collect();
        let Some(&first) = refused.first() else { return };
        self.line(self.paint(Tone::Caution, format!("Not allowed to reach: {}", several(&refused, most))));
        let rule = quoted(HostRule::from(first.clone()).to_string().as_bytes());
        self.suggest("To allow that", format!("allow {}", if refused.len() == 1 { &rule } else { "HOST:PORT" }));
    }

    pub fn reached_hosts(&mut self, turn: &TurnDoc) {
        if !turn.reached_hosts.is_empty() {
            self.line(self.paint(Tone::Faint, format!("Reached: {}", several(&turn.reached_hosts, usize::MAX))));
        }
    }
}
