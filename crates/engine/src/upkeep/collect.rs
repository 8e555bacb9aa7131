//! Collection: expires what the rules no longer keep, and sweeps what nothing needs, beside running turns.
//!
//! The sweep begins first, so whatever is stored or found stored from then on is spared. Each project's roots are then
//! read under its lock, by which time every writer that began earlier has committed what it made.

use std::time::SystemTime;

use neuron_gc::{Marks, Reference};
use neuron_model::api::{Advice, ApiError, Collect, CollectionDoc, ErrorCode};
use neuron_model::{Cancellation, Result, Time};
use neuron_store_db::{Batch, DeadBytes, Record, STORE, Table};
use serde::{Deserialize, Serialize};

use super::budget::{Cutoffs, Round};
use super::disk::disk_usage;
use super::roots::{Rules, days, roots};
use crate::base::Answer;
use crate::projects::core::Core;

/// When the rules were last applied.
#[derive(Serialize, Deserialize)]
struct LastCollection(Time);

impl Record for LastCollection {
    const TABLE: Table = Table::Upkeep;
    type Key = str;
}

const LAST_COLLECTION: &str = "collected";

pub fn collect(core: &Core, request: Collect, cancellation: &Cancellation) -> Answer<CollectionDoc> {
    let Collect { retention, dry_run } = request;
    let store = core.store();
    store.adjust_reserve();
    let content_bytes = || -> Result<u64> { Ok(store.pack_bytes()? + disk_usage(&store.home().join("views"))) };
    let before = content_bytes()?;
    let mut report = CollectionDoc { dry_run, ..CollectionDoc::default() };
    let mut rules = Rules { retention, cutoffs: Cutoffs::NONE, is_dry_run: dry_run };
    loop {
        let round = collect_once(core, rules, DeadBytes::MayStay, cancellation)?;
        if dry_run {
            // Each round of a dry run finds again all that the one before it found.
            report.expired = round.expired;
            report.freed_bytes = round.dead_bytes;
            report.store_bytes = disk_usage(store.home()).saturating_sub(round.dead_bytes);
        } else {
            report.expired += round.expired;
            report.freed_bytes = before.saturating_sub(content_bytes()?);
            report.store_bytes = disk_usage(store.home());
        }
        let excess = retention.max_size.map_or(0, |budget| report.store_bytes.saturating_sub(budget));
        match rules.cutoffs.tightened(round, excess) {
            Some(tighter) => rules.cutoffs = tighter,
            None => break,
        }
    }
    if !dry_run {
        let mut batch = Batch::default();
        batch.put(STORE, LAST_COLLECTION, &LastCollection(SystemTime::now().into()));
        store.commit_lazily(batch)?;
    }
    Ok(report)
}

/// Collects by the rules in the settings, if the last collection is a day old or the store is over its budget.
pub fn collect_if_due(core: &Core) -> Answer<()> {
    // Wrong settings are reported to whoever runs a command. They must not be taken for the default rules.
    let Ok(settings) = core.settings() else { return Ok(()) };
    let (retention, now) = (settings.retention.rules(), Time::from(SystemTime::now()));
    // A time in the future means that the clock has been set back.
    let is_recent = |LastCollection(at)| at <= now && at.plus(days(1)) > now;
    let is_over_budget = retention.max_size.is_some_and(|budget| disk_usage(core.store().home()) > budget);
    if is_over_budget || !core.store().get::<LastCollection>(STORE, LAST_COLLECTION)?.is_some_and(is_recent) {
        collect(core, Collect { retention, dry_run: false }, &core.own_cancellation())?;
    }
    Ok(())
}

/// Removes what nothing needs, and lets nothing expire.
pub fn sweep(core: &Core, dead_bytes: DeadBytes) -> Answer<()> {
    collect_once(core, Rules::KEEP_ALL, dead_bytes, &Cancellation::default()).map(drop)
}

fn collect_once(core: &Core, rules: Rules, dead_bytes: DeadBytes, cancellation: &Cancellation) -> Answer<Round> {
    let store = core.store();
    if !rules.is_dry_run && store.lost_records()?.is_some() {
        let error = ApiError::new(ErrorCode::Corrupt, "records were lost, and their files have not been kept yet");
        return Err(error.advise(Advice::RepairBeforeCollecting));
    }
    let sweep = store.begin_sweep()?;
    let (mut references, mut scratch, mut round) = (Vec::new(), Vec::new(), Round::default());
    for project in core.projects.all() {
        cancellation.check()?;
        let selection = roots(core, &project, rules, &mut round)?;
        references.extend(selection.kept.into_iter().flat_map(|(_, references)| references));
        scratch.extend(selection.scratch);
        round.expired += selection.expired;
        round.optional_records.extend(selection.optional);
    }
    core.host().history_expired();
    // This comes after expiry, so that nothing can be opened which neither a reader nor a record keeps. The engine's
    // own readers come first, because a host begins to show a revision while one of them keeps it.
    references.extend(core.readers.entries().into_iter().map(Reference::Other));
    references.extend(core.host().entries_in_use().into_iter().map(Reference::Other));

    let (mut marks, mut scratch_marks) = (Marks::default(), Marks::default());
    marks.add(store, &references).map_err(|fault| ApiError::from(fault).advise(Advice::RepairBeforeSweeping))?;
    scratch_marks.add(store, &scratch)?;
    for (id, place) in &sweep.objects {
        if !marks.live.contains(id) {
            round.dead_bytes += u64::from(place.len);
        } else if scratch_marks.live.contains(id) {
            round.scratch_bytes += u64::from(place.len);
        }
    }
    cancellation.check()?;
    if !rules.is_dry_run {
        sweep.remove_all_but(&marks.live, dead_bytes)?;
    }
    Ok(round)
}
