//! Turns that go on from a held turn or a draft: by `run --on`, in a session, or as a repair.
//!
//! The new turn has a fresh base, and its workspace starts as the old turn merged onto that. A path that does not merge
//! shows the person's version, and its change is carried along as a conflict until the new turn writes the path.

use std::collections::HashSet;
use std::fmt::Write;
use std::time::SystemTime;

use neuron_git::Repository;
use neuron_journal::Journal;
use neuron_model::lifecycle::ConflictVersion;
use neuron_model::{Action, Found, Leaf, ProjectFiles, Proposal, ReasonCode, RelPath, Result, TreeId, Turn};
use neuron_planner::{Delta, ManifestFiles, OnDivergence, diff, edit_tree, known_actions, reconcile, write_patch};
use neuron_store_db::Store;
use neuron_workspace::Workspace;
use neuron_worktree::{HiddenPaths, Scan};

use crate::base::Answer;
use crate::commits::capture::wrote_refs;
use crate::commits::showing::{disown_git_work, inherit_git_work};
use crate::plans::exclusions::{leave_out, left_out_of_repair};
use crate::plans::merge_rules::MergeRules;
use crate::policy::lockfiles::relock_command;
use crate::projects::locked::Locked;

/// Linux passes no single argument longer than 128 KiB, and the task takes up to half of that.
const PATCH_ROOM: usize = 16 << 10;
const INSTRUCTION_ROOM: usize = 12 << 10;
const LEFT_OUT_ROOM: usize = 3 << 10;

/// The manifest that the turn's workspace showed when the turn began.
pub fn starting_manifest(turn: &Turn) -> TreeId {
    turn.origin.start.unwrap_or(turn.base)
}

/// What the person has at `path`, as a held turn remembers it.
pub fn generation(present: &impl ProjectFiles, path: &RelPath) -> Result<ConflictVersion> {
    Ok((path.clone(), present.look(path)?.leaf().as_ref().and_then(Leaf::hash)))
}

pub struct Start {
    /// What the new turn's workspace is to show.
    pub scan: Scan,
    /// The person's content at each path that did not merge.
    pub conflicting_saves: Vec<ConflictVersion>,
}

/// Starts `turn`, whose base is `scan`, from the changes of `earlier`.
pub fn start_from(journal: Journal<'_>, earlier: &Turn, turn: &mut Turn, scan: &Scan) -> Answer<Start> {
    let store = journal.store();
    let base = ManifestFiles(store, turn.base);
    let captured = journal.captured_changes(earlier)?;
    let mut deltas = journal.with_resolutions(earlier, &captured, &base)?;
    // What the policy took from the thread's scratch is still there, and is taken again when this turn is captured.
    let Proposal { included_by_policy, included_on_request, dependencies, scratch_undo, .. } = &earlier.proposal;
    deltas.retain(|delta| !included_by_policy.contains(&delta.path));
    turn.proposal.included_by_policy.clone_from(included_by_policy);
    turn.proposal.included_on_request.clone_from(included_on_request);
    turn.proposal.dependencies.clone_from(dependencies);
    inherit_git_work(earlier, turn);
    if journal.thread(&earlier.thread)?.latest == Some(earlier.id) {
        turn.proposal.scratch_undo.clone_from(scratch_undo);
    }
    if turn.origin.is_repair {
        leave_out(journal, earlier, &captured, &mut deltas, &earlier.proposal.left_out)?;
    }
    let mut rules = MergeRules::new(store, earlier, &captured, &base, || Ok(turn.base))?;
    // A change that does not merge is carried as the turn made it, so that the next turn can make its rename again.
    rules.forget_conflicting_renames(&captured, &base)?;
    let unruled = rules.follow_renames(journal, &captured, deltas, &base)?;
    let outline = reconcile(store, &base, &rules.apply_attributes(unruled.clone(), &base)?, OnDivergence::Merge)?;
    // What the new turn must not see is carried along too.
    let hidden = HiddenPaths::of(&turn.origin.policy);
    let is_hidden = |action: &Action| hidden.hides(&action.path, action.new_leaf().is_some_and(Leaf::is_dir));
    let (unseen, seen): (Vec<_>, Vec<_>) = outline.actions.into_iter().partition(is_hidden);
    let edits: Vec<_> = seen.into_iter().map(|action| (action.path, action.target.into())).collect();
    let start = edit_tree(store, Some(turn.base), &edits)?;

    let refused = outline.reasons.into_iter().filter_map(|reason| reason.path);
    let refused: HashSet<_> = refused.chain(unseen.into_iter().map(|action| action.path)).collect();
    turn.proposal.carried = unruled.into_iter().filter(|delta| refused.contains(&delta.path)).map(Into::into).collect();
    turn.origin.start = Some(start);
    let conflicting_saves =
        turn.proposal.carried.iter().map(|change| generation(&base, &change.path)).collect::<Result<_>>()?;
    Ok(Start { scan: scan.with_manifest(store, start, SystemTime::now().into())?, conflicting_saves })
}

/// Part of a capture: drops the carried conflicts that the turn has dealt with.
pub fn update_carried(locked: &Locked<'_>, workspace: &dyn Workspace, turn: &mut Turn) -> Result<()> {
    let (store, mut wrote_ref) = (locked.store(), false);
    for head in turn.heads.iter().filter(|_| turn.origin.yields && turn.origin.policy.commits) {
        if let Some(repository) = Repository::at(&locked.root.join(&head.repository)) {
            wrote_ref |= wrote_refs(workspace, &repository)?;
        }
    }
    if turn.origin.yields && turn.origin.start == Some(turn.result) && !wrote_ref {
        // The turn added nothing, and the turn that it continues still has the rest.
        turn.result = turn.base;
        turn.proposal.carried.clear();
        turn.proposal.included_by_policy.clear();
        turn.proposal.dependencies.clear();
        disown_git_work(turn);
    }
    // A package manager that has left a lockfile as it is has found it right.
    if turn.origin.is_relock && !turn.origin.yields {
        turn.proposal.carried.retain(|change| relock_command(&change.path).is_none());
    }
    for change in std::mem::take(&mut turn.proposal.carried) {
        // Writing an ignored path makes only scratch, which cannot stand in for the change.
        if !workspace.wrote(&change.path) || ManifestFiles(store, turn.base).look(&change.path)? == Found::Opaque {
            turn.proposal.carried.push(change);
        }
    }
    Ok(())
}

/// A patch for an agent to read, cut at `most` bytes.
pub fn short_patch(store: &Store, deltas: &[Delta], most: usize) -> String {
    let mut room = vec![0; most];
    let mut left = &mut room[..];
    let is_whole = write_patch(store, &known_actions(deltas), &mut left).is_ok();
    let len = most - left.len();
    let text = String::from_utf8_lossy(&room[..len]).replace('\0', "?");
    format!("{}{}", &text[..text.floor_char_boundary(most)], if is_whole { "" } else { "\n[cut short]\n" })
}

/// The command and the output of the check that holds `turn`, for an agent to read.
pub fn failed_check(turn: &Turn) -> Option<String> {
    let (run, _) = turn.landing_check().filter(|_| turn.has_reason(ReasonCode::CheckFailed))?;
    let command = match &run.command[..] {
        [shell, option, line] if shell == "sh" && option == "-c" => line.clone(),
        words => words.join(" "),
    };
    Some(format!("`{command}` exited with {}. The end of its output:\n{}\n", run.exit_code, run.output.trim_end()))
}

/// The prompt for `turn`, which repairs `earlier`. All of it comes from saved files.
pub fn repair_prompt(journal: Journal<'_>, earlier: &Turn, turn: &Turn) -> Answer<String> {
    let store = journal.store();
    let left_out = left_out_of_repair(journal, earlier)?;
    let base = ManifestFiles(store, turn.base);
    let conflicts: Vec<Delta> = turn.proposal.carried.iter().cloned().map(Into::into).collect();
    let saved = conflicts.iter().map(|delta| Ok(Delta { to: base.look(&delta.path)?, ..delta.clone() }));
    let saved = saved.collect::<Result<Vec<_>>>()?;
    let in_place = diff(store, turn.base, starting_manifest(turn))?;
    let patch = |deltas: &[Delta]| short_patch(store, deltas, PATCH_ROOM);
    let instructions = turn.attendance.instructions().join("\n\n");
    // The newest instructions matter most.
    let instructions =
        &instructions[instructions.ceil_char_boundary(instructions.len().saturating_sub(INSTRUCTION_ROOM))..];

    let mut prompt = String::from(
        "Revise your earlier work on the task below. The files are as the person last saved them, with those of \
         your changes that still apply. Make each conflicting change again in a way that keeps the person's \
         changes. A conflicting file counts as resolved only once you have written it. Make a conflicting lockfile again \
         with its package manager.\n",
    );
    for (title, text) in [
        ("The task", &*turn.message),
        ("The person's instructions", instructions),
        ("The check that failed with your changes, and that must pass", &failed_check(earlier).unwrap_or_default()),
        ("Your changes that conflict, and are not in the files", &patch(&conflicts)),
        ("What the person saved in those files", &patch(&saved)),
        (
            "Your changes that the person has left out, and that you must not make again",
            &short_patch(store, &left_out, LEFT_OUT_ROOM),
        ),
        ("Your changes that are in the files", &patch(&in_place)),
    ] {
        if !text.is_empty() {
            let _ = write!(prompt, "\n## {title}\n\n{}\n", text.trim_end());
        }
    }
    Ok(prompt)
}
