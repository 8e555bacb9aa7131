//! Keeps the project's hidden files out of a turn's manifests and its scratch.

use neuron_journal::Thread;
use neuron_model::{Found, Policy, RelPath, Result, TreeId, Turn, Warning, WarningCode};
use neuron_planner::{diff, edit_tree};
use neuron_store_db::Store;
use neuron_worktree::{HiddenPaths, Scan};

/// `scan` as a turn with this policy is to see it.
pub fn without_hidden(store: &Store, policy: &Policy, scan: &Scan) -> Result<Scan> {
    Ok(HiddenPaths::of(policy).take_out_of(store, scan)?.0)
}

/// Whether a turn with the `earlier` policy cannot have read anything that `policy` hides by name.
pub fn hid_as_much(earlier: &Policy, policy: &Policy) -> bool {
    policy.hide.iter().all(|entry| earlier.hide.contains(entry))
}

/// The paths among a thread's `scratch` that must go before it is shown to a turn. If earlier turns could read what is now
/// hidden, any of them may hold a copy.
pub fn scratch_to_drop(hidden: &HiddenPaths, thread: &mut Thread, scratch: &[RelPath]) -> Vec<RelPath> {
    let hidden_before = std::mem::replace(&mut thread.hidden, hidden.patterns().to_vec());
    if hidden.patterns().iter().all(|pattern| hidden_before.contains(pattern)) {
        return scratch.iter().filter(|path| hidden.hides(path, true)).cloned().collect();
    }
    thread.dropped.extend_from_slice(scratch);
    scratch.to_vec()
}

/// Takes what a captured turn has written to hidden paths out of its result, and says so. It began from `start`.
pub fn leave_out_hidden_writes(store: &Store, turn: &mut Turn, start: TreeId) -> Result<()> {
    let hidden = HiddenPaths::of(&turn.origin.policy);
    if hidden.is_empty() {
        return Ok(());
    }
    let mut created = diff(store, start, turn.result)?;
    created.retain(|delta| {
        delta.from == Found::Absent
            && hidden.hides(&delta.path, delta.to.is_dir())
            && !hidden.hides(&delta.path.parent(), true)
    });
    let edits: Vec<_> = created.into_iter().map(|delta| (delta.path, Found::Absent)).collect();
    turn.result = edit_tree(store, Some(turn.result), &edits)?;

    let mut paths: Vec<_> = turn.scratch.extract_if(.., |path| hidden.hides(path, true)).collect();
    paths.extend(edits.into_iter().map(|(path, _)| path));
    paths.sort();
    if !paths.is_empty() {
        let message = "The turn's policy hides these paths, so what it wrote there is dropped:";
        turn.warnings.push(Warning::new(WarningCode::WroteHidden, message, paths));
    }
    Ok(())
}
