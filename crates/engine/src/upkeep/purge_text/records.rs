//! Rewrites a project's records without a secret.
//!
//! A record is rewritten as the MessagePack that it is stored as. So no field with text or a hash is overlooked, nor is one
//! that is added later.

use std::collections::HashSet;

use neuron_gc::{HasReferences, Reference};
use neuron_journal::{Expirable, Journal, Thread, UnsavedResolutions};
use neuron_model::{
    Fault, GitState, KeptRepository, Message, Operation, Output, Plan, Result, Snapshot, TreeId, Turn, TurnId, Warning,
    WarningCode,
};
use neuron_planner::Secret;
use neuron_store_db::{Batch, Record};
use rmpv::Value;

use super::commits::object_trees;
use super::contents::Replacements;
use crate::projects::notes::Note;

fn content_of<R: Expirable + HasReferences>(journal: Journal<'_>) -> Result<Vec<Reference>> {
    let each = journal.matching(|record: &R| !record.is_expired()).map(|record| Ok(record?.references()));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// The content that the project's records keep.
pub fn needed_content(journal: Journal<'_>) -> Result<Vec<Reference>> {
    let mut references = [
        content_of::<Turn>(journal)?,
        content_of::<Snapshot>(journal)?,
        content_of::<Operation>(journal)?,
        content_of::<Plan>(journal)?,
    ]
    .concat();
    for thread in journal.all::<Thread>() {
        let Thread { worktrees, queue, .. } = thread?;
        references.extend(worktrees.iter().map(|worktree| Reference::tree(worktree.metadata)));
        for id in queue.waiting() {
            references.extend(journal.require::<Message>(id)?.base.map(Reference::Manifest));
        }
    }
    Ok(references)
}

#[derive(Default)]
pub struct Rewritten {
    pub batch: Batch,
    /// How many pieces of text had the secret.
    pub texts: u64,
    /// The turns whose commits were only in the store, and are gone.
    pub dropped_commits: Vec<TurnId>,
}

pub struct Rewriter<'a> {
    pub secret: &'a Secret,
    pub replacements: &'a Replacements,
    /// The kept git metadata that loses its objects.
    pub with_commits: &'a HashSet<TreeId>,
}

fn cannot_rewrite(_: impl std::error::Error) -> Fault {
    // The error itself could quote the record.
    Fault::Index("the text is also a word of the store's own, so nothing was erased".into())
}

impl Rewriter<'_> {
    pub fn rewrite(&self, journal: Journal<'_>) -> Result<Rewritten> {
        let (mut done, mut dropped) = (Rewritten::default(), Vec::new());
        self.rewrite_all(journal, &mut done, |turn: &mut Turn| {
            if self.drop_commits(turn) {
                dropped.insert(0, turn.id);
            }
        })?;
        // A plan that has changed is no longer the one that the person saw.
        self.rewrite_all(journal, &mut done, |plan: &mut Plan| {
            plan.expired = true;
            plan.actions.clear();
        })?;
        self.rewrite_all::<Operation>(journal, &mut done, |_| ())?;
        self.rewrite_all::<Snapshot>(journal, &mut done, |_| ())?;
        self.rewrite_all::<Message>(journal, &mut done, |_| ())?;
        self.rewrite_all::<Output>(journal, &mut done, |_| ())?;
        self.rewrite_all::<Thread>(journal, &mut done, |_| ())?;
        self.rewrite_all::<UnsavedResolutions>(journal, &mut done, |_| ())?;
        self.rewrite_all::<Note>(journal, &mut done, |_| ())?;
        Ok(Rewritten { dropped_commits: dropped, ..done })
    }

    /// `prepare` gets each record that has the secret or names content that had it, before it is rewritten.
    fn rewrite_all<R: Record>(
        &self,
        journal: Journal<'_>,
        done: &mut Rewritten,
        mut prepare: impl FnMut(&mut R),
    ) -> Result<()> {
        let encode = |record: &R| {
            let bytes = rmp_serde::to_vec_named(record).map_err(cannot_rewrite)?;
            rmpv::decode::read_value(&mut &bytes[..]).map_err(cannot_rewrite)
        };
        for found in journal.store().descending::<R>(journal.project(), b"") {
            let (key, mut record) = found?;
            let before = encode(&record)?;
            if self.masked(before.clone(), &mut done.texts) != before {
                prepare(&mut record);
                let bytes = rmp_serde::to_vec(&self.masked(encode(&record)?, &mut 0)).map_err(cannot_rewrite)?;
                done.batch.replace(
                    journal.project(),
                    &key,
                    &rmp_serde::from_slice::<R>(&bytes).map_err(cannot_rewrite)?,
                );
            }
        }
        Ok(())
    }

    /// Adds the number of texts that had the secret to `texts`.
    fn masked(&self, value: Value, texts: &mut u64) -> Value {
        let mut mask = |bytes: &[u8]| {
            *texts += u64::from(self.secret.is_in(bytes));
            self.secret.masked(bytes)
        };
        match value {
            Value::String(text) => String::from_utf8_lossy(&mask(text.as_bytes())).into(),
            Value::Binary(bytes) => {
                let hash = bytes[..].try_into().ok().and_then(|hash| self.replacements.of_hash(hash));
                Value::Binary(hash.map_or_else(|| mask(&bytes), Into::into))
            }
            Value::Array(items) => items.into_iter().map(|item| self.masked(item, texts)).collect(),
            Value::Map(fields) => {
                Value::Map(fields.into_iter().map(|(name, field)| (name, self.masked(field, texts))).collect())
            }
            other => other,
        }
    }

    /// Gives up the turn's git work that can no longer be applied without its objects. Returns whether there was any.
    fn drop_commits(&self, turn: &mut Turn) -> bool {
        let is_lost = |kept: &mut KeptRepository| {
            kept.work.state == GitState::Kept && object_trees(kept).any(|tree| self.with_commits.contains(&tree))
        };
        let has_lost_any = turn.git.extract_if(.., is_lost).count() > 0;
        if has_lost_any {
            let message = "The turn's git commits had text that was purged, so they were dropped. Its files are kept.";
            turn.warnings.push(Warning::new(WarningCode::CommitsPurged, message, Vec::new()));
        }
        has_lost_any
    }
}
