//! Announces the scratch that a thread has lost, and keeps the records of rejections true to what is left.

use neuron_journal::{Durability, Journal, Thread};
use neuron_model::{Bytes, RelPath, Result, ScratchUndo, ThreadName, Turn, Warning, WarningCode};
use neuron_workspace::Workspace;

/// Where a workspace has scratch.
#[derive(Default)]
pub struct ScratchPlaces {
    /// The topmost ignored paths, sorted.
    pub in_project: Vec<RelPath>,
    /// The borrowed directories outside the project.
    pub outside: Vec<Bytes>,
}

impl ScratchPlaces {
    pub fn of(workspace: &dyn Workspace) -> Self {
        Self { in_project: workspace.scratch_paths(), outside: workspace.cache_scratch_dirs() }
    }
}

/// Has `turn` warn of the scratch that its thread has lost since its last turn began.
pub fn warn_of_dropped_scratch(thread: &mut Thread, turn: &mut Turn) {
    let causes =
        "the thread was idle for long, a secret was purged, the project has moved or the kind of workspace has changed";
    let mut paths = std::mem::take(&mut thread.dropped);
    paths.sort();
    paths.dedup();
    if !paths.is_empty() {
        let message = format!(
            "The thread has dropped what earlier turns wrote to these ignored paths, because you have changed them, \
             {causes}. It sees your files there:"
        );
        turn.warnings.push(Warning::new(WarningCode::ScratchDropped, message, paths));
    }
    turn.origin.dropped_outside = std::mem::take(&mut thread.dropped_outside).into_iter().collect();
    if let Some(dirs) = dropped_outside(turn) {
        let message = format!(
            "The thread has dropped what earlier turns wrote in {dirs}, because you have changed one of the same files, \
             this turn does not borrow the directory, {causes}."
        );
        turn.warnings.push(Warning::new(WarningCode::ScratchDropped, message, Vec::new()));
    }
}

/// The paths of the warning that [`warn_of_dropped_scratch`] gave to a turn that has not been rejected.
pub fn dropped_before(turn: &Turn) -> impl Iterator<Item = &RelPath> {
    let warnings = turn.warnings.iter().filter(|warning| warning.code == WarningCode::ScratchDropped);
    warnings.flat_map(|warning| &warning.paths)
}

/// The directories outside the project that [`warn_of_dropped_scratch`] has named, as a list for a sentence.
pub fn dropped_outside(turn: &Turn) -> Option<String> {
    let dirs: Vec<_> = turn.origin.dropped_outside.iter().map(ToString::to_string).collect();
    (!dirs.is_empty()).then(|| dirs.join(", "))
}

/// Leaves the warnings of a turn that is being forgotten to the thread's next turn.
pub fn warn_again(thread: &mut Thread, forgotten: &Turn) {
    thread.dropped.extend(dropped_before(forgotten).cloned());
    thread.dropped_outside.extend(forgotten.origin.dropped_outside.iter().cloned());
}

/// The thread's turns whose writes may still be taken out of its scratch.
fn turns_to_take_back(journal: Journal<'_>, thread: &ThreadName) -> Result<Vec<Turn>> {
    let mut turns = journal.pending()?;
    turns.retain(|turn| turn.thread == *thread);
    for id in journal.thread(thread)?.rejected {
        turns.push(journal.require(&id)?);
    }
    Ok(turns)
}

/// Frees the earlier versions of large scratch files that no rejection, past or to come, will put back.
pub fn release_kept_files(journal: Journal<'_>, thread: &ThreadName, workspace: &dyn Workspace) -> Result<()> {
    workspace.release_kept_files(&|| {
        let turns = turns_to_take_back(journal, thread)?;
        let undos = turns.iter().filter_map(|turn| turn.proposal.scratch_undo.as_ref());
        Ok(undos.flat_map(ScratchUndo::kept_files).map(|(_, file)| file.number).collect())
    })
}

/// Sees to it that no rejection, past or to come, puts back scratch that has been cleared at `paths`.
pub fn forget_cleared_scratch(journal: Journal<'_>, thread: &ThreadName, paths: &[RelPath]) -> Result<()> {
    let is_cleared = |path: &RelPath| paths.iter().any(|other| path.is_within(other) || other.is_within(path));
    for mut turn in turns_to_take_back(journal, thread)? {
        if let Some(undo) = &mut turn.proposal.scratch_undo
            && undo.paths().any(is_cleared)
        {
            undo.steps.retain(|(path, _)| !is_cleared(path));
            undo.lost.retain(|path| !is_cleared(path));
            journal.save_turn(Durability::Lazy, &turn)?;
        }
    }
    Ok(())
}

/// Records that the thread has lost all of its scratch. Its next turn warns of that.
pub fn note_lost_scratch(journal: Journal<'_>, thread: &ThreadName, lost: ScratchPlaces) -> Result<()> {
    forget_cleared_scratch(journal, thread, &[RelPath::root()])?;
    if lost.in_project.is_empty() && lost.outside.is_empty() {
        return Ok(());
    }
    journal.write(Durability::Lazy, |edit| {
        edit.update_thread(thread, |record| {
            record.dropped.extend(lost.in_project);
            record.dropped_outside.extend(lost.outside);
        })
    })
}
