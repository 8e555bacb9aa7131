//! How many lines a patch changes in each file.

use neuron_model::api::{DiffStatDoc, FileStat, Lines};
use unicode_width::UnicodeWidthStr;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::count;

const LONGEST_BAR: u64 = 24;
/// A longer name pushes only its own line's numbers to the right.
const NAME_COLUMN: usize = 44;

impl Show for DiffStatDoc {
    fn show(&self, out: &mut Printer) {
        let name = |FileStat { path, from, .. }: &FileStat| match from {
            Some(from) => format!("{from} -> {path}"),
            None => path.to_string(),
        };
        let sides = |Lines { added, removed }| [added, removed].map(u64::from);
        let all: Vec<_> = self.files.iter().filter_map(|file| file.lines.map(sides)).collect();
        let most = all.iter().map(|[added, removed]| added + removed).max().unwrap_or(0);
        let column = self.files.iter().map(|file| name(file).width()).max().unwrap_or(0).min(NAME_COLUMN);
        let bar = |sign: &str, lines: u64| sign.repeat((lines * LONGEST_BAR).div_ceil(most.max(LONGEST_BAR)) as usize);
        for file in &self.files {
            let amount = match file.lines.map(sides) {
                Some([added, removed]) => format!(
                    "{:>2$} {}",
                    added + removed,
                    out.paint(Tone::Good, bar("+", added)) + &out.paint(Tone::Bad, bar("-", removed)),
                    most.to_string().len()
                ),
                None => out.paint(Tone::Faint, if file.from.is_some() { "renamed" } else { "not text" }),
            };
            let name = name(file);
            out.line(format!(" {name}{} | {amount}", " ".repeat(column.saturating_sub(name.width()))));
        }
        let [added, removed] = [0, 1].map(|side| all.iter().map(|lines| lines[side]).sum::<u64>());
        out.line(format!(" {}, +{added} -{removed}", count(self.files.len(), "file")));
    }
}
