//! A snapshot, and the paths that it could not read.

use neuron_model::RelPath;
use neuron_model::api::SnapshotDoc;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{self, FEW, count, first_line, size};

/// Paths that a snapshot could not read.
pub struct Unreadable<'a>(pub &'a [RelPath]);

impl Show for Unreadable<'_> {
    fn show(&self, out: &mut Printer) {
        if !self.0.is_empty() {
            let warning = out.paint(Tone::Caution, "warning:");
            out.line(format!(
                "{warning} permission denied, so neither stored nor ever changed: {}",
                words::several(self.0, FEW)
            ));
        }
    }
}

impl Show for SnapshotDoc {
    fn show(&self, out: &mut Printer) {
        let id = out.paint(Tone::Strong, self.id) + words::retention_remark(self.pinned, self.restorable);
        out.line(format!(
            "{id} {}, {}  {}",
            count(self.files as usize, "file"),
            size(self.bytes),
            first_line(&self.message)
        ));
        Unreadable(&self.unreadable).show(out);
        out.warnings(&self.warnings);
        out.suggest("To come back to it", format!("restore {}", self.id));
    }
}
