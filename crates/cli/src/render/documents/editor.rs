//! The project's editor.

use neuron_model::api::{EditorDoc, Presence};
use neuron_model::printable;

use crate::render::printer::{Printer, Show};
use crate::render::words::{FEW, several};

impl Show for EditorDoc {
    fn show(&self, out: &mut Printer) {
        let name = self.editor.as_ref().map_or("An editor".into(), |name| printable(name.as_bytes()));
        match self.presence {
            Presence::Unbound => out.line("No editor has this project."),
            Presence::Connected => out.line(format!("{name} has this project.")),
            Presence::Unresponsive => out.line(format!("{name} has this project, and does not answer.")),
            Presence::Lost => {
                out.line(format!(
                    "{name} has this project, and has lost its connection. Nothing is applied meanwhile."
                ));
                out.suggest("If it is gone", "editor release");
            }
        }
        if !self.unsaved.is_empty() {
            out.line(format!("Unsaved: {}", several(&self.unsaved, FEW)));
        }
    }
}
