//! Collection: expires what the rules no longer keep, and sweeps what nothing needs, beside running turns.
//!
//! The sweep begins first, so whatever is stored or found stored from then on is spared. Each project's roots are then
//! read under its lock, by which time every writer that began earlier has committed what it made.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use neuron_fusefs::View;
use neuron_gc::{Marks, Policy, Reference, Refers, Selection, select};
use neuron_model::api::{ApiError, Collect, CollectionDoc, ErrorCode, Retention};
use neuron_model::{Cancellation, Fault, Result, ThreadName, Time, Turn};
use neuron_store_db::{Batch, Record, STORE, Table};
use serde::{Deserialize, Serialize};

use crate::budget::{Cutoffs, Round};
use crate::interludes::Interlude;
use crate::project::{Project, Working};
use crate::service::Service;
use crate::usage::disk_usage;
use crate::{Answer, Settings};

const DAY: u64 = 24 * 3600;

const KEEP_ALL: Retention =
    Retention { keep_days: u64::MAX, keep_last: u64::MAX, scratch_days: u64::MAX, max_size: None };

/// When the rules were last applied.
#[derive(Serialize, Deserialize)]
struct Collected(Time);

impl Record for Collected {
    const TABLE: Table = Table::Upkeep;
    type Key = str;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Changes nothing.
    Look,
    Collect,
    /// Leaves no byte behind of what goes.
    Erase,
}

fn days(count: u64) -> Duration {
    Duration::from_secs(count.saturating_mul(DAY))
}

impl Service {
    pub fn collect(
        &self,
        Collect { retention, dry_run }: Collect,
        cancellation: &Cancellation,
    ) -> Answer<CollectionDoc> {
        self.store.adjust_reserve();
        let held = || Ok::<_, Fault>(self.store.pack_bytes()? + disk_usage(&self.layout.store.join("views")));
        let (before, mode) = (held()?, if dry_run { Mode::Look } else { Mode::Collect });
        let (mut report, mut cutoffs) = (CollectionDoc { dry_run, ..CollectionDoc::default() }, Cutoffs::NONE);
        loop {
            let round = self.collect_once(retention, cutoffs, mode, cancellation)?;
            report.expired = round.expired + if dry_run { 0 } else { report.expired };
            report.freed_bytes = if dry_run { round.dead_bytes } else { before.saturating_sub(held()?) };
            report.store_bytes =
                disk_usage(&self.layout.store).saturating_sub(if dry_run { round.dead_bytes } else { 0 });
            let excess = retention.max_size.map_or(0, |budget| report.store_bytes.saturating_sub(budget));
            match cutoffs.tightened(round, excess) {
                Some(tighter) => cutoffs = tighter,
                None => break,
            }
        }
        if !dry_run {
            let mut batch = Batch::default();
            batch.put(STORE, "collected", &Collected(SystemTime::now().into()));
            self.store.commit_lazily(batch)?;
        }
        Ok(report)
    }

    /// Removes what nothing needs, and lets nothing expire.
    pub fn sweep(&self, mode: Mode) -> Answer<()> {
        self.collect_once(KEEP_ALL, Cutoffs::NONE, mode, &Cancellation::default()).map(drop)
    }

    /// All that the project's history needs as it stands.
    pub fn needs(&self, project: &Project) -> Answer<Selection> {
        self.roots(project, KEEP_ALL, Cutoffs::NONE, Mode::Look, &mut Round::default())
    }

    fn collect_once(
        &self,
        retention: Retention,
        cutoffs: Cutoffs,
        mode: Mode,
        cancellation: &Cancellation,
    ) -> Answer<Round> {
        if mode != Mode::Look && self.store.lost_records()?.is_some() {
            let error = ApiError::new(ErrorCode::Corrupt, "records were lost, and their files have not been kept yet");
            return Err(error.hint("nothing was collected; run `neuron-store fsck --repair`"));
        }
        let sweep = self.store.begin_sweep()?;
        let (mut references, mut scratch, mut round) = (Vec::new(), Vec::new(), Round::default());
        for project in self.all_projects() {
            cancellation.check()?;
            let selection = self.roots(&project, retention, cutoffs, mode, &mut round)?;
            references.extend(selection.kept.into_iter().flat_map(|(_, references)| references));
            scratch.extend(selection.scratch);
            round.expired += selection.expired;
            round.optional_records.extend(selection.optional);
        }
        self.refresh_mounts(usize::MAX);
        // After expiry, so that nothing can be opened which neither this nor a record keeps.
        references.extend(self.pinned_by_readers().into_iter().map(Reference::Other));
        let mut marks = Marks::default();
        marks.add(&self.store, &references).map_err(|fault| {
            ApiError::from(fault)
                .hint("nothing was swept, since what lies below that is unknown; run `neuron-store fsck --repair`")
        })?;
        let mut scratch_marks = Marks::default();
        scratch_marks.add(&self.store, &scratch)?;
        for (id, place) in &sweep.objects {
            if !marks.live.contains(id) {
                round.dead_bytes += u64::from(place.len);
            } else if scratch_marks.live.contains(id) {
                round.scratch_bytes += u64::from(place.len);
            }
        }
        cancellation.check()?;
        if mode != Mode::Look {
            sweep.finish(&marks.live, mode == Mode::Erase)?;
        }
        Ok(round)
    }

    /// Applies the rules to one project, whose directory need not exist, and returns all that it still needs.
    fn roots(
        &self,
        project: &Project,
        retention: Retention,
        cutoffs: Cutoffs,
        mode: Mode,
        round: &mut Round,
    ) -> Answer<Selection> {
        let policy = Policy {
            now: SystemTime::now().into(),
            keep_for: days(retention.keep_days),
            keep_last: retention.keep_last,
            not_before: cutoffs.history,
        };
        let (_lock, mut working) = self.lock_records(project)?;
        let mut selection = select(&self.store, project.id, &policy)?;
        let batch = std::mem::take(&mut selection.batch);
        if mode != Mode::Look && !batch.is_empty() {
            self.store.commit(batch)?;
        }
        let (latest, outside) = working.scanner.latest(&self.store);
        let mut scan: Vec<_> =
            latest.iter().flat_map(|listing| listing.private_entries()).map(Reference::Other).collect();
        scan.extend(
            latest
                .iter()
                .map(|listing| Reference::Manifest(listing.tree))
                .chain(outside.iter().map(|git| Reference::tree(git.tree))),
        );
        selection.kept.push(("the latest scan".into(), scan));
        let scratch_for = days(retention.scratch_days);
        let is_long_ago = |used: Time| used.plus(scratch_for) < policy.now || used < cutoffs.scratch;
        self.view_roots(project, &mut working, &mut selection, is_long_ago, mode, round)?;
        Ok(selection)
    }

    /// Adds what each thread's view needs. A view goes once its thread has been idle for long, or sooner, with its last
    /// turn, if it has no scratch to keep.
    fn view_roots(
        &self,
        project: &Project,
        working: &mut Working,
        selection: &mut Selection,
        is_long_ago: impl Fn(Time) -> bool,
        mode: Mode,
        round: &mut Round,
    ) -> Result<()> {
        let mut latest: HashMap<ThreadName, Turn> = HashMap::new();
        for turn in self.store.newest::<Turn>(project.id) {
            let turn = turn?;
            latest.entry(turn.thread.clone()).or_insert(turn);
        }
        for thread in View::threads(&self.store, project.id)? {
            let (was_open, turn) = (working.views.contains_key(&thread), latest.get(&thread));
            let view = working.view(self, project.id, &thread)?.view.clone();
            let has_scratch = !view.scratch().is_empty() || !view.cache_scratch().is_empty();
            let interlude = self.store.get::<Interlude>(project.id, thread.as_str())?;
            selection.kept.extend(interlude.iter().map(|own| (format!("thread {thread}"), own.turn.references())));
            let is_in_use = project.refuse_if_occupied(&thread).is_err()
                || interlude.is_some()
                || turn.is_some_and(|turn| turn.phase.blocks_thread());
            let stays = is_in_use
                || turn.is_some_and(|turn| {
                    !is_long_ago(turn.started) && (has_scratch || selection.kept_turns.contains(&turn.id))
                });
            if stays && !is_in_use && mode != Mode::Look {
                // This removes the data files that only an earlier checkpoint needs.
                view.checkpoint(true)?;
            }
            let room = disk_usage(&View::directory(&self.store, project.id, &thread));
            if !stays {
                round.dead_bytes += room;
            } else {
                round.scratch_bytes += room;
                round.optional_scratch.extend(turn.filter(|_| has_scratch && !is_in_use).map(|turn| turn.started));
                selection.scratch.extend(view.stored_scratch().into_iter().map(Reference::Other));
                selection.kept.push((
                    format!("the view of thread {thread}"),
                    view.references()
                        .into_iter()
                        .chain(view.checkpointed_references()?)
                        .map(Reference::Other)
                        .collect(),
                ));
            }
            if !was_open || (!stays && mode != Mode::Look) {
                working.views.remove(&thread);
            }
            if !stays && mode != Mode::Look {
                View::erase(&self.store, project.id, &thread)?;
            }
        }
        Ok(())
    }

    /// What the daemon does when it has been left alone. However long the machine was off, one collection catches up.
    pub fn collect_if_due(&self, settings: &Settings) -> Answer<()> {
        let (retention, now) = (settings.retention.rules(), SystemTime::now().into());
        // A time in the future means that the clock has been set back.
        let is_recent = |Collected(at)| at <= now && at.plus(days(1)) > now;
        let is_over_budget = retention.max_size.is_some_and(|budget| disk_usage(&self.layout.store) > budget);
        if is_over_budget || !self.store.get::<Collected>(STORE, "collected")?.is_some_and(is_recent) {
            self.collect(Collect { retention, dry_run: false }, &self.own_progress().cancellation)?;
        }
        Ok(())
    }
}
