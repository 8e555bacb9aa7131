//! Conflicts, each with what its lines were and what each side made of them.

use neuron_model::api::{ConflictDoc, ConflictsDoc, MergeRegion};
use neuron_model::{OtherChange, RelPath, TurnId};
use neuron_planner::changed_words;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{count, printable_line};

/// How much of a turn's conflicts is shown.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub files: usize,
    /// For each file.
    pub hunks: usize,
    /// For each side of a hunk.
    lines: usize,
    /// The unchanged lines above and below a hunk.
    context: usize,
}

impl Extent {
    pub const SUMMARY: Self = Self { files: 3, hunks: 2, lines: 6, context: 1 };
    pub const DETAILS: Self = Self { files: 20, hunks: 20, lines: 40, context: 2 };
    pub const ALL: Self = Self { files: usize::MAX, hunks: usize::MAX, lines: usize::MAX, context: 3 };
}

#[derive(Default)]
pub struct Conflicts {
    /// `None` if the conflicts were not looked up.
    pub turn: Option<TurnId>,
    pub list: ConflictsDoc,
    /// The first of the listed files, as far as they can be given as text.
    pub files: Vec<ConflictDoc>,
    pub extent: Extent,
}

/// One conflict within a file.
pub struct Hunk<'a> {
    path: &'a RelPath,
    /// Counted in the merged file, with the person's side of each conflict.
    line: usize,
    above: &'a [u8],
    /// The lines as they were, as the person has them and as the turn has them.
    pub sides: [&'a [u8]; 3],
    below: &'a [u8],
    labels: [String; 3],
    extent: Extent,
}

fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Each line as a terminal may get it, and ended by a newline.
fn printable_text<'a>(lines: impl Iterator<Item = &'a [u8]>) -> String {
    let bare = |line: &'a [u8]| line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    lines.map(|line| printable_line(bare(line)) + "\n").collect()
}

impl Conflicts {
    /// What to call the side of a file that is in the project.
    pub fn author(&self, path: &RelPath) -> String {
        match self.list.other_changes.iter().find(|other| other.path == *path) {
            Some(OtherChange { turns, person: false, .. }) if turns.len() == 1 => turns[0].to_string(),
            Some(OtherChange { turns, .. }) if !turns.is_empty() => "now".into(),
            _ => "you".into(),
        }
    }

    /// Empty if a side can only be taken whole.
    pub fn hunks<'a>(&self, file: &'a ConflictDoc) -> Vec<Hunk<'a>> {
        let regions = file.regions.as_deref().filter(|_| file.unmergeable.is_none() || file.base.is_none());
        let regions = regions.unwrap_or_default();
        let merged = |at: Option<usize>| match at.and_then(|at| regions.get(at)) {
            Some(MergeRegion::Merged { text }) => &text[..],
            _ => &[],
        };
        let labels = ["was".into(), self.author(&file.path), self.turn.map(|id| id.to_string()).unwrap_or_default()];
        let (mut hunks, mut line) = (Vec::new(), 1);
        for (at, region) in regions.iter().enumerate() {
            match region {
                MergeRegion::Merged { text } => line += lines(text).count(),
                MergeRegion::Conflict { base, mine, theirs } => {
                    let (above, below, sides) = (merged(at.checked_sub(1)), merged(Some(at + 1)), [base, mine, theirs]);
                    let (sides, labels) = (sides.map(|side| &side[..]), labels.clone());
                    hunks.push(Hunk { path: &file.path, line, above, sides, below, labels, extent: self.extent });
                    line += lines(mine).count();
                }
            }
        }
        hunks
    }
}

impl Show for Hunk<'_> {
    fn show(&self, out: &mut Printer) {
        let Extent { lines: most, context, .. } = self.extent;
        let width = self.labels.iter().map(String::len).max().unwrap_or(0);
        let row = |out: &mut Printer, tone, label: &str, text: &str| {
            out.line(format!(
                "  {} {} {text}",
                out.paint(tone, format!("{label:<width$}")),
                out.paint(Tone::Faint, "|")
            ));
        };
        let unchanged = |out: &mut Printer, text: String| text.lines().for_each(|line| row(out, Tone::Faint, "", line));

        out.line("");
        out.line(out.paint(Tone::Strong, format!("{}:{}", self.path, self.line)));
        unchanged(out, printable_text(Vec::from_iter(lines(self.above).rev().take(context)).into_iter().rev()));
        let texts = self.sides.map(|side| printable_text(lines(side).take(most)));
        for (at, tone) in [Tone::Faint, Tone::Caution, Tone::Good].into_iter().enumerate() {
            let [_, words] = changed_words(&texts[0], &texts[at]);
            for line in out.paint_lines(tone, &texts[at], &words) {
                row(out, tone, &self.labels[at], &line);
            }
            let remark = match lines(self.sides[at]).count() {
                0 if at > 0 => "(deleted)".into(),
                all if all > most => format!("… and {}", count(all - most, "more line")),
                _ => continue,
            };
            row(out, tone, &self.labels[at], &out.paint(Tone::Faint, remark));
        }
        unchanged(out, printable_text(lines(self.below).take(context)));
    }
}

impl Show for Conflicts {
    fn show(&self, out: &mut Printer) {
        let (mut is_cut, mut has_shown) = (self.list.paths.len() > self.extent.files, false);
        for file in &self.files {
            let hunks = self.hunks(file);
            is_cut |= hunks.len() > self.extent.hunks;
            for hunk in hunks.iter().take(self.extent.hunks) {
                has_shown = true;
                hunk.show(out);
            }
        }
        if has_shown {
            out.line("");
        }
        if let Some(turn) = self.turn.filter(|_| is_cut) {
            out.suggest("To see every conflict", format!("diff {turn} --conflicts"));
        }
    }
}
