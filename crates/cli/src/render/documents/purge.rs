//! What a purge erases, and where a secret remains.

use neuron_model::Bytes;
use neuron_model::api::{PurgeDoc, TextPurgeDoc};
use serde::Serialize;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{FEW, count, several};

impl Show for PurgeDoc {
    fn show(&self, out: &mut Printer) {
        let versions = count(self.versions as usize, "stored version");
        let path = &self.path;
        if self.dry_run {
            out.line(format!(
                "{versions} of {path} will be erased for good, wherever else the store has the same content too."
            ));
            out.line("The turns that changed it can then no longer be undone.");
            out.suggest("To erase only a secret, and keep the rest", "purge --text");
        } else {
            out.line(format!("Erased {versions} of {path}."));
        }
        if self.still_present {
            out.line(format!(
                "{} {path} is still in the project. Unless it is ignored, the next turn stores it again.",
                out.paint(Tone::Caution, "warning:")
            ));
        }
    }
}

impl Show for TextPurgeDoc {
    fn show(&self, out: &mut Printer) {
        let places = format!(
            "{} and {}",
            count(self.versions as usize, "stored file version"),
            count(self.texts as usize, "other text")
        );
        let (overwritten, dropped) =
            if self.dry_run { ("will be overwritten", "will be dropped") } else { ("is overwritten", "are dropped") };
        out.line(format!("The text {overwritten} with * in {places}."));
        if !self.dropped_commits.is_empty() {
            out.line(format!("The commits kept with {} have it, and {dropped}.", several(&self.dropped_commits, FEW)));
        }
        out.line(format!("The ignored files that turns wrote, such as build output, {dropped}."));
    }
}

/// The git objects of one repository that have a secret.
#[derive(Serialize)]
pub struct GitObjects {
    pub repository: Bytes,
    pub objects: Vec<String>,
}

/// Where a secret is outside the store.
#[derive(Default, Serialize)]
pub struct Remains {
    pub files: Vec<Bytes>,
    pub git: Vec<GitObjects>,
    /// What could not be searched.
    pub unreadable: Vec<Bytes>,
}

#[derive(Serialize)]
pub struct TextPurge {
    #[serde(flatten)]
    pub store: TextPurgeDoc,
    pub remains: Remains,
}

impl Show for TextPurge {
    fn show(&self, out: &mut Printer) {
        self.store.show(out);
        let Remains { files, git, unreadable } = &self.remains;
        let in_git = |GitObjects { repository, objects }: &GitObjects| {
            let names: Vec<_> = objects.iter().map(|name| format!("{name:.10}")).collect();
            format!("{repository}: {}", several(&names, 3))
        };
        let paths = |paths: &[Bytes]| Vec::from_iter(paths.iter().map(ToString::to_string));
        let lists = [
            ("It is still in these files:", paths(files)),
            ("It is still in these git objects (git log --all --find-object=ID):", git.iter().map(in_git).collect()),
            ("It is still in the history of these projects; purge it there too:", paths(&self.store.other_projects)),
            ("These could not be searched:", paths(unreadable)),
        ];
        if lists.iter().all(|(_, items)| items.is_empty()) {
            out.line("It is not in the project, its git objects, agents' records or shell histories.");
        }
        for (heading, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            out.line(out.paint(Tone::Caution, heading));
            out.list(items.into_iter(), usize::MAX, "");
        }
        out.line("If a turn could read it, the agent's model may have had it too. Replace it.");
    }
}
