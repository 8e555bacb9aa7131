//! One operation from intent to clean-up, and what is journalled when.

use std::time::Instant;

use neuron_model::{Fault, Leaf, Operation, OperationState, Reason, ReasonCode, RelPath, Rescued, Result, Route};
use neuron_store_db::Batch;
use parking_lot::Mutex;

use crate::backward::Leftovers;
use crate::intent::{Intent, Job, UNLOCKED, dirs_written};
use crate::leaf::Halt;
use crate::{Site, Step, check, verify};

/// Adds to a batch the history that goes with an operation's record, so that both change at once.
pub type Chronicle<'a> = &'a (dyn Fn(&Operation, &mut Batch) -> Result<()> + Sync);

#[derive(Debug)]
pub enum ApplyError {
    /// These paths are not as expected. Nothing was written or journalled.
    Stale(Vec<RelPath>),
    /// Nothing was written.
    Fault(Fault),
    /// The project may have been written, and the journal could not record how it ended. [`crate::recover`] will.
    Unsettled(Fault),
}

/// Carries out `operation`, whose receipts say what to write, and leaves its outcome in it. Returns whether the
/// intent was closed; if not, [`crate::recover`] finishes the clean-up later.
pub fn apply(site: Site<'_>, operation: &mut Operation, chronicle: Chronicle<'_>) -> Result<bool, ApplyError> {
    apply_with(site, operation, chronicle, &|_| Handed::Landed)
}

/// What became of the actions that go through an editor.
pub enum Handed {
    Landed,
    /// None was made, because of this path.
    Refused(RelPath),
    /// Some may have been.
    Torn,
}

/// As [`apply`]. If some receipts are not for the disk, `hand_over` makes those actions and corrects the receipts.
///
/// That comes after all that can fail harmlessly, and before any path is touched. Typing is far likelier to race an
/// operation than a save is, and this way it leaves nothing to put back. Nothing is ever taken out of a buffer again, so
/// a later failure ends in `recovery_required`.
pub fn apply_with(
    site: Site<'_>,
    operation: &mut Operation,
    chronicle: Chronicle<'_>,
    hand_over: &dyn Fn(&mut Operation) -> Handed,
) -> Result<bool, ApplyError> {
    let mut intent = Intent::new(operation.id, operation.actions_where(|receipt| receipt.route == Route::Disk));
    match check(site, &operation.actions_where(|receipt| receipt.saved)).map_err(ApplyError::Fault)? {
        stale if stale.is_empty() => {}
        stale => return Err(ApplyError::Stale(stale)),
    }
    intent.owners = site.choose_owners(&intent.actions).map_err(ApplyError::Fault)?;
    let jobs = intent.jobs();
    let modes = dirs_written(&jobs).into_iter().filter_map(|dir| site.dir_mode(&dir).map(|mode| (dir, mode)));
    intent.locked = modes.filter(|(_, mode)| mode & UNLOCKED != UNLOCKED).collect();
    let journal = Journal { site, chronicle };
    journal.write(Some(operation), Some(&intent)).map_err(ApplyError::Fault)?;

    let mut moved = vec![false; jobs.len()];
    let written = site.prepare(&intent, &jobs).and_then(|()| {
        let has_editor = intent.actions.len() < operation.receipts.len();
        if has_editor {
            intent.handed = true;
            journal.write(None, Some(&intent)).inspect_err(|_| intent.handed = false)?;
            match hand_over(operation) {
                Handed::Landed => {}
                Handed::Refused(path) => {
                    intent.handed = false;
                    return Err(Halt::Changed(path));
                }
                Handed::Torn => return Ok(None),
            }
        }
        intent.writing = true;
        journal.write(has_editor.then_some(operation), Some(&intent))?;
        site.write(&jobs, &mut moved).map(Some)
    });
    match written {
        Ok(None) => {
            operation.state = OperationState::RecoveryRequired;
            operation.reasons.push(Reason::general(ReasonCode::Editor));
        }
        Ok(Some(mut stayed)) => {
            stayed.sort();
            operation.receipts.retain(|receipt| stayed.binary_search(&receipt.action.path).is_err());
            operation.state = OperationState::Committed;
        }
        Err(halt) => {
            let left = if moved.contains(&true) { site.roll_back(&jobs, &moved) } else { Leftovers::default() };
            record_rollback(operation, &intent, Some(halt), left);
        }
    }
    journal.conclude(&intent, &jobs, operation).map_err(ApplyError::Unsettled)
}

pub fn record_rollback(operation: &mut Operation, intent: &Intent, halt: Option<Halt>, left: Leftovers) {
    // The save that stopped the operation is simply the person's. A save on top of another of our writes has kept a
    // part of the operation in the project, and what happens to the rest is theirs to decide.
    let raced = |path: &RelPath| matches!(&halt, Some(Halt::Changed(first)) if first == path);
    let whole = !intent.handed && left.fault.is_none() && left.changed.iter().all(raced);
    operation.state = if whole { OperationState::RolledBack } else { OperationState::RecoveryRequired };
    operation.reasons =
        left.changed.iter().filter(|path| !raced(path)).map(|path| Reason::at(ReasonCode::Changed, path)).collect();
    operation.skipped.extend(left.changed.iter().filter(|path| raced(path)).cloned());
    operation.failure = left.fault.map(|fault| fault.to_string());
    match halt {
        Some(Halt::Changed(path)) => operation.reasons.insert(0, Reason::at(ReasonCode::Changed, &path)),
        Some(Halt::Busy(path)) => operation.reasons.insert(0, Reason::at(ReasonCode::Busy, &path)),
        Some(Halt::Fault(fault)) => operation.failure = Some(fault.to_string()),
        None => {}
    }
}

pub struct Journal<'a> {
    pub site: Site<'a>,
    pub chronicle: Chronicle<'a>,
}

impl Journal<'_> {
    fn batch(&self, operation: Option<&Operation>) -> Result<Batch> {
        let mut batch = Batch::default();
        if let Some(operation) = operation {
            (self.chronicle)(operation, &mut batch)?;
            batch.put(self.site.project, &operation.id, operation);
        }
        Ok(batch)
    }

    fn commit(&self, commit: impl FnOnce() -> Result<()>) -> Result<()> {
        self.site.fault(self.site.step(Step::Journal, || Ok(commit()?)), "journal a write to", &RelPath::root())
    }

    fn write(&self, operation: Option<&Operation>, intent: Option<&Intent>) -> Result<()> {
        let mut batch = self.batch(operation)?;
        if let Some(intent) = intent {
            batch.put(self.site.project, &intent.operation, intent);
        }
        self.commit(|| self.site.store.commit(batch))
    }

    /// Journals the outcome, then cleans up. Returns whether the intent was closed.
    pub fn conclude(&self, intent: &Intent, jobs: &[Job], operation: &mut Operation) -> Result<bool> {
        let since = Instant::now();
        if operation.state == OperationState::RecoveryRequired {
            self.note_emptied(jobs, operation);
        }
        if let Err(fault) = self.write(Some(operation), None) {
            // With nothing written, temporaries can go although the journal is out of order.
            if !intent.writing {
                let _ = self.site.sweep(intent, jobs, operation.state, since, &|_, _| Ok(()));
            }
            return Err(fault);
        }
        // The outcome stands whatever happens now.
        Ok(self.clean_up(intent, jobs, operation, since).unwrap_or(false))
    }

    /// Notes each file that was moved aside and has nothing in its place. After the sweep, nothing else would tell
    /// that from a file which the person deleted.
    fn note_emptied(&self, jobs: &[Job], operation: &mut Operation) {
        // A path that cannot be inspected counts as empty: the note has an effect only while nothing is there.
        let is_emptied = |job: &&Job| {
            job.replaces_leaf()
                && !matches!(self.site.stamp(&job.aside), Ok(None))
                && !matches!(self.site.stamp(&job.action.path), Ok(Some(_)))
        };
        operation.emptied.extend(jobs.iter().filter(is_emptied).map(|job| job.action.path.clone()));
        operation.emptied.sort();
        operation.emptied.dedup();
    }

    fn clean_up(&self, intent: &Intent, jobs: &[Job], operation: &mut Operation, since: Instant) -> Result<bool> {
        let (state, shared) = (operation.state, Mutex::new(&mut *operation));
        let swept = self.site.sweep(intent, jobs, state, since, &|path, leaf| {
            let mut operation = shared.lock();
            add_rescue(&mut operation, path, leaf);
            self.write(Some(&operation), None)
        })?;
        if !swept {
            return Ok(false);
        }
        self.site.lock_dirs(intent, jobs, state)?;
        if state == OperationState::Committed {
            operation.verification = Some(verify(self.site.root, operation));
        }
        // Or a power cut could bring back a temporary that no intent names.
        self.site.sync_dirs(jobs)?;
        let mut batch = self.batch(Some(operation))?;
        batch.delete::<Intent>(self.site.project, &intent.operation);
        self.commit(|| self.site.store.commit_lazily(batch)).map(|()| true)
    }
}

fn add_rescue(operation: &mut Operation, path: &RelPath, leaf: Leaf) {
    let numbered = (2..).map(|n| path.parent().join(&[path.name(), format!("~{n}").as_bytes()].concat()));
    for path in std::iter::once(path.clone()).chain(numbered) {
        match operation.rescued.iter().find(|rescued| rescued.path == path) {
            Some(earlier) if earlier.leaf == leaf => return,
            Some(_) => {}
            None => {
                operation.dismissed = false;
                return operation.rescued.push(Rescued { path, leaf });
            }
        }
    }
}
