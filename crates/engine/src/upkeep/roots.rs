//! Applies the rules of retention to one project, and finds all that it still needs.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use neuron_gc::{HasReferences, Reference, RetentionPolicy, Selection, select};
use neuron_journal::Interlude;
use neuron_model::api::Retention;
use neuron_model::{Message, Result, ThreadName, Time, Turn};

use super::budget::{Cutoffs, Round};
use super::disk::disk_usage;
use crate::access::with_records;
use crate::base::Answer;
use crate::projects::core::Core;
use crate::projects::project::{Files, Project};
use crate::turns::scratch_drops::{ScratchPlaces, note_lost_scratch, release_kept_files};
use crate::workspaces::Workspaces;

/// The rules for one round of a collection.
#[derive(Clone, Copy)]
pub struct Rules {
    pub retention: Retention,
    pub cutoffs: Cutoffs,
    /// Nothing is changed in a dry run.
    pub is_dry_run: bool,
}

impl Rules {
    pub const KEEP_ALL: Self = Self {
        retention: Retention { keep_days: u64::MAX, keep_last: u64::MAX, scratch_days: u64::MAX, max_size: None },
        cutoffs: Cutoffs::NONE,
        is_dry_run: false,
    };
}

pub fn days(count: u64) -> Duration {
    Duration::from_secs(count.saturating_mul(24 * 3600))
}

/// What a project's records need, and each thread's newest turn. Finding this takes as long as the history is.
struct Recorded {
    selection: Selection,
    latest_turns: HashMap<ThreadName, Turn>,
}

impl Recorded {
    fn read(core: &Core, project: &Project, rules: Rules) -> Result<Self> {
        let policy = RetentionPolicy {
            now: SystemTime::now().into(),
            keep_for: days(rules.retention.keep_days),
            keep_last: rules.retention.keep_last,
            not_before: rules.cutoffs.history,
        };
        let mut latest_turns = HashMap::new();
        for turn in core.journal(project).all::<Turn>() {
            let turn = turn?;
            latest_turns.entry(turn.thread.clone()).or_insert(turn);
        }
        Ok(Self { selection: select(core.store(), project.id, &policy)?, latest_turns })
    }
}

/// All that the project's history needs as it stands, for a report. The records are read without
/// the project's lock, so those that are made meanwhile may be missing.
pub fn needs(core: &Core, project: &Project) -> Answer<Selection> {
    let rules = Rules { is_dry_run: true, ..Rules::KEEP_ALL };
    let recorded = Recorded::read(core, project, rules)?;
    with_records(core, project, |files| with_unrecorded(core, project, files, rules, recorded, &mut Round::default()))
}

/// The project's directory need not exist.
pub fn roots(core: &Core, project: &Project, rules: Rules, round: &mut Round) -> Answer<Selection> {
    with_records(core, project, |files| {
        with_unrecorded(core, project, files, rules, Recorded::read(core, project, rules)?, round)
    })
}

/// Lets expire what `recorded` does not keep, and adds what is needed without a record.
fn with_unrecorded(
    core: &Core,
    project: &Project,
    Files { scanner, workspaces, .. }: &mut Files,
    rules: Rules,
    Recorded { mut selection, latest_turns }: Recorded,
    round: &mut Round,
) -> Answer<Selection> {
    let expiries = std::mem::take(&mut selection.batch);
    if !rules.is_dry_run && !expiries.is_empty() {
        core.store().commit(expiries)?;
        core.journal(project).note_expired_turns()?;
    }
    let (latest, outside) = scanner.latest(core.store());
    let mut scanned = Vec::new();
    if let Some(listing) = latest {
        scanned.extend(listing.private_entries().into_iter().map(Reference::Other));
        scanned.push(Reference::Manifest(listing.tree));
    }
    scanned.extend(outside.iter().map(|metadata| Reference::tree(metadata.tree)));
    selection.kept.push(("the latest scan".into(), scanned));
    for (thread, needs) in project.activity.content_of_endings() {
        selection.kept.push((format!("the capture in thread {thread}"), needs));
    }
    selection.kept.push(("an operation under way".into(), core.reservations.content(project.path())));
    let journal = core.journal(project);
    for name in journal.agenda()?.queues {
        for id in journal.thread(&name)?.queue.waiting() {
            let base = journal.require::<Message>(id)?.base.map(Reference::Manifest);
            selection.kept.extend(base.map(|base| (format!("message {id}"), vec![base])));
        }
    }
    add_workspaces(core, project, workspaces, rules, &latest_turns, &mut selection, round)?;
    Ok(selection)
}

/// Adds what each thread's workspace needs. A workspace is erased once its thread has been idle for long. One that has
/// no scratch to keep is erased sooner, when its last turn expires.
fn add_workspaces(
    core: &Core,
    project: &Project,
    workspaces: &mut Workspaces,
    rules: Rules,
    latest_turns: &HashMap<ThreadName, Turn>,
    selection: &mut Selection,
    round: &mut Round,
) -> Result<()> {
    let (journal, now) = (core.journal(project), Time::from(SystemTime::now()));
    let is_long_ago = |used: Time| used.plus(days(rules.retention.scratch_days)) < now || used < rules.cutoffs.scratch;
    for thread in workspaces.threads()? {
        let (turn, interlude) = (latest_turns.get(&thread), journal.get::<Interlude>(thread.as_str())?);
        if let Some(interlude) = &interlude {
            selection.kept.push((format!("thread {thread}"), interlude.turn.references()));
        }
        let worktrees =
            journal.thread(&thread)?.worktrees.into_iter().map(|worktree| Reference::tree(worktree.metadata));
        selection.kept.push((format!("the worktrees of thread {thread}"), worktrees.collect()));
        let is_in_use = project.activity.is_occupied(&thread)
            || interlude.is_some()
            || turn.is_some_and(|turn| turn.phase.blocks_thread());
        let mut scratch = ScratchPlaces::default();
        let stays = workspaces.inspect(&thread, |workspace| {
            scratch = ScratchPlaces::of(workspace);
            let has_scratch = !scratch.in_project.is_empty() || !scratch.outside.is_empty();
            let is_wanted =
                |turn: &Turn| !is_long_ago(turn.started) && (has_scratch || selection.kept_turns.contains(&turn.id));
            if !is_in_use && !turn.is_some_and(is_wanted) {
                return Ok(false);
            }
            if !is_in_use && !rules.is_dry_run {
                // This removes the files that only an earlier checkpoint needs.
                workspace.sync()?;
                if !project.activity.is_using(&thread) {
                    release_kept_files(journal, &thread, workspace)?;
                }
            }
            if has_scratch && !is_in_use {
                round.optional_scratch.extend(turn.map(|turn| turn.started));
            }
            selection.scratch.extend(workspace.stored_scratch().into_iter().map(Reference::Other));
            let references = workspace.references()?.into_iter().map(Reference::Other).collect();
            selection.kept.push((format!("the view of thread {thread}"), references));
            Ok(true)
        })?;
        let room = core.backends().directories(project.id, &thread).iter().map(|dir| disk_usage(dir)).sum::<u64>();
        if stays {
            round.scratch_bytes += room;
        } else {
            round.dead_bytes += room;
            if !rules.is_dry_run {
                workspaces.erase(&thread)?;
                note_lost_scratch(journal, &thread, scratch)?;
            }
        }
    }
    Ok(())
}
