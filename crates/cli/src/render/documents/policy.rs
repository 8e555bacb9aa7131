//! A policy, with a line for each key.

use neuron_model::{Policy, printable};
use serde_json::Value;

use crate::render::printer::{Printer, Show, Tone};

impl Show for Policy {
    fn show(&self, out: &mut Printer) {
        out.line(out.paint(Tone::Strong, printable(self.name.as_bytes())));
        let keys = serde_json::to_value(self).unwrap_or_default();
        for (key, value) in keys.as_object().into_iter().flatten().filter(|(key, _)| *key != "name") {
            let text = match value {
                Value::Null => out.paint(Tone::Faint, "none"),
                value => printable(value.to_string().as_bytes()),
            };
            out.line(format!("  {key:<14} {text}"));
        }
    }
}
