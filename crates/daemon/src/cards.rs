//! A thread's turns in brief, for a timeline.

use neuron_model::api::{Card, CardsDoc, ListCards, StackStep, TurnDoc};
use neuron_model::{Action, Change, Content, Operation, RelPath, Result, ThreadName, Turn};
use neuron_planner::count_lines;
use rayon::prelude::*;

use crate::Answer;
use crate::book::{Book, Cell, cell_key};
use crate::service::Service;

const CARDS: usize = 20;
const CHANGES: usize = 10;
const REASONS: usize = 20;

impl Book<'_> {
    fn card(&self, mut turn: Turn) -> Card {
        let count = turn.changes.len();
        turn.changes.truncate(CHANGES);
        turn.reasons.truncate(REASONS);
        turn.proposal.unsaved.retain(|path| turn.changes.iter().any(|change| change.path == *path));
        let lines = |Change { path, from, .. }: &Change| {
            let leaf = |tree, path: &RelPath| Some(self.store.entry(tree, path).ok()?.and_then(|entry| entry.leaf()));
            let (expected, target) = (leaf(turn.base, from.as_ref().unwrap_or(path))?, leaf(turn.result, path)?);
            count_lines(self.store, &Action { path: path.clone(), expected, target }).ok()?
        };
        // Damage shows when the turn is reviewed.
        let lines = turn.changes.iter().map(|change| if turn.expired { None } else { lines(change) }).collect();
        Card { turn: TurnDoc::from(turn), count, lines }
    }

    fn stack_step(&self, thread: &ThreadName, cell: u64) -> Result<StackStep> {
        let Cell(id) = self.named(cell_key(thread, cell).as_str())?;
        let Operation { verb, history, .. } = self.named(&id)?;
        Ok(StackStep { operation: id, verb, turns: history.marks })
    }
}

impl Service {
    pub fn list_cards(&self, ListCards { place, thread: name, before }: ListCards) -> Answer<CardsDoc> {
        let book = self.read(&place)?.1;
        let thread = book.thread(&name)?;
        let is_on = book.lineage(&name, thread.branch)?;
        let is_wanted = |turn: &Turn| is_on(turn) && before.is_none_or(|before| turn.id < before);
        let turns = book.all::<Turn>().filter(|turn| turn.as_ref().map_or(true, is_wanted));
        let mut turns = turns.take(CARDS + 1).collect::<Result<Vec<_>>>()?;
        let more = turns.drain(CARDS.min(turns.len())..).len() > 0;
        let step =
            |cell: Option<u64>| cell.filter(|&cell| cell < thread.depth).map(|cell| book.stack_step(&name, cell));
        Ok(CardsDoc {
            cards: turns.into_par_iter().map(|turn| book.card(turn)).collect(),
            more,
            undo: step(thread.cursor.checked_sub(1)).transpose()?,
            redo: step(Some(thread.cursor)).transpose()?,
        })
    }
}
