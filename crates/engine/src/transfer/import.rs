//! Makes a held turn of a turn file. The turn's base is the project as it is now, with the changed paths as the turn found
//! them. So it is merged, reviewed, continued and undone as one that ran here.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::path::Path;

use neuron_git::Repository;
use neuron_journal::Durability;
use neuron_model::api::TurnDoc;
use neuron_model::lifecycle::{Event, Phase, PublishMode};
use neuron_model::{
    Content, Found, Leaf, Origin, Policy, PolicyRequest, Reason, ReasonCode, RelPath, Result, ThreadName, TreeId, Turn,
    Warning, WarningCode,
};
use neuron_planner::{edit_tree, summarise};
use neuron_store_db::Store;
use neuron_workspace::Processes;

use super::file::{self, Change, Description};
use super::git::metadata_of;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::reservations::Resource;
use crate::commits::capture::{GitQuestions, ImportedRepository, record_answers};
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::readers::InUse;
use crate::secrets::project::leave_out_hidden_writes;
use crate::turns::git_work::ask;
use crate::turns::lifecycle::advance;
use crate::turns::starting::begin::refuse_unless_free;
use crate::turns::starting::briefing::cut;
use crate::turns::starting::start::{Start, next_turn_id};
use crate::vcs::guard::refuse_metadata;

const LONGEST_MESSAGE: usize = 64 << 10;

/// A turn file that has been checked. Its content stays in the store for as long as this lives.
pub struct Received {
    description: Description,
    _in_use: InUse,
}

/// This needs no project's lock.
pub fn receive(core: &Core, source: File, path: &Path, context: &Context) -> Answer<Received> {
    let limits = core.settings()?.limits.rules();
    let _no_sweep = core.store().pause_sweeps();
    let description = file::read(core.store(), source, path, limits, context.cancellation())?;
    Ok(Received { _in_use: core.readers.keep(description.entries()), description })
}

pub fn import(locked: &mut Locked<'_>, received: &Received, name: ThreadName, context: &Context) -> Answer<TurnDoc> {
    let (Description { message, changes, dependencies, .. }, journal) = (&received.description, locked.journal);
    let ((), start) = Start::read(locked, &[Resource::Thread(name.clone())], &context.progress, |locked| {
        journal.refuse_if_partly_written()?;
        refuse_unless_free(locked, &name, None, Processes::None)
    })?;
    let scan = start.scan.clone().stable()?;
    refuse_metadata(locked, &Vec::from_iter(changes.iter().map(|change| change.path.clone())))?;

    let mut turn = start.new_turn(locked, name, &scan)?;
    // Nothing from the file is run unasked, not even behind the boundary.
    let policy = Policy {
        commits: true,
        check: None,
        relock: false,
        ..locked.core.policy(locked.project, &PolicyRequest::default())?
    };
    turn.origin =
        Origin { branch: journal.thread(&turn.thread)?.branch, policy, is_imported: true, ..Origin::default() };
    turn.message = cut(message, LONGEST_MESSAGE);
    (turn.base, turn.result) = manifests(locked.store(), scan.listing.tree, changes)?;
    let base = turn.base;
    leave_out_hidden_writes(locked.store(), &mut turn, base)?;
    let deltas = journal.captured_changes(&turn)?;
    turn.changes = summarise(&deltas);
    if !dependencies.is_empty() {
        let message = "A turn file has no dependency directories. Install these again once the turn is applied:";
        turn.warnings.push(Warning::new(WarningCode::InstallNeeded, message, dependencies.clone()));
    }

    let questions = GitQuestions::of_import(repositories(locked, &received.description, &mut turn)?, &deltas);
    if !questions.is_empty() {
        let answers = ask(locked, &turn, &questions)?;
        record_answers(locked, &mut turn, &deltas, answers)?;
        // Other turns may have begun while git ran.
        refuse_unless_free(locked, &turn.thread, None, Processes::None)?;
        turn.id = next_turn_id(locked)?;
    }
    if deltas.is_empty() && turn.git.is_empty() {
        turn.phase = Phase::NoChange;
        journal.save_turn(Durability::Synced, &turn)?;
    } else {
        turn.phase = Phase::Held;
        turn.reasons.push(Reason::general(ReasonCode::Requested));
        // The merge may release the lock, so the turn must have taken its number before.
        journal.save_turn(Durability::Lazy, &turn)?;
        if let Err(error) = advance(locked, &mut turn, Event::Wake(PublishMode::Review)) {
            journal.put(Durability::Lazy, |edit| edit.forget_turn(&turn))?;
            return Err(error);
        }
    }
    journal.write(Durability::Lazy, |edit| edit.update_thread(&turn.thread, |thread| thread.latest = Some(turn.id)))?;
    Ok(turn.into())
}

/// The turn's base and result, which differ only by `changes` and by the directories that the project lacks above those.
fn manifests(store: &Store, project: TreeId, changes: &[Change]) -> Result<(TreeId, TreeId)> {
    let listed: HashSet<&RelPath> = changes.iter().map(|change| &change.path).collect();
    let above: BTreeSet<RelPath> = changes.iter().flat_map(|change| change.path.ancestors()).collect();
    let mut base = project;
    // What the person has in place of a directory that the turn found must conflict, and must not look replaced by the turn.
    for dir in above.iter().filter(|dir| !dir.is_root() && !listed.contains(dir)) {
        if store.entry(base, dir)?.is_some_and(|entry| entry.tree().is_none()) {
            base = edit_tree(store, Some(base), &[(dir.clone(), Found::Leaf(Leaf::Dir { mode: 0o755 }))])?;
        }
    }
    // Nor must the person's own files look deleted with a directory that the turn removed.
    let stays_directory =
        |change: &&Change| [&change.before, &change.after].iter().all(|side| side.as_ref().is_some_and(Leaf::is_dir));
    let cleared =
        changes.iter().filter(|change| !stays_directory(change)).map(|change| (change.path.clone(), Found::Absent));
    base = edit_tree(store, Some(base), &Vec::from_iter(cleared))?;
    let side = |of: fn(&Change) -> &Option<Leaf>| {
        Vec::from_iter(changes.iter().map(|change| (change.path.clone(), of(change).clone().into())))
    };
    base = edit_tree(store, Some(base), &side(|change| &change.before))?;
    Ok((base, edit_tree(store, Some(base), &side(|change| &change.after))?))
}

/// The file's repositories that fit the project. `turn` gets a warning about the others.
fn repositories(locked: &Locked<'_>, description: &Description, turn: &mut Turn) -> Result<Vec<ImportedRepository>> {
    let (store, mut fitting, mut left_out) = (locked.store(), Vec::new(), Vec::new());
    for file::Repository { path, is_sha256, before, after } in &description.repositories {
        let is_the_persons = turn.heads.iter().any(|head| head.repository == *path);
        let own = Repository::at(&locked.root.join(path)).filter(|_| is_the_persons);
        // Only a directory of the result is sure to lie in the project.
        let is_directory =
            path.is_root() || store.entry(turn.result, path)?.is_some_and(|entry| entry.tree().is_some());
        let fits = match (&own, before) {
            (Some(own), Some(_)) => own.is_sha256() == *is_sha256,
            (None, None) => is_directory,
            _ => false,
        };
        if !fits {
            left_out.push(path.clone());
            continue;
        }
        let git_dir = locked.root.join(path).join(".git");
        fitting.push(ImportedRepository {
            dir: path.clone(),
            repository: own.unwrap_or(Repository { git_dir: git_dir.clone(), common_dir: git_dir }),
            since: before.as_ref().map(|files| metadata_of(store, files, *is_sha256)).transpose()?,
            at_end: metadata_of(store, after, *is_sha256)?,
        });
    }
    if !left_out.is_empty() {
        let message =
            "The turn's commits are left out where this project's git repository is not the one that the turn had.";
        left_out.retain(|path| !path.is_root());
        turn.warnings.push(Warning::new(WarningCode::GitLeftAlone, message, left_out));
    }
    Ok(fitting)
}
