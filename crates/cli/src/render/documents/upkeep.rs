//! The replies to the commands that look after the store and its daemon.

use neuron_model::api::{CollectionDoc, DaemonDoc, FsckDoc, ProjectDoc, ProjectsDoc, ScratchDoc, UsageDoc};
use neuron_model::printable;
use serde::Serialize;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{FEW, count, several, size};

/// A project as it was before it was forgotten.
#[derive(Serialize)]
pub struct Forgotten(pub ProjectDoc);

impl Show for CollectionDoc {
    fn show(&self, out: &mut Printer) {
        let expired = count(self.expired as usize, "record");
        let freed = size(self.freed_bytes);
        let left = size(self.store_bytes);
        out.line(if self.dry_run {
            format!("{expired} would expire, and about {freed} would be freed.")
        } else {
            format!("{expired} expired, and {freed} were freed. The store takes {left}.")
        });
    }
}

impl Show for ProjectDoc {
    fn show(&self, out: &mut Printer) {
        let turns = count(self.turns as usize, "turn");
        let snapshots = count(self.snapshots as usize, "snapshot");
        let watched = if self.watched { "your saves are watched" } else { "not watched" };
        let gone = if self.present { String::new() } else { out.paint(Tone::Caution, "  (no longer there)") };
        out.line(format!(
            "{} {}{gone}  {turns}, {snapshots}, {watched}",
            out.paint(Tone::Strong, format!("{:<4}", self.id)),
            self.path
        ));
    }
}

impl Show for Forgotten {
    fn show(&self, out: &mut Printer) {
        out.line(format!("The history of {} has been erased.", self.0.path));
    }
}

impl Show for ProjectsDoc {
    fn show(&self, out: &mut Printer) {
        for project in &self.projects {
            project.show(out);
        }
        match self.projects.iter().find(|project| !project.present) {
            Some(gone) => out.suggest("If it has moved, in its new directory", format!("projects attach {}", gone.id)),
            None if self.projects.is_empty() => out.line("No projects yet."),
            None => {}
        }
    }
}

impl Show for UsageDoc {
    fn show(&self, out: &mut Printer) {
        out.line(out.paint(Tone::Faint, format!("{:>12}{:>12}{:>12}  project", "history", "pinned", "scratch")));
        for usage in &self.projects {
            let [all, pinned, scratch] = [usage.bytes, usage.pinned_bytes, usage.scratch_bytes].map(size);
            out.line(format!("{all:>12}{pinned:>12}{scratch:>12}  {} {}", usage.project.id, usage.project.path));
        }
        let unneeded = size(self.pack_bytes.saturating_sub(self.live_bytes));
        out.line(format!(
            "{} takes {}, of which {unneeded} is content that nothing needs.",
            self.store,
            size(self.store_bytes)
        ));
    }
}

impl Show for FsckDoc {
    fn show(&self, out: &mut Printer) {
        for problem in &self.problems {
            let what = problem
                .path
                .as_ref()
                .map(ToString::to_string)
                .or(problem.hash.map(|hash| format!("object {hash:.12}")));
            let place = problem.project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
            out.line(format!(
                "{}{place}: {}",
                out.paint(Tone::Bad, what.unwrap_or("the store".into())),
                printable(problem.message.as_bytes())
            ));
            if !problem.affects.is_empty() {
                out.line(format!(
                    "  affects {}",
                    several(&problem.affects.iter().map(|id| format!("{id:.24}")).collect::<Vec<_>>(), FEW)
                ));
            }
        }
        let repaired = if self.repaired > 0 { format!(", {} repaired", self.repaired) } else { String::new() };
        out.line(format!(
            "{} read, {}{repaired}.",
            count(self.objects as usize, "object"),
            count(self.problems.len(), "problem")
        ));
        if !self.ok {
            out.suggest("To mend what the packs or a project still have", "fsck --repair");
        }
    }
}

impl Show for ScratchDoc {
    fn show(&self, out: &mut Printer) {
        for entry in self.scratch.iter().chain(&self.caches) {
            out.line(format!("{:>12}  {}", size(entry.bytes), entry.path));
        }
        if self.scratch.is_empty() && self.caches.is_empty() {
            out.line("The thread has no ignored files of its own.");
        }
    }
}

impl Show for DaemonDoc {
    fn show(&self, out: &mut Printer) {
        match self.pid.zip(self.socket.as_ref()) {
            Some((pid, socket)) => out.line(format!("The daemon is running as process {pid}, on {socket}.")),
            None => out.line("The daemon is not running."),
        }
    }
}
