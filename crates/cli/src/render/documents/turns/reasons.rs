//! Review reasons and warnings, which turns, plans and operations all have.

use std::collections::BTreeMap;

use neuron_model::{OtherChange, Reason, ReasonCode, RelPath, Warning, printable};

use crate::hints::remedy_in_words;
use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{FEW, authors, several};

fn explain(code: ReasonCode) -> &'static str {
    match code {
        ReasonCode::Conflict => "conflicts with a change made meanwhile",
        ReasonCode::Changed => "changed since",
        ReasonCode::Busy => "in use, or changing right now",
        ReasonCode::Editor => "waits for an editor (neuron-store editor)",
        ReasonCode::Filesystem => "this filesystem cannot hold it, or takes its name for another (accept --exclude)",
        ReasonCode::Requested => "you asked to review it",
        ReasonCode::Delete => "deletes",
        ReasonCode::Rename => "renames",
        ReasonCode::Mode => "changes permissions",
        ReasonCode::Symlink => "is a symbolic link",
        ReasonCode::Hardlink => "your file has other hard links",
        ReasonCode::Binary => "is binary",
        ReasonCode::Encoding => "is not UTF-8, or mixes line ends",
        ReasonCode::Large => "is over 2 MiB",
        ReasonCode::Submodule => "concerns a submodule",
        ReasonCode::Sensitive => "can run by itself on your machine",
        ReasonCode::HeadChanged => "the git branch was switched during the turn",
        ReasonCode::DiscardsWork => "discards work that git does not have",
        ReasonCode::GitFailed => "git failed, so its checks were not made",
        ReasonCode::ManyDeletes => "deletes more files than the policy's max_deletes",
        ReasonCode::Unchecked => "its check has not been run on the project as it is now",
        ReasonCode::CheckFailed => "its check failed",
        ReasonCode::RewritesHistory => "rewrites git history that its thread did not make",
        ReasonCode::GitUnfinished => "leaves a git merge or rebase unfinished",
        ReasonCode::Hidden => "changes what git has for a hidden file",
        ReasonCode::MergeDriver => "was merged by a merge driver",
        ReasonCode::OtherBranch => "the change is on another git branch",
    }
}

impl Printer {
    pub fn warnings(&mut self, warnings: &[Warning]) {
        for Warning { message, paths, remedy, .. } in warnings {
            let remedy = remedy.map(|remedy| format!(" {}", remedy_in_words(remedy))).unwrap_or_default();
            self.line(format!("{} {}{remedy}", self.paint(Tone::Caution, "Warning:"), printable(message.as_bytes())));
            self.list(paths.iter().map(|path| path.to_string()), FEW, "");
        }
    }

    /// A line for each kind of reason and each author of what is in the way, with at most `most` of its paths.
    pub fn reasons(&mut self, reasons: &[Reason], others: &[OtherChange], most: usize) {
        let mut groups: BTreeMap<(ReasonCode, String), Vec<&RelPath>> = BTreeMap::new();
        for Reason { code, path } in reasons {
            let at = path.as_ref().and_then(|path| others.binary_search_by(|other| other.path.cmp(path)).ok());
            let label = match (code, at.map(|at| &others[at])) {
                (ReasonCode::Conflict, Some(other)) => format!("conflicts with {}", authors(other, "your own change")),
                (ReasonCode::Changed, Some(other)) => format!("changed since by {}", authors(other, "you")),
                _ => explain(*code).into(),
            };
            groups.entry((*code, label)).or_default().extend(path);
        }
        for ((code, label), paths) in groups {
            let label = self.paint(if code.blocks() { Tone::Bad } else { Tone::Caution }, label);
            self.line(format!("  {label}{}{}", if paths.is_empty() { "" } else { ": " }, several(&paths, most)));
        }
    }

    /// A line for each author whose changes were merged with those of a turn.
    pub fn merged_with(&mut self, others: &[OtherChange], most: usize) {
        let mut groups: BTreeMap<String, Vec<&RelPath>> = BTreeMap::new();
        for other in others {
            groups.entry(authors(other, "your own changes")).or_default().push(&other.path);
        }
        for (authors, paths) in groups {
            self.line(format!("Merged with {authors}: {}", several(&paths, most)));
        }
    }
}

pub struct Warnings(pub Vec<Warning>);

impl Show for Warnings {
    fn show(&self, out: &mut Printer) {
        out.warnings(&self.0);
    }
}
