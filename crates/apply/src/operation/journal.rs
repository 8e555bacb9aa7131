//! Journals an operation's intent and outcome, and cleans up once the outcome is recorded.

use std::time::Instant;

use neuron_model::{Leaf, Operation, OperationState, RelPath, Rescued, Result};
use neuron_store_db::Batch;
use parking_lot::Mutex;

use crate::files::writer::Writer;
use crate::intent::{Intent, Job};
use crate::operation::sweep::CleanUp;
use crate::operation::verify::verify;
use crate::seam::Step;

/// Adds to a batch the history that goes with an operation's record, so that both change at once.
pub type HistoryWriter<'a> = &'a (dyn Fn(&Operation, &mut Batch) -> Result<()> + Sync);

pub struct Journal<'a> {
    pub writer: Writer<'a>,
    pub write_history: HistoryWriter<'a>,
}

impl Journal<'_> {
    fn batch(&self, operation: Option<&Operation>) -> Result<Batch> {
        let mut batch = Batch::default();
        if let Some(operation) = operation {
            (self.write_history)(operation, &mut batch)?;
            batch.put(self.writer.project, &operation.id, operation);
        }
        Ok(batch)
    }

    fn commit(&self, commit: impl FnOnce() -> Result<()>) -> Result<()> {
        self.writer.fault(self.writer.step(Step::Journal, || Ok(commit()?)), "journal a write to", &RelPath::root())
    }

    pub fn write(&self, operation: Option<&Operation>, intent: Option<&Intent>) -> Result<()> {
        let mut batch = self.batch(operation)?;
        if let Some(intent) = intent {
            batch.put(self.writer.project, &intent.operation, intent);
        }
        self.commit(|| self.writer.store.commit(batch))
    }

    /// Journals the outcome, then cleans up.
    pub fn conclude(&self, intent: &Intent, jobs: &[Job], operation: &mut Operation) -> Result<CleanUp> {
        let since = Instant::now();
        if operation.state == OperationState::RecoveryRequired {
            self.note_emptied(jobs, operation);
        }
        if let Err(fault) = self.write(Some(operation), None) {
            // With nothing written, temporaries can go although the journal is out of order.
            if !intent.writing {
                let _ = self.writer.sweep(intent, jobs, operation.state, since, &|_, _| Ok(()));
            }
            return Err(fault);
        }
        // The outcome stands whatever happens now.
        Ok(self.clean_up(intent, jobs, operation, since).unwrap_or(CleanUp::Pending))
    }

    /// Notes each file that was moved aside and has nothing in its place. After the sweep, nothing else would tell
    /// that from a file which the person deleted.
    fn note_emptied(&self, jobs: &[Job], operation: &mut Operation) {
        // A path that cannot be inspected counts as empty: the note has an effect only while nothing is there.
        let is_emptied = |job: &&Job| {
            job.replaces_leaf()
                && !matches!(self.writer.stamp(&job.aside), Ok(None))
                && !matches!(self.writer.stamp(&job.action.path), Ok(Some(_)))
        };
        operation.emptied.extend(jobs.iter().filter(is_emptied).map(|job| job.action.path.clone()));
        operation.emptied.sort();
        operation.emptied.dedup();
    }

    fn clean_up(&self, intent: &Intent, jobs: &[Job], operation: &mut Operation, since: Instant) -> Result<CleanUp> {
        let state = operation.state;
        let shared = Mutex::new(&mut *operation);
        let swept = self.writer.sweep(intent, jobs, state, since, &|path, leaf| {
            let mut operation = shared.lock();
            add_rescue(&mut operation, path, leaf);
            self.write(Some(&operation), None)
        })?;
        if swept == CleanUp::Pending {
            return Ok(CleanUp::Pending);
        }
        self.writer.lock_dirs(intent, jobs, state)?;
        if state == OperationState::Committed {
            operation.verification = Some(verify(self.writer.root, operation));
        }
        // Without this sync, a power cut could bring back a temporary that no intent names.
        self.writer.sync_dirs(jobs)?;
        let mut batch = self.batch(Some(operation))?;
        batch.delete::<Intent>(self.writer.project, &intent.operation);
        self.commit(|| self.writer.store.commit_lazily(batch)).map(|()| CleanUp::Done)
    }
}

/// Records a rescued save under `path`, or under `path~2` and so on if other content has that name.
fn add_rescue(operation: &mut Operation, path: &RelPath, leaf: Leaf) {
    let numbered = (2..).map(|n| path.parent().join(&[path.name(), format!("~{n}").as_bytes()].concat()));
    for path in std::iter::once(path.clone()).chain(numbered) {
        match operation.rescued.iter().find(|rescued| rescued.path == path) {
            Some(earlier) if earlier.leaf == leaf => return,
            Some(_) => {}
            None => {
                operation.dismissed = false;
                operation.rescued.push(Rescued { path, leaf });
                return;
            }
        }
    }
}
