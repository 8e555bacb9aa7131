//! Several tries at one task, in columns.

use neuron_model::api::{AttemptsDoc, TurnDoc};
use neuron_model::{TurnState, printable};
use unicode_width::UnicodeWidthStr;

use super::turn::{tally, tone};
use crate::render::printer::{Printer, Show, Tone};
use crate::render::words;

const NARROWEST_COLUMN: usize = 32;
const WIDTH_WITHOUT_TERMINAL: usize = 120;
/// How many lines of each patch are shown.
const PATCH_LINES: usize = 40;
const SEPARATOR: &str = " │ ";

pub struct Comparison<'a> {
    pub attempts: &'a AttemptsDoc,
    /// The start of each turn's patch.
    pub patches: &'a [String],
}

type Cell = (Option<Tone>, String);

fn check_verdict(turn: &TurnDoc) -> Cell {
    match turn.checks.iter().rfind(|run| run.current) {
        None => (Some(Tone::Faint), "not checked".into()),
        Some(run) if run.exit_code == 0 => (Some(Tone::Good), "check passed".into()),
        Some(run) => (Some(Tone::Bad), format!("check failed with {}", run.exit_code)),
    }
}

/// The lines of a patch that say what changed, without git's other headers.
fn patch_cells(patch: &str) -> Vec<Cell> {
    let (mut cells, mut in_header) = (Vec::new(), false);
    for line in patch.lines() {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let text = printable(line.replace('\t', "    ").as_bytes());
        match line.bytes().next() {
            _ if line.starts_with("diff ") => {
                cells.push((Some(Tone::Strong), text.rsplit_once(" b/").map_or(&*text, |(_, name)| name).into()));
            }
            _ if in_header => {}
            Some(b'@') => cells.push((Some(Tone::Command), text)),
            Some(b'+') => cells.push((Some(Tone::Good), text)),
            Some(b'-') => cells.push((Some(Tone::Bad), text)),
            _ => cells.push((None, text)),
        }
    }
    if cells.len() > PATCH_LINES {
        cells.truncate(PATCH_LINES);
        cells.push((Some(Tone::Faint), "…".into()));
    }
    cells
}

/// `text`, cut or padded to take exactly `width` columns of a terminal.
fn fitted(text: &str, width: usize) -> String {
    let line = words::cut(text, width);
    format!("{line}{}", " ".repeat(width.saturating_sub(line.width())))
}

impl Comparison<'_> {
    fn column(&self, turn: &TurnDoc, patch: &str) -> Vec<Cell> {
        let number = turn.attempt.map_or(0, |attempt| attempt.number as usize);
        let provider = self.attempts.providers.get(number.wrapping_sub(1)).map(|name| printable(name.as_bytes()));
        let failed = turn.exit_code.filter(|&status| status != 0).map(|status| format!(", exited with {status}"));
        let mut cells = vec![
            (Some(Tone::Strong), format!("Try {number}: {} {}", turn.id, provider.unwrap_or_default())),
            (Some(tone(turn.state)), words::name(turn.state) + &failed.unwrap_or_default()),
            check_verdict(turn),
            (None, tally(&turn.changes)),
            (None, String::new()),
        ];
        cells.extend(patch_cells(patch));
        cells
    }
}

impl Show for Comparison<'_> {
    fn show(&self, out: &mut Printer) {
        let turns = &self.attempts.turns;
        let columns: Vec<_> = turns.iter().zip(self.patches).map(|(turn, patch)| self.column(turn, patch)).collect();
        let gap = SEPARATOR.chars().count();
        let room = out.width.unwrap_or(WIDTH_WITHOUT_TERMINAL).max(NARROWEST_COLUMN) + gap;
        let abreast = (room / (NARROWEST_COLUMN + gap)).clamp(1, columns.len().max(1));
        for group in columns.chunks(abreast) {
            for row in 0..group.iter().map(Vec::len).max().unwrap_or(0) {
                let cell = |column: &Vec<Cell>| {
                    let (tone, text) = column.get(row).cloned().unwrap_or_default();
                    let text = fitted(&text, room / abreast - gap);
                    tone.map_or(text.clone(), |tone| out.paint(tone, text))
                };
                out.line(group.iter().map(cell).collect::<Vec<_>>().join(SEPARATOR));
            }
            out.line("");
        }
        let waiting: Vec<_> =
            turns.iter().filter(|turn| matches!(turn.state, TurnState::Held | TurnState::Draft)).collect();
        if let Some(best) = waiting.iter().find(|turn| turn.tested).or(waiting.first()) {
            out.suggest("To see all of one", format!("diff {}", best.id));
            out.suggest("To see what it printed", format!("output {}", best.id));
            out.suggest("To apply one, and reject the others", format!("accept {}", best.id));
        }
    }
}
