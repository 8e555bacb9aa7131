//! An error, with its paths and its hint.

use neuron_model::api::ApiError;
use neuron_model::printable;

use crate::exit;
use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::FEW;

impl Show for ApiError {
    fn show(&self, out: &mut Printer) {
        out.line(format!("{} {}", out.paint(Tone::Bad, "error:"), printable(self.message.as_bytes())));
        out.list(self.paths.iter().map(ToString::to_string), FEW, "");
        if let Some(hint) = self.hint.as_deref().or(exit::next_step(self.code)) {
            out.line(format!("{} {}", out.paint(Tone::Strong, "hint:"), printable(hint.as_bytes())));
        }
    }
}
