//! The project's editor.

use neuron_model::api::{EditorDoc, Presence};
use neuron_model::printable;

use super::words::{FEW, several};
use super::{Page, Show};

impl Show for EditorDoc {
    fn show(&self, page: &mut Page) {
        let name = self.editor.as_ref().map_or("An editor".into(), |name| printable(name.as_bytes()));
        match self.presence {
            Presence::Unbound => page.line("No editor has this project."),
            Presence::Connected => page.line(format!("{name} has this project.")),
            Presence::Unresponsive => page.line(format!("{name} has this project, and does not answer.")),
            Presence::Lost => {
                page.line(format!(
                    "{name} has this project, and has lost its connection. Nothing is published meanwhile."
                ));
                page.next("If it is gone", "editor release");
            }
        }
        if !self.unsaved.is_empty() {
            page.line(format!("Unsaved: {}", several(&self.unsaved, FEW)));
        }
    }
}
