//! What the commands that look after the store have to say.

use neuron_model::api::{CollectionDoc, FsckDoc, ProjectDoc, ProjectsDoc, PurgeDoc, UsageDoc};
use neuron_model::printable;
use serde::Serialize;

use super::words::{FEW, count, several, size};
use super::{Page, Show, Tone};

/// A project as it was before it was forgotten.
#[derive(Serialize)]
pub struct Forgotten(pub ProjectDoc);

impl Show for CollectionDoc {
    fn show(&self, page: &mut Page) {
        let (expired, freed, left) =
            (count(self.expired as usize, "record"), size(self.freed_bytes), size(self.store_bytes));
        page.line(if self.dry_run {
            format!("{expired} would expire, and about {freed} would be freed.")
        } else {
            format!("{expired} expired, and {freed} were freed. The store takes {left}.")
        });
    }
}

impl Show for ProjectDoc {
    fn show(&self, page: &mut Page) {
        let (turns, snapshots) = (count(self.turns as usize, "turn"), count(self.snapshots as usize, "snapshot"));
        let watched = if self.watched { "your saves are watched" } else { "not watched" };
        let gone = if self.present { String::new() } else { page.paint(Tone::Caution, "  (no longer there)") };
        page.line(format!(
            "{} {}{gone}  {turns}, {snapshots}, {watched}",
            page.paint(Tone::Strong, format!("{:<4}", self.id)),
            self.path
        ));
    }
}

impl Show for Forgotten {
    fn show(&self, page: &mut Page) {
        page.line(format!("The history of {} has been erased.", self.0.path));
    }
}

impl Show for ProjectsDoc {
    fn show(&self, page: &mut Page) {
        self.projects.iter().for_each(|project| project.show(page));
        match self.projects.iter().find(|project| !project.present) {
            Some(gone) => page.next("If it has moved, in its new directory", format!("projects attach {}", gone.id)),
            None if self.projects.is_empty() => page.line("No projects yet."),
            None => {}
        }
    }
}

impl Show for UsageDoc {
    fn show(&self, page: &mut Page) {
        page.line(page.paint(Tone::Faint, format!("{:>12}{:>12}{:>12}  project", "history", "pinned", "scratch")));
        for usage in &self.projects {
            let [all, pinned, scratch] = [usage.bytes, usage.pinned_bytes, usage.scratch_bytes].map(size);
            page.line(format!("{all:>12}{pinned:>12}{scratch:>12}  {} {}", usage.project.id, usage.project.path));
        }
        let unneeded = size(self.pack_bytes.saturating_sub(self.live_bytes));
        page.line(format!(
            "{} takes {}, of which {unneeded} is content that nothing needs.",
            self.store,
            size(self.store_bytes)
        ));
    }
}

impl Show for PurgeDoc {
    fn show(&self, page: &mut Page) {
        let (versions, path) = (count(self.versions as usize, "stored version"), &self.path);
        page.line(if self.dry_run {
            format!("{versions} of {path} will be erased for good, wherever else the store has the same content too.")
        } else {
            format!("Erased {versions} of {path}.")
        });
        if self.still_present {
            page.line(format!(
                "{} {path} is still in the project. Unless it is ignored, the next turn stores it again.",
                page.paint(Tone::Caution, "warning:")
            ));
        }
    }
}

impl Show for FsckDoc {
    fn show(&self, page: &mut Page) {
        for problem in &self.problems {
            let what = problem
                .path
                .as_ref()
                .map(ToString::to_string)
                .or(problem.hash.map(|hash| format!("object {hash:.12}")));
            let place = problem.project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
            page.line(format!(
                "{}{place}: {}",
                page.paint(Tone::Bad, what.unwrap_or("the store".into())),
                printable(problem.message.as_bytes())
            ));
            if !problem.affects.is_empty() {
                page.line(format!(
                    "  affects {}",
                    several(&problem.affects.iter().map(|id| format!("{id:.24}")).collect::<Vec<_>>(), FEW)
                ));
            }
        }
        let repaired = if self.repaired > 0 { format!(", {} repaired", self.repaired) } else { String::new() };
        page.line(format!(
            "{} read, {}{repaired}.",
            count(self.objects as usize, "object"),
            count(self.problems.len(), "problem")
        ));
        if !self.ok {
            page.next("To mend what the packs or a project still have", "fsck --repair");
        }
    }
}
