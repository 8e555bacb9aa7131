//! Requests about a turn that is still running.

use std::time::SystemTime;

use neuron_model::api::{Annotate, Glimpse, Peek, PeekDoc, RecordCheck, TurnDoc};
use neuron_model::{Content, Entry, Found, Result, TestRun, TreeId, Turn};
use neuron_planner::{diff, edit_tree, summarise};

use crate::Answer;
use crate::book::{Book, Durability};
use crate::briefing::cut;
use crate::project::Locked;
use crate::service::Service;

const PATCH_ROOM: usize = 64 << 10;
const LONGEST_MESSAGE: usize = 64 << 10;
const LONGEST_ANSWER: usize = 4 << 10;

impl Service {
    pub fn annotate(&self, Annotate { place, turn, placeholders, more, answer }: Annotate) -> Answer<()> {
        self.with_lock(&place, |locked| {
            let mut turn = locked.running(turn)?;
            turn.origin.placeholders.extend(placeholders);
            if let Some(more) = more {
                turn.message = cut(&format!("{}\n\n{more}", turn.message), LONGEST_MESSAGE);
            }
            if let Some((conversation, answer)) = turn.origin.conversation.as_mut().zip(answer) {
                conversation.answer = cut(&answer, LONGEST_ANSWER);
            }
            Ok(locked.save(Durability::Lazy, &turn)?)
        })
    }

    pub fn peek(&self, Peek { place, turn }: Peek) -> Answer<PeekDoc> {
        self.with_lock(&place, |locked| {
            let turn = locked.running(turn)?;
            let glimpse = locked.glimpse(&turn)?;
            let deltas = diff(locked.store, turn.base, glimpse.manifest)?;
            Ok(PeekDoc { glimpse, changes: summarise(&deltas), patch: locked.short_patch(&deltas, PATCH_ROOM) })
        })
    }

    pub fn record_check(
        &self,
        RecordCheck { place, turn, before, command, exit_code }: RecordCheck,
    ) -> Answer<TurnDoc> {
        self.with_lock(&place, |locked| {
            let mut turn = locked.running(turn)?;
            let (changed_inputs, ended) = (locked.glimpse(&turn)? != before, SystemTime::now().into());
            turn.proposal.record(TestRun { command, manifest: before.manifest, exit_code, changed_inputs, ended });
            locked.save(Durability::Lazy, &turn)?;
            Ok(turn.into())
        })
    }
}

impl Locked<'_> {
    fn glimpse(&mut self, turn: &Turn) -> Answer<Glimpse> {
        self.flush_workspace(turn.id)?;
        let sealed = self.view(&turn.thread)?.peek(turn.origin.start.unwrap_or(turn.base))?;
        Ok(Glimpse { manifest: self.without_placeholders(turn, sealed.result)?, mark: sealed.written.0 })
    }
}

impl Book<'_> {
    /// `result` without the mount points that the agent's own sandbox left: those of its known paths that are new, and
    /// are an empty directory or an empty read-only file.
    pub fn without_placeholders(&self, turn: &Turn, mut result: TreeId) -> Result<TreeId> {
        let (start, mut paths) = (turn.origin.start.unwrap_or(turn.base), turn.origin.placeholders.clone());
        paths.sort();
        // What lies in a directory goes before it.
        for path in paths.into_iter().rev() {
            let is_blank = match self.store.entry(result, &path)? {
                Some(Entry::File { size, mode, .. }) => size == 0 && mode & 0o222 == 0,
                Some(Entry::Dir { tree, .. }) => self.store.tree(tree)?.entries().is_empty(),
                _ => false,
            };
            if is_blank && self.store.entry(start, &path)?.is_none() {
                result = edit_tree(self.store, Some(result), &[(path, Found::Absent)])?;
            }
        }
        Ok(result)
    }
}
